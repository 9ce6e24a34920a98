//! Turns a transcript, whatever befell it, into a conversation that every provider accepts.
//!
//! How a message is replayed does not depend on later turns, so providers' prompt caches keep hitting.

use std::collections::HashSet;

use crate::think_tags::{CLOSE, OPEN};
use crate::{AssistantMessage, Block, Message, Model, StopReason, Thinking, ToolCall, ToolResultMessage};

const NO_RESULT: &str = "The call was interrupted, and its outcome is unknown.";
const NO_OUTPUT: &str = "(no output)";
const NO_IMAGES: &str = "(An image was left out, because this model cannot see images.)";
const NO_USER_MESSAGE: &str = "(Continue.)";
/// OpenAI's limits, which are the strictest.
const MAX_ID_LENGTH: usize = 40;
const MAX_NAME_LENGTH: usize = 64;

/// The two kinds alternate, starting and ending with `User`, and none is empty.
pub(crate) enum Turn<'a> {
    /// The results answer the calls of the turn before, in their order.
    User {
        results: Vec<Outcome<'a>>,
        parts: Vec<Part<'a>>,
    },
    Assistant(Vec<Said<'a>>),
}

pub(crate) struct Outcome<'a> {
    pub id: String,
    pub name: String,
    pub parts: Vec<Part<'a>>,
    pub is_error: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Part<'a> {
    Text(&'a str),
    Image { data: &'a str, mime_type: &'a str },
}

impl Part<'_> {
    pub fn is_image(&self) -> bool {
        matches!(self, Self::Image { .. })
    }

    /// For a place that holds text alone. The caller sends the images next.
    pub fn joined(parts: &[Self]) -> String {
        let texts = parts.iter().map(|part| match part {
            Self::Text(text) => *text,
            Self::Image { .. } => "(The image is in the next message.)",
        });
        texts.collect::<Vec<_>>().join("\n\n")
    }
}

pub(crate) enum Said<'a> {
    Text(&'a str),
    Thinking(&'a Thinking),
    Call { id: String, name: String, arguments: serde_json::Value, signature: Option<&'a str> },
}

pub(crate) fn replay<'a>(messages: &'a [Message], model: &Model) -> Vec<Turn<'a>> {
    let mut replay = Replay { model, turns: Vec::new(), ids: CallIds::default() };
    for (index, message) in messages.iter().enumerate() {
        match message {
            Message::User(user) => replay.user(parts(&user.content, model)),
            Message::Assistant(assistant) => replay.assistant(assistant, &messages[index + 1..]),
            // Each call fetches its own result, which leaves the strays behind.
            Message::ToolResult(_) => {}
        }
    }
    replay.give_the_floor();
    replay.turns
}

struct Replay<'a, 'm> {
    model: &'m Model,
    turns: Vec<Turn<'a>>,
    ids: CallIds,
}

impl<'a> Replay<'a, '_> {
    fn user(&mut self, new: Vec<Part<'a>>) {
        match self.turns.last_mut() {
            Some(Turn::User { parts, .. }) => parts.extend(new),
            _ if new.is_empty() => {}
            _ => self.turns.push(Turn::User { results: Vec::new(), parts: new }),
        }
    }

    fn assistant(&mut self, message: &'a AssistantMessage, later: &'a [Message]) {
        let is_whole = !matches!(message.stop_reason, StopReason::Error | StopReason::Aborted);
        let is_own = self.model.replays_reasoning
            && message.provider == self.model.provider
            && message.model == self.model.id
            && message.api == self.model.api.name();
        let mut unclaimed = if has_calls(message) { results_ahead(later) } else { Vec::new() };
        let (mut said, mut results) = (Vec::new(), Vec::new());
        for block in &message.content {
            match block {
                Block::Text { text } if !text.trim().is_empty() => said.push(Said::Text(text)),
                Block::Thinking(thinking) if is_own && is_whole => match thinking.signature.as_deref() {
                    Some(OPEN) => said.extend([OPEN, thinking.thinking.trim(), CLOSE].map(Said::Text)),
                    _ => said.push(Said::Thinking(thinking)),
                },
                Block::ToolCall(call) => {
                    let found = unclaimed.iter().position(|result| result.tool_call_id == call.id);
                    let result = found.map(|index| unclaimed.remove(index));
                    if is_whole || result.is_some() {
                        let id = self.ids.claim(if is_own || is_portable(&call.id) { &call.id } else { "" });
                        said.push(replayed_call(call, id.clone(), is_own));
                        results.push(outcome(id, plain_name(call), result, self.model));
                    }
                }
                _ => {}
            }
        }
        if said.iter().all(|said| matches!(said, Said::Thinking(_))) {
            return;
        }
        if let Some(Turn::Assistant(earlier)) = self.turns.last_mut() {
            earlier.extend(said);
        } else {
            self.give_the_floor();
            self.turns.push(Turn::Assistant(said));
        }
        if !results.is_empty() {
            self.turns.push(Turn::User { results, parts: Vec::new() });
        }
    }

    /// The assistant may speak only after the user.
    fn give_the_floor(&mut self) {
        if !matches!(self.turns.last(), Some(Turn::User { .. })) {
            self.user(vec![Part::Text(NO_USER_MESSAGE)]);
        }
    }
}

fn has_calls(message: &AssistantMessage) -> bool {
    message.tool_calls().next().is_some()
}

/// The search stops at the next calls, because some servers use the same ids in every reply.
fn results_ahead(later: &[Message]) -> Vec<&ToolResultMessage> {
    later
        .iter()
        .take_while(|message| !matches!(message, Message::Assistant(next) if has_calls(next)))
        .filter_map(|message| match message {
            Message::ToolResult(result) => Some(result),
            _ => None,
        })
        .collect()
}

/// A model can make up a name that its own provider will not take back.
fn plain_name(call: &ToolCall) -> String {
    let name = if call.name.is_empty() { "unnamed" } else { &call.name };
    name.chars().take(MAX_NAME_LENGTH).map(|c| if is_plain(c) { c } else { '_' }).collect()
}

fn replayed_call(call: &ToolCall, id: String, is_own: bool) -> Said<'_> {
    Said::Call {
        id,
        name: plain_name(call),
        arguments: call.arguments.as_object().cloned().unwrap_or_default().into(),
        signature: call.signature.as_deref().filter(|_| is_own),
    }
}

fn outcome<'a>(
    id: String,
    name: String,
    result: Option<&'a ToolResultMessage>,
    model: &Model,
) -> Outcome<'a> {
    let Some(result) = result else {
        return Outcome { id, name, parts: vec![Part::Text(NO_RESULT)], is_error: true };
    };
    let mut parts = parts(&result.content, model);
    if parts.is_empty() {
        parts.push(Part::Text(NO_OUTPUT));
    }
    Outcome { id, name, parts, is_error: result.is_error }
}

fn parts<'a>(blocks: &'a [Block], model: &Model) -> Vec<Part<'a>> {
    let part = |block: &'a Block| match block {
        Block::Text { text } if !text.trim().is_empty() => Some(Part::Text(text)),
        Block::Image { data, mime_type } if model.reads_images => Some(Part::Image { data, mime_type }),
        Block::Image { .. } => Some(Part::Text(NO_IMAGES)),
        _ => None,
    };
    blocks.iter().filter_map(part).collect()
}

fn is_portable(id: &str) -> bool {
    id.len() <= MAX_ID_LENGTH && id.chars().all(is_plain)
}

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// Keeps the ids of a conversation's calls distinct.
#[derive(Default)]
pub(crate) struct CallIds(HashSet<String>);

impl CallIds {
    pub fn taken_in(messages: &[Message]) -> Self {
        let ids = messages.iter().flat_map(Message::content).filter_map(|block| match block {
            Block::ToolCall(call) => Some(call.id.clone()),
            _ => None,
        });
        Self(ids.collect())
    }

    /// Returns `wanted`, or a new id if that is empty or taken.
    pub fn claim(&mut self, wanted: &str) -> String {
        let mut id = wanted.to_owned();
        let mut number = self.0.len();
        while id.is_empty() || !self.0.insert(id.clone()) {
            number += 1;
            id = format!("call_{number}");
        }
        id
    }
}
