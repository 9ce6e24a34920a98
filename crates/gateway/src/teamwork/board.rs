//! The errands that are under way, and which sessions wait for which.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use moltbot_store::SessionKey;

use crate::{Shared, locked};

#[derive(Default)]
pub struct Board {
    /// By run id, with the lead if it is a sub-agent's.
    errands: Mutex<HashMap<String, Option<SessionKey>>>,
    waits: Mutex<HashMap<SessionKey, Vec<SessionKey>>>,
}

/// An errand's place on the board.
pub(super) struct Posting {
    shared: Arc<Shared>,
    run_id: String,
}

/// One session's wait for another. Meanwhile its place among the running turns is lent out, or waiting turns
/// could take all of them.
pub(super) struct Wait {
    shared: Arc<Shared>,
    from: SessionKey,
    to: SessionKey,
}

impl Posting {
    /// `None` if the errand is there already, or if `lead` has `most` sub-agents.
    pub fn new(shared: &Arc<Shared>, run_id: &str, lead: Option<&SessionKey>, most: usize) -> Option<Self> {
        let mut errands = locked(&shared.teamwork.errands);
        let siblings = errands.values().flatten().filter(|other| Some(*other) == lead).count();
        if siblings >= most || errands.contains_key(run_id) {
            return None;
        }
        errands.insert(run_id.to_owned(), lead.cloned());
        Some(Self { shared: shared.clone(), run_id: run_id.to_owned() })
    }
}

impl Drop for Posting {
    fn drop(&mut self) {
        locked(&self.shared.teamwork.errands).remove(&self.run_id);
    }
}

impl Wait {
    /// `None` if `to` waits for `from`, directly or through others.
    pub fn begin(shared: &Arc<Shared>, from: &SessionKey, to: &SessionKey) -> Option<Self> {
        let mut waits = locked(&shared.teamwork.waits);
        let (mut ahead, mut seen) = (vec![to], HashSet::new());
        while let Some(session) = ahead.pop() {
            if session == from {
                return None;
            }
            ahead.extend(waits.get(session).into_iter().flatten().filter(|&next| seen.insert(next)));
        }
        let awaited = waits.entry(from.clone()).or_default();
        if awaited.is_empty() {
            shared.lanes.slots.lend();
        }
        awaited.push(to.clone());
        Some(Self { shared: shared.clone(), from: from.clone(), to: to.clone() })
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        let mut waits = locked(&self.shared.teamwork.waits);
        let Some(awaited) = waits.get_mut(&self.from) else { return };
        if let Some(index) = awaited.iter().position(|session| *session == self.to) {
            awaited.swap_remove(index);
        }
        if awaited.is_empty() {
            waits.remove(&self.from);
            self.shared.lanes.slots.take_back();
        }
    }
}
