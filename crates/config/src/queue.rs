//! How messages wait for their turns.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use crate::schema::Queue;

const DEFAULT_CAP: u32 = 1000;
/// Turns mostly wait for a model, so this bounds memory and the load on providers rather than the cores in use.
const DEFAULT_MAX_CONCURRENT: u32 = 32;

#[derive(Debug, Clone, Copy)]
pub struct QueueSettings {
    pub mode: QueueMode,
    /// How many messages may wait in one session.
    pub cap: u32,
    /// How many turns may run at once, over all sessions.
    pub max_concurrent: u32,
}

/// What becomes of a message that arrives during a turn.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum QueueMode {
    #[default]
    Followup,
    Collect,
    #[serde(alias = "steer-backlog", alias = "steer+backlog", alias = "queue")]
    Steer,
    Interrupt,
}

pub(crate) fn resolve(queue: &Queue, max_concurrent: Option<NonZeroU32>) -> QueueSettings {
    QueueSettings {
        mode: queue.mode,
        cap: queue.cap.map_or(DEFAULT_CAP, NonZeroU32::get),
        max_concurrent: max_concurrent.map_or(DEFAULT_MAX_CONCURRENT, NonZeroU32::get),
    }
}
