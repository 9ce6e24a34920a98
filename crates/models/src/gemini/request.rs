//! Writes a `streamGenerateContent` request.

use serde_json::{Value, json};

use crate::client::Outgoing;
use crate::history::{Outcome, Part, Said, Turn};
use crate::{Model, Request, ThinkingLevel, ToolDeclaration};

/// What Google says to put on a call that Gemini did not make, since it refuses one without a signature.
const NOT_SIGNED: &str = "skip_thought_signature_validator";

pub(super) fn build(model: &Model, request: Request<'_>, turns: &[Turn<'_>]) -> Outgoing {
    let mut body = json!({});
    if !request.system.trim().is_empty() {
        body["systemInstruction"] = json!({"parts": [{"text": request.system}]});
    }
    if !request.tools.is_empty() {
        body["tools"] = json!([{"functionDeclarations": request.tools.iter().map(tool).collect::<Value>()}]);
    }
    body["contents"] = turns.iter().flat_map(|turn| contents(model, turn)).collect();
    if let Some(limit) = model.max_tokens {
        body["generationConfig"]["maxOutputTokens"] = limit.into();
    }
    if let Some(level) = model.thinking_to_ask() {
        body["generationConfig"]["thinkingConfig"] = thinking(model, level);
    }
    let version = if model.base_url.path() == "/" { "/v1beta" } else { "" };
    let path = format!("{version}/models/{}:streamGenerateContent", model.id.trim_start_matches("models/"));
    Outgoing { query: &[("alt", "sse")], ..Outgoing::new(path, model.key_header("x-goog-api-key"), body) }
}

/// These take a number of tokens to think with, and do not demand signatures.
fn is_before_3(model: &Model) -> bool {
    model.id.contains("gemini-2")
}

fn thinking(model: &Model, level: ThinkingLevel) -> Value {
    let mut config = json!({"includeThoughts": level != ThinkingLevel::Off});
    if is_before_3(model) {
        config["thinkingBudget"] = level.tokens().into();
    } else {
        config["thinkingLevel"] = level.clamp(ThinkingLevel::Minimal, ThinkingLevel::High).name().into();
    }
    config
}

/// The field `parameters` takes only a subset of OpenAPI's schemas, without `additionalProperties`.
fn tool(tool: &ToolDeclaration) -> Value {
    json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters})
}

fn contents(model: &Model, turn: &Turn<'_>) -> Vec<Value> {
    let by_role = match turn {
        Turn::Assistant(said) => vec![("model", reply(model, said))],
        Turn::User { results, parts } => {
            // Responses must match the calls part for part, so their images follow as the user's.
            let returned = results.iter().flat_map(|result| &result.parts).filter(|part| part.is_image());
            let shown = returned.chain(parts).map(part).collect();
            vec![("user", results.iter().map(response).collect()), ("user", shown)]
        }
    };
    let content = |(role, parts): (&str, Vec<Value>)| {
        let mut content = json!({"role": role});
        content["parts"] = parts.into();
        content
    };
    by_role.into_iter().filter(|(_, parts)| !parts.is_empty()).map(content).collect()
}

fn response(result: &Outcome<'_>) -> Value {
    let field = if result.is_error { "error" } else { "output" };
    let response = json!({field: Part::joined(&result.parts)});
    json!({"functionResponse": {"id": result.id, "name": result.name, "response": response}})
}

fn part(part: &Part<'_>) -> Value {
    match part {
        Part::Text(text) => json!({"text": text}),
        Part::Image { data, mime_type } => json!({"inlineData": {"mimeType": mime_type, "data": data}}),
    }
}

/// Each signature goes back on the part that it came on.
fn reply(model: &Model, said: &[Said<'_>]) -> Vec<Value> {
    let mut parts: Vec<Value> = Vec::new();
    let mut last_text = None;
    // Of the calls in one reply, only the first is signed.
    let mut stand_in = (!is_before_3(model)).then_some(NOT_SIGNED);
    for said in said {
        let (mut part, signature) = match said {
            Said::Text(text) => {
                last_text = Some(parts.len());
                (json!({"text": text}), None)
            }
            Said::Thinking(withheld) if withheld.redacted => {
                if let Some(text) = last_text.take().and_then(|place| parts.get_mut(place)) {
                    text["thoughtSignature"] = withheld.signature.as_deref().into();
                    continue;
                }
                (json!({"text": ""}), withheld.signature.as_deref())
            }
            Said::Thinking(thought) => {
                (json!({"text": thought.thinking, "thought": true}), thought.signature.as_deref())
            }
            Said::Call { id, name, arguments, signature } => {
                let call = json!({"functionCall": {"id": id, "name": name, "args": arguments}});
                (call, signature.or(stand_in.take()))
            }
        };
        if let Some(signature) = signature {
            part["thoughtSignature"] = signature.into();
        }
        parts.push(part);
    }
    parts
}
