//! What goes to a model, and what comes back while it answers.

use serde_json::Value;

use crate::{Message, ToolCall};

/// Everything the model sees.
///
/// `messages` may be a transcript as stored. On the way out, stray results, empty messages and other
/// models' reasoning are left out, and a call that has no result is given one.
#[derive(Debug, Clone, Copy, Default)]
pub struct Request<'a> {
    pub system: &'a str,
    pub messages: &'a [Message],
    pub tools: &'a [ToolDeclaration],
}

#[derive(Debug, Clone, PartialEq)]
pub struct ToolDeclaration {
    pub name: String,
    pub description: String,
    /// The JSON Schema of the arguments object.
    pub parameters: Value,
}

/// Progress of a reply.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Event<'a> {
    /// The next piece of reasoning.
    Thinking(&'a str),
    /// The next piece of text. The pieces add up to the message's text.
    Text(&'a str),
    /// A whole call. Calls are reported once the reply is complete, so a broken stream reports none.
    ToolCall(&'a ToolCall),
}
