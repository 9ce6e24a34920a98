//! Events about the gateway itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Event;

/// `tick`: a sign of life, sent at [`Limits::tick_interval_ms`](crate::Limits::tick_interval_ms).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tick {
    /// The gateway's clock, in Unix milliseconds.
    pub ts: u64,
}

impl Event for Tick {
    const NAME: &'static str = "tick";
}

/// `shutdown`: the last event before the gateway closes every connection.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Shutdown {
    /// Why it is stopping.
    pub reason: String,
}

impl Event for Shutdown {
    const NAME: &'static str = "shutdown";
}
