//! What goes into a turn, what is reported while it runs, and how it ends.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use moltbot_broker::TextOrigin;
use moltbot_models::{AssistantMessage, Message, ToolCall, ToolResultMessage, Usage};
use moltbot_policy::Principal;
use moltbot_store::SessionKey;

use crate::{Attachment, Error, standing};

/// A user's message, to be answered in a session.
#[derive(Clone)]
pub struct Turn {
    pub session: SessionKey,
    /// Who is speaking. In a session that is a guest's, or ever was, the owner too has a guest's rights.
    pub principal: Principal,
    pub input: Input,
    /// Where the text came from, if another session wrote it.
    pub origins: BTreeSet<TextOrigin>,
    /// Takes the place of `agents.defaults.timeoutSeconds`.
    pub timeout: Option<Duration>,
    /// Follows the system prompt, in this turn alone.
    pub extra_system_prompt: Option<String>,
    pub queue: Option<Arc<dyn Queue>>,
}

impl Turn {
    /// A guest's turn if the key names a group, a room or a single sender, and otherwise the owner's.
    pub fn new(session: SessionKey, text: impl Into<String>) -> Self {
        Self {
            principal: standing::principal_of(&session),
            session,
            input: Input { id: None, text: text.into(), attachments: Vec::new() },
            origins: BTreeSet::new(),
            timeout: None,
            extra_system_prompt: None,
            queue: None,
        }
    }
}

/// What a user said.
#[derive(Debug, Clone)]
pub struct Input {
    /// Unique to this message. If the transcript already has it, the turn carries on from where it was cut off.
    pub id: Option<String>,
    pub text: String,
    pub attachments: Vec<Attachment>,
}

/// The messages that wait behind a turn. Those that it takes share its reply and its ending.
pub trait Queue: Send + Sync {
    /// Takes those that are to be answered together with the turn's own.
    fn take_at_start(&self) -> Vec<Input>;
    /// Takes those that are to steer the turn now.
    fn take_steering(&self) -> Vec<Input>;
    /// Takes those that had joined the turn before it was cut off, and are in the transcript.
    fn rejoin(&self, ids: &[String]);
}

pub(crate) type Sink<'a> = &'a mut (dyn FnMut(Event<'_>) + Send);

/// Progress of a turn. A turn with tools has several replies from the model, each with text of its own.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Event<'a> {
    /// This message is now in the transcript.
    Stored(&'a Message),
    /// The next piece of reasoning.
    Thinking(&'a str),
    /// The next piece of text.
    Text(&'a str),
    ToolStart(&'a ToolCall),
    /// Follows every `ToolStart`, also when the turn is aborted.
    ToolResult(&'a ToolResultMessage),
    Compaction(CompactionCause, Compaction<'a>),
    /// The turn will end with this reply. The write to the index comes next, and others can share its sync.
    Answered(&'a Reply),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CompactionCause {
    /// The next request was near the model's window.
    Threshold,
    /// The provider refused a request as too long.
    Overflow,
    Manual,
    /// The main session starts afresh.
    Reset,
}

/// Every start is followed by one of the other two.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compaction<'a> {
    Started,
    Done(Compacted),
    /// It failed for this reason, or else was stopped. The conversation is as it was.
    Abandoned(Option<&'a str>),
}

/// The size of a request on either side of a compaction. It displays as a reply for the owner.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Compacted {
    pub tokens_before: u64,
    pub tokens_after: u64,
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
    /// The model's last message, which is the answer. It has no text if that was `NO_REPLY`.
    pub message: AssistantMessage,
    /// The sum over all of the turn's requests.
    pub usage: Usage,
}
