//! Notices a turn that goes round in circles: call after call that it has made before, with the result it had then.
//!
//! Honest polling looks the same but for one thing, which is that it waits. So a call that succeeds after a
//! wait counts as progress, as does a look at a background job.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use moltbot_models::{Block, ToolCall, ToolResultMessage};

const WARN_AT: usize = 3;
const STOP_AT: usize = 6;
const WAIT: Duration = Duration::from_secs(1);
const WARNING: &str = "[You have made this call before, with the same result. Try something else, or answer. \
                       If you are waiting for a change, sleep between looks. More repeats will end the turn.]";

#[derive(Default)]
pub(crate) struct Repetition {
    seen: HashSet<u64>,
    /// The calls since the last one that was progress.
    repeats: usize,
}

impl Repetition {
    /// Takes note of a call, and adds a warning to its result if one is due.
    pub fn observe(&mut self, call: &ToolCall, result: &mut ToolResultMessage, took: Duration) {
        let has_waited = !result.is_error && (took >= WAIT || watches_a_job(call));
        let is_new = self.seen.insert(fingerprint(call, result));
        self.repeats = if is_new || has_waited { 0 } else { self.repeats + 1 };
        if self.repeats >= WARN_AT {
            result.content.push(Block::text(WARNING));
        }
    }

    pub fn is_stuck(&self) -> bool {
        self.repeats >= STOP_AT
    }
}

fn watches_a_job(call: &ToolCall) -> bool {
    call.name == "process" || (call.name == "tool_call" && call.arguments["id"] == "process")
}

fn fingerprint(call: &ToolCall, result: &ToolResultMessage) -> u64 {
    let mut hasher = DefaultHasher::new();
    (&call.name, &call.arguments).hash(&mut hasher);
    for block in &result.content {
        if let Block::Text { text: content } | Block::Image { data: content, .. } = block {
            content.hash(&mut hasher);
        }
    }
    hasher.finish()
}
