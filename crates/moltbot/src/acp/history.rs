//! A stored conversation as the updates that would have shown it.

use agent_client_protocol::v1::schema::{ContentBlock, ContentChunk, ImageContent, SessionUpdate};
use moltbot_models::{Block, Message};
use moltbot_protocol::ChatHistoryResult;

use super::prompt::CONTEXT_HEADING;
use super::tool_calls::{self, Folders};

const SHORTENED: &str = "*Earlier messages are not shown.*\n\n";

pub(super) fn replay(history: ChatHistoryResult, folders: &Folders) -> impl Iterator<Item = SessionUpdate> {
    let note = (history.has_more == Some(true)).then(|| SessionUpdate::AgentMessageChunk(chunk(SHORTENED)));
    let messages = history.messages.into_iter().filter_map(|message| serde_json::from_value(message).ok());
    note.into_iter().chain(messages.flat_map(move |message| updates(message, folders)))
}

fn updates(message: Message, folders: &Folders) -> Vec<SessionUpdate> {
    match message {
        Message::User(said) => said.content.into_iter().filter_map(of_user).collect(),
        Message::Assistant(said) => {
            said.content.into_iter().filter_map(|block| of_agent(block, folders)).collect()
        }
        Message::ToolResult(ref result) => {
            vec![tool_calls::ended(
                result.tool_call_id.clone(),
                &result.tool_name,
                result.is_error,
                &message.text(),
            )]
        }
    }
}

fn of_user(block: Block) -> Option<SessionUpdate> {
    Some(SessionUpdate::UserMessageChunk(match block {
        Block::Text { text } => chunk(text.split(CONTEXT_HEADING).next()?),
        Block::Image { data, mime_type } => chunk(ContentBlock::Image(ImageContent::new(data, mime_type))),
        Block::Thinking(_) | Block::ToolCall(_) => return None,
    }))
}

fn of_agent(block: Block, folders: &Folders) -> Option<SessionUpdate> {
    match block {
        Block::Text { text } => Some(SessionUpdate::AgentMessageChunk(chunk(text))),
        Block::Thinking(thought) => Some(SessionUpdate::AgentThoughtChunk(chunk(thought.thinking))),
        Block::ToolCall(call) => Some(tool_calls::started(call.id, &call.name, call.arguments, folders)),
        Block::Image { .. } => None,
    }
}

fn chunk(content: impl Into<ContentBlock>) -> ContentChunk {
    ContentChunk::new(content.into())
}
