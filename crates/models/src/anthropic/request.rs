//! Writes a Messages request.

use serde_json::{Value, json};

use crate::client::Outgoing;
use crate::history::{Outcome, Part, Said, Turn};
use crate::{Model, Request, ThinkingLevel, ToolDeclaration};

const VERSION: &str = "2023-06-01";
/// The format demands a limit, and a server refuses one that is above its model's.
const DEFAULT_MAX_TOKENS: u64 = 8192;
const MIN_THINKING_TOKENS: u64 = 1024;
/// Claude before 4.6 takes a number of tokens to think with, as do other servers in this format.
const BUDGETED_CLAUDES: [&str; 5] = ["claude-3", "-4-0", "-4-1", "-4-2025", "-4-5"];

pub(super) fn build(model: &Model, request: Request<'_>, turns: &[Turn<'_>]) -> Outgoing {
    let max_tokens = model.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS);
    let mut body = json!({"model": model.id, "stream": true, "max_tokens": max_tokens});
    if !request.system.trim().is_empty() {
        body["system"] = json!([part(&Part::Text(request.system))]);
        cache_through(&mut body["system"]);
    }
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(tool).collect();
        cache_through(&mut body["tools"]);
    }
    let mut messages: Vec<_> = turns.iter().map(message).collect();
    for from_user in messages.iter_mut().rev().step_by(2).take(2) {
        cache_through(&mut from_user["content"]);
    }
    body["messages"] = messages.into();
    if let Some(level) = model.thinking_to_ask() {
        ask_to_think(&mut body, &model.id, level, max_tokens);
    }
    let headers =
        [("anthropic-version", VERSION.to_owned())].into_iter().chain(model.key_header("x-api-key"));
    Outgoing::new("/v1/messages", headers, body)
}

fn ask_to_think(body: &mut Value, id: &str, level: ThinkingLevel, max_tokens: u64) {
    let is_adaptive = id.contains("claude") && !BUDGETED_CLAUDES.iter().any(|older| id.contains(older));
    // Thinking counts against the reply's limit, and must leave room for the answer.
    let budget = level.tokens().min(max_tokens - max_tokens / 4);
    if is_adaptive && level != ThinkingLevel::Off {
        let is_max = level == ThinkingLevel::XHigh && id.contains("-4-6");
        body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
        body["output_config"]["effort"] =
            if is_max { "max" } else { level.max(ThinkingLevel::Low).name() }.into();
    } else if budget >= MIN_THINKING_TOKENS {
        body["thinking"] = json!({"type": "enabled", "budget_tokens": budget});
    } else {
        body["thinking"] = json!({"type": "disabled"});
    }
}

/// Anthropic caches a prompt only up to a mark, and allows four. Those after the tools and the system text serve
/// every session, and the one at the end serves the next request of this one. The fourth is where the last request
/// ended, since the server looks back only 20 blocks from a mark, and one round of calls can add more.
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
