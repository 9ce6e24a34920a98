//! What goes into a turn, what is reported while it runs, and how it ends.

use std::time::Duration;

use moltbot_models::{AssistantMessage, Block, ToolCall, ToolResultMessage, Usage};
use moltbot_policy::Principal;
use moltbot_store::SessionKey;

use crate::{Error, standing};

/// A user's message, to be answered in a session.
#[derive(Debug, Clone)]
pub struct Turn {
    pub session: SessionKey,
    /// Who is speaking. In a session that is a guest's, or ever was, the owner too has a guest's rights.
    pub principal: Principal,
    pub content: Vec<Block>,
    /// Takes the place of `agents.defaults.timeoutSeconds`.
    pub timeout: Option<Duration>,
}

impl Turn {
    /// A guest's turn if the key names a group, a room or a single sender, and otherwise the owner's.
    pub fn new(session: SessionKey, text: impl Into<String>) -> Self {
        Self {
            principal: standing::principal_of(&session),
            session,
            content: vec![Block::text(text)],
            timeout: None,
        }
    }
}

/// Progress of a turn. A turn with tools has several replies from the model, each with text of its own.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Event<'a> {
    /// The user's message is on the disk.
    Stored,
    /// The next piece of reasoning.
    Thinking(&'a str),
    /// The next piece of text.
    Text(&'a str),
    ToolStart(&'a ToolCall),
    /// Follows every `ToolStart`, also when the turn is aborted.
    ToolResult(&'a ToolResultMessage),
}

/// The one way in which a turn ended. Whatever text had arrived by then is in the transcript.
#[derive(Debug)]
#[must_use]
pub enum Ending {
    Done(Box<Reply>),
    Aborted,
    Failed(Error),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Reply {
    pub session_id: String,
    /// The model's last message, which is the answer.
    pub message: AssistantMessage,
    /// The sum over all of the turn's requests.
    pub usage: Usage,
}
