//! What a client needs to pick up a conversation: finding it, and the runs that have not ended.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Method, SessionRow};

/// `chat.pending`: a session's runs that have not ended, in their order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChatPending {
    /// The session.
    pub session_key: String,
}

impl Method for ChatPending {
    const NAME: &'static str = "chat.pending";
    type Output = Vec<PendingRun>;
}

/// One of them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PendingRun {
    /// Its id.
    pub run_id: String,
    /// The start of its message.
    pub message: String,
    /// If not, it is queued.
    pub is_running: bool,
    /// The reply so far.
    pub reply: String,
}

/// `sessions.search`: the sessions whose name or latest messages hold a text, in any letter case.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SessionsSearch {
    /// The text.
    pub query: String,
}

impl Method for SessionsSearch {
    const NAME: &'static str = "sessions.search";
    type Output = Vec<SessionMatch>;
}

/// One of them. The most recently updated comes first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SessionMatch {
    /// The session.
    pub session: SessionRow,
    /// The text among its neighbours, unless it was found in the name.
    pub excerpt: Option<String>,
}
