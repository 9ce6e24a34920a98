//! Writes a Responses request.

use serde_json::{Map, Value, json};

use crate::client::Outgoing;
use crate::draft::{list, text};
use crate::history::{Outcome, Part, Said, Turn};
use crate::{Model, Request, Thinking, ThinkingLevel, ToolDeclaration};

const MIN_OUTPUT_TOKENS: u64 = 16;

pub(super) fn build(model: &Model, request: Request<'_>, turns: &[Turn<'_>]) -> Outgoing {
    let mut body = json!({"model": model.id, "stream": true, "store": false});
    if !request.system.trim().is_empty() {
        body["instructions"] = request.system.into();
    }
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(tool).collect();
    }
    body["input"] = turns.iter().flat_map(items).collect();
    if let Some(limit) = model.max_tokens {
        body["max_output_tokens"] = limit.max(MIN_OUTPUT_TOKENS).into();
    }
    if model.reasons {
        // A model may reason unasked, and nothing is stored, so this is the only way to keep its reasoning.
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    if let Some(level) = model.thinking_to_ask() {
        body["reasoning"] = json!({"effort": level.effort()});
        if level != ThinkingLevel::Off {
            body["reasoning"]["summary"] = "auto".into();
        }
    }
    Outgoing::new("/responses", model.bearer(), body)
}

/// Strict mode, which is the default here, would make every optional argument required.
fn tool(tool: &ToolDeclaration) -> Value {
    let ToolDeclaration { name, description, parameters } = tool;
    json!({"type": "function", "name": name, "description": description, "parameters": parameters, "strict": false})
}

fn items(turn: &Turn<'_>) -> Vec<Value> {
    match turn {
        Turn::User { results, parts } => {
            let message = (!parts.is_empty()).then(|| message("user", parts.iter().map(part).collect()));
            results.iter().map(output).chain(message).collect()
        }
        Turn::Assistant(blocks) => {
            // Reasoning is refused without the item that it led to.
            let last = blocks.iter().rposition(|said| !matches!(said, Said::Thinking(_)));
            blocks.iter().take(last.map_or(0, |last| last + 1)).filter_map(said).collect()
        }
    }
}

fn message(role: &str, content: Value) -> Value {
    let mut message = json!({"type": "message", "role": role});
    message["content"] = content;
    message
}

fn output(result: &Outcome<'_>) -> Value {
    let mut item = json!({"type": "function_call_output", "call_id": result.id});
    item["output"] = match result.parts[..] {
        [Part::Text(text)] => text.into(),
        _ => result.parts.iter().map(part).collect(),
    };
    item
}

fn part(part: &Part<'_>) -> Value {
    match part {
        Part::Text(text) => json!({"type": "input_text", "text": text}),
        Part::Image { data, mime_type } => {
            json!({"type": "input_image", "detail": "auto", "image_url": format!("data:{mime_type};base64,{data}")})
        }
    }
}

fn said(said: &Said<'_>) -> Option<Value> {
    Some(match said {
        Said::Text(text) => message("assistant", json!([{"type": "output_text", "text": text}])),
        Said::Thinking(thinking) => reasoning(thinking)?,
        Said::Call { id, name, arguments, .. } => {
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()})
        }
    })
}

/// An item's id sends the server looking for a stored copy, so it stays behind, as does an item that is no more.
fn reasoning(thinking: &Thinking) -> Option<Value> {
    let mut fields: Map<_, _> = serde_json::from_str(thinking.signature.as_deref()?).ok()?;
    fields.retain(|name, _| name != "id" && name != "status");
    let item = Value::from(fields);
    (!text(&item["encrypted_content"]).is_empty() || !list(&item["content"]).is_empty()).then_some(item)
}
