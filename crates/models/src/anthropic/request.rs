//! Writes a Messages request.

use serde_json::{Value, json};

use crate::client::Outgoing;
use crate::history::{Outcome, Part, Said, Turn};
use crate::{Model, Request, ToolDeclaration};

const VERSION: &str = "2023-06-01";
/// The format demands a limit, and a server refuses one that is above its model's.
const DEFAULT_MAX_TOKENS: u64 = 8192;

pub(super) fn build(model: &Model, request: Request<'_>, turns: &[Turn<'_>]) -> Outgoing {
    let max_tokens = model.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS);
    let mut body = json!({"model": model.id, "stream": true, "max_tokens": max_tokens});
    if !request.system.trim().is_empty() {
        body["system"] = json!([part(&Part::Text(request.system))]);
        cache_through(&mut body["system"]);
    }
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(tool).collect();
    }
    let mut messages: Vec<_> = turns.iter().map(message).collect();
    if let Some(last) = messages.last_mut() {
        cache_through(&mut last["content"]);
    }
    body["messages"] = messages.into();

    let mut headers = vec![("anthropic-version", VERSION.to_owned())];
    headers.extend(model.key.as_ref().map(|key| match model.auth_header {
        true => ("authorization", format!("Bearer {}", key.expose())),
        false => ("x-api-key", key.expose().to_owned()),
    }));
    Outgoing { path: "/v1/messages", headers, body }
}

/// Anthropic caches a prompt only up to a mark. One after the system text serves every session, and one at the
/// end serves the next request of this one.
fn cache_through(blocks: &mut Value) {
    if let Some(last) = blocks.as_array_mut().and_then(|blocks| blocks.last_mut()) {
        last["cache_control"] = json!({"type": "ephemeral"});
    }
}

fn tool(tool: &ToolDeclaration) -> Value {
    json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
}

fn message(turn: &Turn<'_>) -> Value {
    let (role, content) = match turn {
        Turn::User { results, parts } => {
            ("user", results.iter().map(tool_result).chain(parts.iter().map(part)).collect())
        }
        Turn::Assistant(blocks) => ("assistant", blocks.iter().map(said).collect()),
    };
    let mut message = json!({"role": role});
    message["content"] = content;
    message
}

fn tool_result(result: &Outcome<'_>) -> Value {
    let mut block = json!({"type": "tool_result", "tool_use_id": result.id, "is_error": result.is_error});
    block["content"] = result.parts.iter().map(part).collect();
    block
}

fn part(part: &Part<'_>) -> Value {
    match part {
        Part::Text(text) => json!({"type": "text", "text": text}),
        Part::Image { data, mime_type } => {
            json!({"type": "image", "source": {"type": "base64", "media_type": mime_type, "data": data}})
        }
    }
}

fn said(said: &Said<'_>) -> Value {
    match said {
        Said::Text(text) => part(&Part::Text(text)),
        Said::Thinking(thinking) => {
            let signature = thinking.signature.as_deref().unwrap_or_default();
            if thinking.redacted {
                json!({"type": "redacted_thinking", "data": signature})
            } else {
                json!({"type": "thinking", "thinking": thinking.thinking, "signature": signature})
            }
        }
        Said::Call { id, name, arguments, .. } => {
            json!({"type": "tool_use", "id": id, "name": name, "input": arguments})
        }
    }
}
