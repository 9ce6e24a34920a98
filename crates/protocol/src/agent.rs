//! The methods that run a turn and wait for its result.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Attachment, Method, QueueMode};

/// `agent`: queues a message as `chat.send` does, and responds twice: when it is stored, and when its run ends.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AgentRun {
    /// What the user says.
    pub message: String,
    /// Becomes the run's id. Sending the same key again starts nothing.
    pub idempotency_key: String,
    /// The session. Without this or `session_id`, it is the main one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_key: Option<String>,
    /// Picks the session with this transcript, or else the key `explicit:<id>`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    /// The agent of a session key that names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    /// Where the message came from. Without `agent_id`, `bindings` choose the agent by this and the next three.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    /// The account on that channel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account_id: Option<String>,
    /// The other party of a direct chat.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    /// The group or room.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group_id: Option<String>,
    /// Whether the reply also goes to the chat that those four name, as in [`ReplyDelivery`](crate::ReplyDelivery).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deliver: Option<bool>,
    /// Follows the system prompt, in this turn alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra_system_prompt: Option<String>,
    /// Becomes the session's label.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The turn's time limit in seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<u64>,
    /// What to do if a turn is running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue_mode: Option<QueueMode>,
    /// Files that go with the message.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
}

impl Method for AgentRun {
    const NAME: &'static str = "agent";
    type Output = AgentRunResult;
}

/// A response to [`AgentRun`]. A run that fails or is stopped gets an error as its second.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "status", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum AgentRunResult {
    /// The message is stored.
    Accepted {
        /// The run's id.
        run_id: String,
        /// The session's key in full.
        #[serde(default)]
        session_key: String,
        /// Unix milliseconds.
        accepted_at: u64,
    },
    /// The run succeeded.
    Ok {
        /// The run's id.
        run_id: String,
        /// `completed`.
        summary: String,
        /// `payloads`, whose `text` is the reply, and `meta`, with `durationMs` and `agentMeta`.
        result: Value,
    },
}

/// `agent.wait`: waits for a run to end.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentWait {
    /// The run, which need not have been sent yet.
    pub run_id: String,
    /// How long to wait; 30 seconds by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
}

impl Method for AgentWait {
    const NAME: &'static str = "agent.wait";
    type Output = AgentWaitResult;
}

/// The answer to [`AgentWait`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentWaitResult {
    /// The run's id.
    pub run_id: String,
    /// How the wait ended.
    pub status: WaitStatus,
    /// When the run left the queue, in Unix milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<u64>,
    /// When it ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<u64>,
    /// Why it did not succeed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// How a wait ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum WaitStatus {
    /// The run succeeded.
    Ok,
    /// It failed or was stopped.
    Error,
    /// It has not ended, or is unknown.
    Timeout,
}
