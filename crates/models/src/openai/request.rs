//! Writes a chat completions request.

use serde_json::{Value, json};

use super::REASONING_FIELDS;
use crate::client::Outgoing;
use crate::history::{Outcome, Part, Said, Turn};
use crate::{MaxTokensField, Model, Request, Thinking, ThinkingFormat, ThinkingLevel, ToolDeclaration};

pub(super) fn build(model: &Model, request: Request<'_>, turns: &[Turn<'_>]) -> Outgoing {
    let is_openai = model.is_hosted_at("api.openai.com");
    let compat = model.compat;
    let mut body = json!({"model": model.id, "stream": true});
    body["messages"] = messages(model, request.system, turns).into();
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(tool).collect();
    }
    if let Some(limit) = model.max_tokens {
        // OpenAI's reasoning models refuse the old name, and Ollama and DeepSeek know no other.
        let is_new =
            compat.max_tokens_field.map_or(is_openai, |field| field == MaxTokensField::MaxCompletionTokens);
        body[if is_new { "max_completion_tokens" } else { "max_tokens" }] = limit.into();
    }
    if compat.supports_usage_in_streaming.unwrap_or(true) {
        body["stream_options"] = json!({"include_usage": true});
    }
    if compat.supports_store.unwrap_or(is_openai) {
        body["store"] = false.into();
    }
    if let Some(level) = model.thinking_to_ask() {
        ask_to_think(&mut body, compat.thinking_format.unwrap_or(ThinkingFormat::Openai), level);
    }
    if model.is_hosted_at("openrouter.ai") && model.id.starts_with("anthropic/") {
        // Claude caches only on request. This form marks the end of the prompt.
        body["cache_control"] = json!({"type": "ephemeral"});
    }
    Outgoing::new("/chat/completions", model.bearer(), body)
}

fn ask_to_think(body: &mut Value, format: ThinkingFormat, level: ThinkingLevel) {
    let is_on = level != ThinkingLevel::Off;
    let switch = json!({"type": if is_on { "enabled" } else { "disabled" }});
    match format {
        ThinkingFormat::Openai => body["reasoning_effort"] = level.effort().into(),
        ThinkingFormat::Openrouter => body["reasoning"] = json!({"effort": level.effort()}),
        ThinkingFormat::Zai => body["thinking"] = switch,
        ThinkingFormat::Deepseek => {
            body["thinking"] = switch;
            let effort = match level {
                ThinkingLevel::Off => return,
                ThinkingLevel::Minimal | ThinkingLevel::Low => "low",
                ThinkingLevel::Medium | ThinkingLevel::High => "high",
                ThinkingLevel::XHigh => "max",
            };
            body["reasoning_effort"] = effort.into();
        }
        ThinkingFormat::Qwen => {
            body["enable_thinking"] = is_on.into();
            if is_on {
                body["thinking_budget"] = level.tokens().into();
            }
        }
        ThinkingFormat::QwenChatTemplate => body["chat_template_kwargs"] = json!({"enable_thinking": is_on}),
    }
}

fn tool(tool: &ToolDeclaration) -> Value {
    let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters});
    json!({"type": "function", "function": function})
}

fn messages(model: &Model, system: &str, turns: &[Turn<'_>]) -> Vec<Value> {
    let mut messages = Vec::new();
    if !system.trim().is_empty() {
        let role = if model.compat.supports_developer_role == Some(true) { "developer" } else { "system" };
        messages.push(json!({"role": role, "content": system}));
    }
    for turn in turns {
        match turn {
            Turn::Assistant(said) => messages.push(assistant(model, said)),
            Turn::User { results, parts } => {
                messages.extend(results.iter().map(tool_result));
                // A tool message holds text alone, so its images follow as the user's.
                let returned = results.iter().flat_map(|result| &result.parts);
                let shown: Vec<_> = returned.filter(|part| part.is_image()).chain(parts).copied().collect();
                if !shown.is_empty() {
                    messages.push(user(&shown));
                }
            }
        }
    }
    messages
}

fn user(parts: &[Part<'_>]) -> Value {
    // Not every server takes a list of parts, so one is sent only for images.
    if !parts.iter().any(Part::is_image) {
        return json!({"role": "user", "content": Part::joined(parts)});
    }
    let content = parts.iter().map(|part| match part {
        Part::Text(text) => json!({"type": "text", "text": text}),
        Part::Image { data, mime_type } => {
            json!({"type": "image_url", "image_url": {"url": format!("data:{mime_type};base64,{data}")}})
        }
    });
    json!({"role": "user", "content": content.collect::<Value>()})
}

fn tool_result(result: &Outcome<'_>) -> Value {
    json!({"role": "tool", "tool_call_id": result.id, "content": Part::joined(&result.parts)})
}

fn assistant(model: &Model, said: &[Said<'_>]) -> Value {
    let mut message = json!({"role": "assistant"});
    if ["api.deepseek.com", "api.moonshot.ai", "api.moonshot.cn"].iter().any(|host| model.is_hosted_at(host))
    {
        // DeepSeek and Kimi demand the field even on turns that another model took.
        message["reasoning_content"] = "".into();
    }
    let (mut texts, mut calls) = (Vec::new(), Vec::new());
    for said in said {
        match said {
            Said::Text(text) => texts.push(*text),
            Said::Thinking(thinking) => add_reasoning(&mut message, thinking),
            Said::Call { id, name, arguments, signature } => {
                let function = json!({"name": name, "arguments": arguments.to_string()});
                let mut call = json!({"id": id, "type": "function", "function": function});
                if let Some(Ok(extra)) = signature.map(serde_json::from_str) {
                    call["extra_content"] = extra;
                }
                calls.push(call);
            }
        }
    }
    message["content"] = if texts.is_empty() { Value::Null } else { texts.join("\n").into() };
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

fn add_reasoning(message: &mut Value, thinking: &Thinking) {
    let signature = thinking.signature.as_deref().unwrap_or_default();
    if REASONING_FIELDS.contains(&signature) {
        message[signature] = thinking.thinking.as_str().into();
    } else if let Ok(details @ Value::Array(_)) = serde_json::from_str(signature) {
        message["reasoning_details"] = details;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Providers, choose};

    fn body_for(provider: &str) -> Value {
        let mut model = choose(Some(provider), &Providers::new(), |_| Some("key".to_owned())).unwrap();
        model.max_tokens = Some(9);
        build(&model, Request::default(), &[Turn::Assistant(vec![Said::Text("Hi")])]).body
    }

    #[test]
    fn each_service_gets_its_own_dialect() {
        let fields = |provider| {
            let body = body_for(provider);
            let reasoning = &body["messages"][0]["reasoning_content"];
            json!([body["max_tokens"], body["max_completion_tokens"], body["store"], reasoning])
        };
        assert_eq!(fields("openai"), json!([null, 9, false, null]));
        assert_eq!(fields("deepseek"), json!([9, null, null, ""]));
        assert_eq!(fields("ollama"), json!([9, null, null, null]));
    }
}
