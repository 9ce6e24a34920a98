//! `sessions_history`: the end of another session's conversation.

use moltbot_broker::Run;
use moltbot_models::{Block, Message, ToolDeclaration};
use moltbot_store::SessionKey;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::tools::Tools;
use crate::tools::output::{Failure, Outcome, Output};

/// The most text in one answer.
pub(super) const MAX_CHARS: usize = 40_000;
const DEFAULT_MESSAGES: usize = 20;
/// How far back it looks, tool calls included.
const MAX_MESSAGES: usize = 500;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(in crate::tools) struct Args {
    session_key: String,
    limit: Option<usize>,
    include_tools: Option<bool>,
}

pub(in crate::tools) fn declaration() -> ToolDeclaration {
    ToolDeclaration {
        name: "sessions_history".into(),
        description: "Read another conversation. You get its last messages as JSON, oldest first.".into(),
        parameters: json!({
            "type": "object",
            "properties": {
                "sessionKey": { "type": "string" },
                "limit": { "type": "integer", "description": "20 by default" },
                "includeTools": { "type": "boolean" },
            },
            "required": ["sessionKey"],
        }),
    }
}

pub(in crate::tools) async fn call(tools: &Tools, args: Args) -> Outcome {
    let key = tools.session_key(&args.session_key, None)?;
    let run = tools.begin("sessions_history", key.as_str());
    let limit = args.limit.filter(|&limit| limit > 0).unwrap_or(DEFAULT_MESSAGES);
    let mut room = MAX_CHARS;
    let messages = latest(&run, &key, limit, args.include_tools == Some(true), &mut room).await?;
    tools.absorb(&run);
    Ok(Output::text(json!({ "sessionKey": key, "messages": messages, "truncated": room == 0 }).to_string()))
}

/// The last `limit` messages, or as many as fit in `room` characters, which it uses up.
pub(super) async fn latest(
    run: &Run,
    key: &SessionKey,
    limit: usize,
    with_tools: bool,
    room: &mut usize,
) -> Result<Vec<Value>, Failure> {
    let stored = run.read_session(key, MAX_MESSAGES).await?;
    let known = stored.into_iter().rev().filter_map(|json| serde_json::from_value(json).ok());
    let mut shown = Vec::new();
    for (role, text) in known.filter_map(|message| words(message, with_tools)).take(limit) {
        if *room == 0 {
            break;
        }
        let text: String = text.chars().take(*room).collect();
        *room -= text.chars().count();
        shown.push(json!({ "role": role, "text": text }));
    }
    shown.reverse();
    Ok(shown)
}

fn words(message: Message, with_tools: bool) -> Option<(&'static str, String)> {
    let (role, content) = match message {
        Message::User(user) => ("user", user.content),
        Message::Assistant(reply) => ("assistant", reply.content),
        Message::ToolResult(result) if with_tools => ("toolResult", result.content),
        Message::ToolResult(_) => return None,
    };
    let parts = content.into_iter().filter_map(|block| match block {
        Block::Text { text } => Some(text),
        Block::Image { .. } => Some("[image]".to_owned()),
        Block::ToolCall(call) if with_tools => Some(format!("[call {} {}]", call.name, call.arguments)),
        _ => None,
    });
    Some((role, parts.collect::<Vec<_>>().join("\n"))).filter(|(_, text)| !text.is_empty())
}
