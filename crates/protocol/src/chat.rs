//! The methods that start, stop and look back on turns.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Method, ModelDefaults, ReplyDelivery, SessionRow};

/// The short key of the owner's direct chat with an agent.
pub const MAIN_SESSION: &str = "main";

/// `chat.send`: queues a message. The reply arrives as [`ChatEvent`](crate::ChatEvent)s.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ChatSend {
    /// `agent:<agentId>:<name>`, or a name alone.
    pub session_key: String,
    /// The agent of a session key that names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    /// What the user says.
    pub message: String,
    /// Becomes the run's id. Sending the same key again starts nothing.
    pub idempotency_key: String,
    /// Files that go with the message.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// The turn's time limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// What to do if a turn is running. Absent means the session's mode, or else the config's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue_mode: Option<QueueMode>,
    /// Whether the reply also goes to a chat app.
    #[serde(flatten)]
    pub delivery: ReplyDelivery,
}

impl Method for ChatSend {
    const NAME: &'static str = "chat.send";
    type Output = ChatSendResult;
}

impl ChatSend {
    /// A plain text message.
    pub fn new(
        session_key: impl Into<String>,
        message: impl Into<String>,
        idempotency_key: impl Into<String>,
    ) -> Self {
        Self {
            session_key: session_key.into(),
            agent_id: None,
            message: message.into(),
            idempotency_key: idempotency_key.into(),
            attachments: Vec::new(),
            timeout_ms: None,
            queue_mode: None,
            delivery: ReplyDelivery::default(),
        }
    }
}

/// A file that goes with a message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attachment {
    /// Such as `image/png`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mime_type: Option<String>,
    /// Its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file_name: Option<String>,
    /// Base64, or a `data:` URL that holds base64.
    pub content: String,
}

/// What becomes of a message that arrives during a turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum QueueMode {
    /// It waits for a turn of its own.
    Followup,
    /// It shares a later turn with the others that wait in this mode.
    Collect,
    /// It joins the running turn at its next step.
    Steer,
    /// It stops the running turn and those that wait.
    Interrupt,
}

/// The answer to [`ChatSend`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChatSendResult {
    /// The idempotency key, which the run's events carry.
    pub run_id: String,
    /// Whether the key was new.
    pub status: SendStatus,
}

/// What became of a [`ChatSend`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SendStatus {
    /// The message is new, and is running or queued.
    Started,
    /// It was sent before, and its run has not ended.
    InFlight,
    /// It was sent before, and its run has ended.
    Ok,
}

/// `chat.abort`: stops running and queued turns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChatAbort {
    /// The session whose turns to stop.
    pub session_key: String,
    /// The agent of a session key that names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    /// The one run to stop. Absent means all of the session's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
}

impl Method for ChatAbort {
    const NAME: &'static str = "chat.abort";
    type Output = ChatAbortResult;
}

/// The answer to [`ChatAbort`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChatAbortResult {
    /// Always true.
    pub ok: bool,
    /// Whether there was anything to stop.
    pub aborted: bool,
    /// The runs that were told to stop.
    pub run_ids: Vec<String>,
}

/// `chat.history`: reads the latest messages of a session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChatHistory {
    /// The session to read.
    pub session_key: String,
    /// The agent of a session key that names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    /// How many messages to return at most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<usize>,
}

impl Method for ChatHistory {
    const NAME: &'static str = "chat.history";
    type Output = ChatHistoryResult;
}

/// The answer to [`ChatHistory`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChatHistoryResult {
    /// The session's key in full.
    pub session_key: String,
    /// The id of its transcript. Absent until its first message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    /// Oldest first, in the form that the transcript stores.
    pub messages: Vec<Value>,
    /// The session's setting.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking_level: Option<String>,
    /// The session. Version 4 only, as are the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_info: Option<SessionRow>,
    /// The agent's model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub defaults: Option<ModelDefaults>,
    /// Whether there are older messages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub has_more: Option<bool>,
    /// How many messages the session has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_messages: Option<usize>,
}

/// `chat.inject`: adds a note in the assistant's name, without asking a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChatInject {
    /// The session.
    pub session_key: String,
    /// The agent of a key that names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    /// The note.
    pub message: String,
    /// Goes before it, in brackets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
}

impl Method for ChatInject {
    const NAME: &'static str = "chat.inject";
    type Output = ChatInjectResult;
}

/// The answer to [`ChatInject`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChatInjectResult {
    /// Always true.
    pub ok: bool,
    /// The id of the transcript's new line.
    pub message_id: String,
}
