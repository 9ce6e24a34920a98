//! What goes into a program that is run with no model, and what any program leaves behind.

use std::fmt;
use std::path::PathBuf;

use moltbot_broker::Committed;
use moltbot_policy::Principal;

use crate::Error;

/// A program that the owner named.
#[derive(Debug, Clone)]
pub struct Launch {
    /// Whose workspace and policy apply, if not the default agent's.
    pub agent: Option<String>,
    pub principal: Principal,
    /// Where `source` came from, absolute.
    pub path: PathBuf,
    pub source: Vec<u8>,
    pub args: Vec<String>,
}

/// A run that failed. Its staged changes have vanished, but not its `effects`.
#[derive(Debug, thiserror::Error)]
#[error("{error}")]
pub struct FailedRun {
    pub error: Error,
    pub effects: Effects,
}

/// What a run did that its failure does not take back. It displays as a few lines, or as nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Effects {
    /// The requests that may have had an effect outside, in words.
    pub sent: Vec<String>,
    /// The changesets that landed for a native program, or were made by one.
    pub landed: Vec<Committed>,
}

impl Effects {
    pub fn is_empty(&self) -> bool {
        self.sent.is_empty() && self.landed.is_empty()
    }
}

impl fmt::Display for Effects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        if !self.sent.is_empty() {
            lines.push("Already sent, which cannot be taken back:".to_owned());
            lines.extend(self.sent.iter().map(|request| format!("  {request}")));
        }
        lines.extend(self.landed.iter().map(|Committed { id, .. }| {
            format!("Changeset {id} had already landed for a native program; `moltbot undo {id}` reverts it.")
        }));
        f.write_str(&lines.join("\n"))
    }
}

impl From<Error> for FailedRun {
    fn from(error: Error) -> Self {
        Self { error, effects: Effects::default() }
    }
}
