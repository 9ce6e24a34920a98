//! Methods and events about the gateway itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Event, Method};

/// `health`: asks whether the gateway is well.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Health {}

impl Method for Health {
    const NAME: &'static str = "health";
    type Output = HealthResult;
}

/// The answer to [`Health`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct HealthResult {
    /// Whether the gateway is serving.
    pub ok: bool,
    /// When this was taken, in Unix milliseconds.
    pub ts: u64,
    /// The state of each chat app, by id.
    pub channels: Map<String, Value>,
    /// The ids of those apps, in display order.
    pub channel_order: Vec<String>,
    /// The agent of a session key that names none.
    pub default_agent_id: String,
}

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
