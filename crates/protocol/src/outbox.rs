//! Sending to chat apps, and what could not be sent.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Method;

/// Whether a turn's reply also goes to a chat, and to which.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReplyDelivery {
    /// Unless this is true, the other fields have no effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deliver: Option<bool>,
    /// The app, or `last` for the one that the session last used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    /// The account on that app.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account_id: Option<String>,
    /// As in [`MessageSend`]. Absent means the session's own chat, or else the owner's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
}

/// `send`: sends a text to a chat, with no model call.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MessageSend {
    /// The app's id for a chat, `user:<id>`, or `owner`.
    pub to: String,
    /// Markdown.
    #[serde(default)]
    pub message: String,
    /// Follows the text as a link. The gateway does not fetch it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub media_url: Option<String>,
    /// The app. It can be left out if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    /// The account on that app.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account_id: Option<String>,
    /// A thread or topic in the chat.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread_id: Option<String>,
    /// Sending the same key again sends nothing.
    pub idempotency_key: String,
}

impl Method for MessageSend {
    const NAME: &'static str = "send";
    type Output = MessageSendResult;
}

/// The answer to [`MessageSend`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MessageSendResult {
    /// The idempotency key.
    pub run_id: String,
    /// The app.
    pub channel: String,
    /// The app's id for the last part. Null if the message still waits in the outbox.
    pub message_id: Option<String>,
}

/// `outbox.list`: what has not been sent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OutboxList {}

impl Method for OutboxList {
    const NAME: &'static str = "outbox.list";
    type Output = OutboxListResult;
}

/// The answer to [`OutboxList`]. Both lists have the oldest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OutboxListResult {
    /// These are sent only on [`OutboxRetry`].
    pub failed: Vec<OutboxEntry>,
    /// These will be sent.
    pub waiting: Vec<OutboxEntry>,
}

/// A message that has not been sent, or not all of it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OutboxEntry {
    /// Names it in [`OutboxRetry`] and [`OutboxDrop`].
    pub id: i64,
    /// The app, and the account unless it is the default one: `telegram/work`.
    pub channel: String,
    /// The chat.
    pub to: String,
    /// The start of its text, or its file's name.
    pub text: String,
    /// Why it failed.
    pub reason: Option<String>,
    /// Unix milliseconds.
    pub queued_at_ms: u64,
}

/// `outbox.retry`: sends those parts of a failed message that the app has not confirmed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OutboxRetry {
    /// From [`OutboxList`].
    pub id: i64,
}

impl Method for OutboxRetry {
    const NAME: &'static str = "outbox.retry";
    type Output = OutboxChangeResult;
}

/// `outbox.drop`: forgets a message that waits or has failed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OutboxDrop {
    /// From [`OutboxList`].
    pub id: i64,
}

impl Method for OutboxDrop {
    const NAME: &'static str = "outbox.drop";
    type Output = OutboxChangeResult;
}

/// The answer to [`OutboxRetry`] and [`OutboxDrop`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OutboxChangeResult {
    /// Always true.
    pub ok: bool,
}
