//! Who is connected.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Event, Method, Scope};

/// `system-presence`: asks who is connected.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SystemPresence {}

impl Method for SystemPresence {
    const NAME: &'static str = "system-presence";
    type Output = Vec<Presence>;
}

/// `presence`: somebody has come or gone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PresenceEvent {
    /// The whole list, as [`SystemPresence`] gives it.
    pub presence: Vec<Presence>,
}

impl Event for PresenceEvent {
    const NAME: &'static str = "presence";
}

/// The gateway, or one connection to it. Names and versions are the client's own claims.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Presence {
    /// What it calls itself.
    pub host: String,
    /// Its address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ip: Option<String>,
    /// Its version.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    /// Its operating system.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub platform: String,
    /// `gateway`, or the client's mode.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub mode: String,
    /// `self` for the gateway, and `connect` for a client.
    pub reason: String,
    /// A line for display.
    pub text: String,
    /// When it started or connected, in Unix milliseconds.
    pub ts: u64,
    /// The paired device whose key it has shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_id: Option<String>,
    /// What tells it from other copies of the same client.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance_id: Option<String>,
    /// Its role.
    pub roles: Vec<String>,
    /// Its scopes.
    pub scopes: Vec<Scope>,
}
