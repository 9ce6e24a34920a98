//! A stored conversation as the updates that would have shown it.

use agent_client_protocol::v1::schema::{ContentBlock, ContentChunk, ImageContent, SessionUpdate};
use moltbot_models::{Block, Message};
use moltbot_protocol::ChatHistoryResult;

use super::bridge::Bridge;
use super::prompt::CONTEXT_HEADING;
use super::tool_calls::{self, Folders};

const SHORTENED: &str = "*Earlier messages are not shown.*\n\n";

impl Bridge {
    pub async fn replay(&mut self, history: ChatHistoryResult) {
        let key = history.session_key;
        if history.has_more == Some(true) {
            self.editor.show(&key, SessionUpdate::AgentMessageChunk(chunk(SHORTENED)));
        }
        for message in history.messages.into_iter().filter_map(|it| serde_json::from_value(it).ok()) {
            let Some(session) = self.sessions.get(&key) else { return };
            let updates = match message {
                Message::User(said) => said.content.into_iter().filter_map(of_user).collect(),
                Message::Assistant(said) => {
                    said.content.into_iter().filter_map(|block| of_agent(block, &session.folders)).collect()
                }
                Message::ToolResult(ref result) => {
                    let (id, diffs) =
                        (result.tool_call_id.clone(), self.diffs(result.details.as_ref()).await);
                    vec![tool_calls::ended(id, &result.tool_name, result.is_error, &message.text(), diffs)]
                }
            };
            updates.into_iter().for_each(|update| self.editor.show(&key, update));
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
