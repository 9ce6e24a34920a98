//! What a run has sent. Only files roll back, so a run that fails reports this.

use super::lock;
use crate::Run;

/// Requests beyond this many different ones are only counted. The audit log has them all.
const MAX_LISTED: usize = 20;

#[derive(Default)]
pub(super) struct Sent {
    listed: Vec<(String, usize)>,
    others: usize,
}

impl Run {
    /// One line for each request that may have had an effect outside, such as `POST https://example.org/a`.
    /// Plain reads are left out, and no line holds a secret.
    pub fn sent(&self) -> Vec<String> {
        let sent = lock(&self.net().sent);
        let line = |(what, times): &(String, usize)| match times {
            0 => None,
            1 => Some(what.clone()),
            _ => Some(format!("{what} ({times} times)")),
        };
        let rest = (sent.others > 0).then(|| format!("and {} more", sent.others));
        sent.listed.iter().filter_map(line).chain(rest).collect()
    }

    pub(crate) fn note_sent(&self, what: &str) {
        *lock(&self.net().sent).count(what) += 1;
    }

    /// Takes back the note of a request that never got a connection.
    pub(crate) fn retract_sent(&self, what: &str) {
        *lock(&self.net().sent).count(what) -= 1;
    }
}

impl Sent {
    fn count(&mut self, what: &str) -> &mut usize {
        if self.listed.len() < MAX_LISTED && !self.listed.iter().any(|(listed, _)| listed == what) {
            self.listed.push((what.to_owned(), 0));
        }
        self.listed.iter_mut().find(|(listed, _)| listed == what).map_or(&mut self.others, |(_, times)| times)
    }
}
