//! The two events that report on a run. `chat` carries the reply, and `agent` the steps towards it.
//!
//! Both go to every connection that may read, so clients filter by run id or session key.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Event;

/// `chat`: the reply so far, or the run's one ending.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChatEvent {
    /// The run's id.
    pub run_id: String,
    /// The session's key in full.
    pub session_key: String,
    /// Never falls within a run.
    pub seq: u64,
    /// How far the run has got.
    #[serde(flatten)]
    pub state: ChatState,
}

impl Event for ChatEvent {
    const NAME: &'static str = "chat";
}

/// How far a run has got. It ends with exactly one `Final`, `Aborted` or `Error`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "state", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ChatState {
    /// More text has arrived.
    Delta {
        /// All the text so far.
        message: ChatMessage,
        /// The new part. Version 4 only.
        #[serde(skip_serializing_if = "Option::is_none")]
        delta_text: Option<String>,
    },
    /// The run succeeded.
    Final {
        /// The whole reply, if there is one.
        #[serde(skip_serializing_if = "Option::is_none")]
        message: Option<ChatMessage>,
        /// Why the model stopped.
        #[serde(skip_serializing_if = "Option::is_none")]
        stop_reason: Option<String>,
    },
    /// The run was stopped.
    Aborted {
        /// The text up to then, if there is any.
        #[serde(skip_serializing_if = "Option::is_none")]
        message: Option<ChatMessage>,
        /// `rpc` after `chat.abort`, or `interrupt`, `reset` or `shutdown`.
        #[serde(skip_serializing_if = "Option::is_none")]
        stop_reason: Option<String>,
    },
    /// The run failed.
    Error {
        /// The reason, for people.
        #[serde(default)]
        error_message: String,
    },
    /// A state that this crate does not know. It is not an ending.
    #[serde(other)]
    Other,
}

/// The assistant's text as a message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChatMessage {
    /// `assistant`.
    pub role: String,
    /// The message's parts.
    pub content: Vec<Content>,
    /// Unix milliseconds.
    pub timestamp: u64,
}

impl ChatMessage {
    /// The text parts, joined.
    pub fn text(&self) -> String {
        self.content.iter().filter_map(Content::as_text).collect()
    }
}

/// One part of a message or of a tool's result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
#[non_exhaustive]
pub enum Content {
    /// Plain text or Markdown.
    Text {
        /// The text.
        text: String,
    },
    /// A kind of part that this crate does not know.
    #[serde(other)]
    Other,
}

impl Content {
    /// The text, if this part is text.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text { text } => Some(text),
            Self::Other => None,
        }
    }
}

/// `agent`: one step of a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentEvent {
    /// The run's id.
    pub run_id: String,
    /// The session's key in full.
    #[serde(default)]
    pub session_key: String,
    /// Counts the run's steps from 1.
    pub seq: u64,
    /// Unix milliseconds.
    pub ts: u64,
    /// The step.
    #[serde(flatten)]
    pub stream: AgentStream,
}

impl Event for AgentEvent {
    const NAME: &'static str = "agent";
}

/// The kinds of step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "stream", content = "data", rename_all = "camelCase")]
#[non_exhaustive]
pub enum AgentStream {
    /// The run started or ended.
    Lifecycle(Lifecycle),
    /// The model is reasoning.
    Thinking(TextProgress),
    /// The model is answering.
    Assistant(TextProgress),
    /// A tool was called, or returned. Sent in version 4 to clients with [`TOOL_EVENTS`](crate::TOOL_EVENTS), and
    /// in version 3 if the session is verbose.
    Tool(ToolProgress),
    /// Older history is being put away.
    Compaction(CompactionProgress),
    /// A step that this crate does not know.
    #[serde(untagged)]
    Other {
        /// The stream's name.
        stream: String,
        /// Its data.
        data: Value,
    },
}

/// The start and end of a compaction.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "phase", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum CompactionProgress {
    /// It began.
    Start {
        /// `threshold`, `overflow`, `manual` or `reset`.
        #[serde(default)]
        reason: String,
    },
    /// It is over.
    End {
        /// As at the start.
        #[serde(default)]
        reason: String,
        /// Whether it took effect. If not, the conversation is as it was.
        #[serde(default)]
        completed: bool,
        /// The size of a request before it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tokens_before: Option<u64>,
        /// The size of a request now.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tokens_after: Option<u64>,
        /// Why it failed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<String>,
    },
}

/// The start and end of a run. Times are Unix milliseconds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "phase", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Lifecycle {
    /// The run left the queue.
    Start {
        /// When.
        started_at: u64,
        /// How long it had waited.
        #[serde(default)]
        queued_ms: u64,
    },
    /// It finished or was stopped.
    End {
        /// When.
        ended_at: u64,
        /// Whether it was stopped.
        #[serde(default)]
        aborted: bool,
    },
    /// It failed.
    Error {
        /// When.
        ended_at: u64,
        /// The reason, for people.
        error: String,
    },
}

/// A text that is growing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TextProgress {
    /// All of it so far.
    pub text: String,
    /// The new part.
    pub delta: String,
}

/// News of one tool call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolProgress {
    /// The tool's name.
    pub name: String,
    /// Pairs a result with its start.
    pub tool_call_id: String,
    /// How far the call has got.
    #[serde(flatten)]
    pub phase: ToolPhase,
}

/// How far a tool call has got.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "phase", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ToolPhase {
    /// The call began.
    Start {
        /// Its arguments, as the model wrote them.
        args: Value,
    },
    /// The call returned.
    Result {
        /// Whether it failed.
        is_error: bool,
        /// What the model is shown.
        result: ToolResult,
    },
}

/// What a tool returned.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolResult {
    /// The result's parts.
    pub content: Vec<Content>,
    /// What the model is not shown, such as the number of the call's `changeset`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Value>,
}
