//! Methods that describe a gateway: its health, and what it is doing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Method;

/// `health`: asks whether the gateway is well.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Health {}

impl Method for Health {
    const NAME: &'static str = "health";
    type Output = HealthResult;
}

/// The answer to [`Health`]. A handshake's copy leaves out `agents`, `sessions` and `problems`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct HealthResult {
    /// Whether the gateway is serving.
    pub ok: bool,
    /// When this was taken, in Unix milliseconds.
    pub ts: u64,
    /// How long taking it took.
    pub duration_ms: u64,
    /// The state of each chat app, by id.
    pub channels: Map<String, Value>,
    /// The ids of those apps, in display order.
    pub channel_order: Vec<String>,
    /// Their names, by id.
    pub channel_labels: Map<String, Value>,
    /// The default agent's heartbeat interval, or 0 for none.
    pub heartbeat_seconds: u64,
    /// The agent of a session key that names none.
    pub default_agent_id: String,
    /// Every agent, the default one first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub agents: Vec<AgentHealth>,
    /// The default agent's sessions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sessions: Option<SessionsHealth>,
    /// What the owner should mend, such as a config that could not be reloaded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
}

/// One agent in [`HealthResult`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct AgentHealth {
    /// Its id.
    pub agent_id: String,
    /// Whether it is the default agent.
    pub is_default: bool,
    /// Whether it wakes by itself.
    pub heartbeat: Heartbeat,
    /// Its sessions.
    pub sessions: SessionsHealth,
}

/// How often an agent wakes by itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Heartbeat {
    /// Whether it does.
    pub enabled: bool,
    /// The interval for people, such as `30m`.
    pub every: String,
    /// The interval for programs.
    pub every_ms: Option<u64>,
}

impl Default for Heartbeat {
    fn default() -> Self {
        Self { enabled: false, every: "disabled".into(), every_ms: None }
    }
}

/// An agent's sessions in brief.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SessionsHealth {
    /// Its `sessions.json`.
    pub path: String,
    /// How many there are.
    pub count: usize,
    /// The latest few, newest first.
    pub recent: Vec<RecentSession>,
}

/// When a session was last used.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct RecentSession {
    /// Its key.
    pub key: String,
    /// In Unix milliseconds.
    pub updated_at: Option<u64>,
    /// Milliseconds since then.
    pub age: Option<u64>,
}

/// `status`: asks what the gateway is doing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Status {}

impl Method for Status {
    const NAME: &'static str = "status";
    type Output = StatusResult;
}

/// The answer to [`Status`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct StatusResult {
    /// The version of the program that answers.
    pub runtime_version: String,
    /// Time since the gateway started. Absent if none is running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uptime_ms: Option<u64>,
    /// The main config file.
    pub config_path: String,
    /// Each agent's heartbeat.
    pub heartbeat: Heartbeats,
    /// A line for each chat app.
    pub channel_summary: Vec<String>,
    /// Notices that wait for the main session's next turn.
    pub queued_system_events: Vec<String>,
    /// The sessions of all agents.
    pub sessions: SessionsStatus,
    /// As in [`HealthResult`].
    pub problems: Vec<String>,
}

/// The heartbeats in [`StatusResult`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Heartbeats {
    /// The default agent.
    pub default_agent_id: String,
    /// Every agent.
    pub agents: Vec<AgentHeartbeat>,
}

/// One agent's heartbeat.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct AgentHeartbeat {
    /// The agent.
    pub agent_id: String,
    /// Its heartbeat.
    #[serde(flatten)]
    pub heartbeat: Heartbeat,
}

/// The sessions in [`StatusResult`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SessionsStatus {
    /// Each agent's `sessions.json`.
    pub paths: Vec<String>,
    /// How many there are.
    pub count: usize,
    /// The default agent's model.
    pub defaults: ModelStatus,
    /// The latest few, newest first.
    pub recent: Vec<SessionStatus>,
}

/// A model in use. All is `null` if there is none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ModelStatus {
    /// Its provider.
    pub model_provider: Option<String>,
    /// Its id there.
    pub model: Option<String>,
    /// The size of its context.
    pub context_tokens: Option<u64>,
}

/// One session in [`SessionsStatus`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct SessionStatus {
    /// Its agent.
    pub agent_id: String,
    /// Its key and age.
    #[serde(flatten)]
    pub recent: RecentSession,
    /// `direct` or `group`.
    pub kind: String,
    /// The id of its transcript.
    pub session_id: String,
    /// The model of its last turn.
    #[serde(flatten)]
    pub model: ModelStatus,
    /// What its last turn sent.
    pub input_tokens: Option<u64>,
    /// What its last turn received.
    pub output_tokens: Option<u64>,
    /// How much of the context is in use.
    pub total_tokens: Option<u64>,
    /// How much is left.
    pub remaining_tokens: Option<u64>,
    /// The share in use.
    pub percent_used: Option<u64>,
    /// Words for display: `aborted`, and `id:` with the transcript's id.
    pub flags: Vec<String>,
}
