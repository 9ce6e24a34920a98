//! The idempotency keys that have been used: those of every run in flight, and of the latest that ended.

use std::collections::{HashMap, VecDeque};

use sha2::{Digest, Sha256};

use super::{Accepted, Inbound, Refused};
use crate::limits;

/// Tells a repeat from another message under the same key, without keeping the text.
pub type Fingerprint = [u8; 32];

pub fn fingerprint(message: &Inbound) -> Fingerprint {
    // A session key holds no control character, so the line break marks its end.
    Sha256::new()
        .chain_update(message.session.as_str())
        .chain_update("\n")
        .chain_update(&message.text)
        .finalize()
        .into()
}

#[derive(Default)]
pub struct Ledger {
    runs: HashMap<String, Record>,
    /// Oldest first.
    ended: VecDeque<String>,
}

struct Record {
    fingerprint: Fingerprint,
    ended: bool,
}

impl Ledger {
    /// What became of this message, if it was sent before.
    pub fn recall(&self, run_id: &str, fingerprint: &Fingerprint) -> Result<Option<Accepted>, Refused> {
        match self.runs.get(run_id) {
            None => Ok(None),
            Some(record) if record.fingerprint != *fingerprint => Err(Refused::Conflict),
            Some(record) => Ok(Some(if record.ended { Accepted::Ended } else { Accepted::InFlight })),
        }
    }

    pub fn open(&mut self, run_id: &str, fingerprint: Fingerprint) {
        self.runs.insert(run_id.into(), Record { fingerprint, ended: false });
    }

    pub fn close(&mut self, run_id: &str) {
        let Some(record) = self.runs.get_mut(run_id) else { return };
        record.ended = true;
        self.ended.push_back(run_id.into());
        if self.ended.len() > limits::REMEMBERED_RUNS
            && let Some(oldest) = self.ended.pop_front()
        {
            self.runs.remove(&oldest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_ended_run_is_forgotten_but_never_one_in_flight() {
        let mut ledger = Ledger::default();
        ledger.open("slow", [0; 32]);
        for run in 0..=limits::REMEMBERED_RUNS {
            ledger.open(&run.to_string(), [0; 32]);
            ledger.close(&run.to_string());
        }
        assert!(matches!(ledger.recall("slow", &[0; 32]), Ok(Some(Accepted::InFlight))));
        assert!(matches!(ledger.recall("0", &[0; 32]), Ok(None)));
        assert!(matches!(ledger.recall("1", &[0; 32]), Ok(Some(Accepted::Ended))));
    }
}
