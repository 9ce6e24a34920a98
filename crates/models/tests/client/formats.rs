//! What is particular to Responses and Gemini, and each format's thinking control and cache marks.

use std::time::Duration;

use moltbot_models::{Block, ErrorKind, Message, StopReason, ThinkingLevel, choose};
use moltbot_testkit::{Reply, ScriptedModel, Value, Wire, json};

use crate::{ask, events, model_of, receive};

/// The request that follows `first`, once its calls have been answered with an image.
fn after(wire: Wire, first: Reply) -> Value {
    let server = ScriptedModel::play([first, Reply::text("Fine.")]).over(wire);
    let model = model_of(&server);
    let mut messages = vec![Message::user("hi")];
    let reply = ask(&model, &messages).unwrap();
    messages.push(Message::Assistant(reply.clone()));
    let image = Block::Image { data: "AAAA".to_owned(), mime_type: "image/png".to_owned() };
    messages.extend(reply.tool_calls().map(|call| Message::tool_result(call, vec![image.clone()], false)));
    ask(&model, &messages).unwrap();
    server.request(1).body
}

#[test]
fn responses_gets_back_its_encrypted_reasoning_even_without_a_summary() {
    let input = &after(Wire::Responses, Reply::thinking("").and_call("read", json!({})))["input"];
    assert!(input[1]["encrypted_content"].is_string() && input[1]["id"].is_null(), "{input}");
    assert_eq!(input[3]["output"][0]["image_url"], "data:image/png;base64,AAAA");
}

#[test]
fn gemini_gets_back_each_signature_on_its_own_part() {
    let is_signed =
        |part: &Value| part["thoughtSignature"].as_str().is_some_and(|s| s.starts_with("signed-"));
    let contents =
        &after(Wire::Gemini, Reply::call("read", json!({})).and_call("read", json!({})))["contents"];
    assert!(is_signed(&contents[1]["parts"][0]) && contents[1]["parts"][1]["thoughtSignature"].is_null());
    assert_eq!(contents[3]["parts"][0], json!({"inlineData": {"mimeType": "image/png", "data": "AAAA"}}));

    let parts = &after(Wire::Gemini, Reply::text("Hello there."))["contents"][1]["parts"];
    assert!(parts[0]["text"] == "Hello there." && is_signed(&parts[0]) && parts[1].is_null(), "{parts}");
}

#[test]
fn cached_and_thought_tokens_are_counted() {
    let counts = json!({"promptTokenCount": 100, "cachedContentTokenCount": 60, "candidatesTokenCount": 2, "thoughtsTokenCount": 7});
    let candidate = json!({"content": {"parts": [{"text": "So"}]}, "finishReason": "MAX_TOKENS"});
    let gemini = events([json!({"candidates": [candidate], "usageMetadata": counts})]);
    let usage =
        json!({"input_tokens": 100, "input_tokens_details": {"cached_tokens": 60}, "output_tokens": 9});
    let response = json!({"usage": usage, "incomplete_details": {"reason": "max_output_tokens"}});
    let responses = events([
        json!({"type": "response.output_text.delta", "delta": "So"}),
        json!({"type": "response.incomplete", "response": response}),
    ]);
    for message in [receive(Wire::Gemini, gemini).unwrap(), receive(Wire::Responses, responses).unwrap()] {
        assert_eq!((message.usage.input, message.usage.cache_read, message.usage.output), (40, 60, 9));
        assert_eq!(message.stop_reason, StopReason::Length);
    }
}

#[test]
fn their_failures_are_classified() {
    let quota = json!({"error": {"code": 429, "message": "Quota", "details": [{"retryDelay": "37s"}]}});
    let wait = ErrorKind::RateLimit { retry_after: Some(Duration::from_secs(37)) };
    let failed =
        json!({"type": "response.failed", "response": {"error": {"code": "server_error", "message": "Oh"}}});
    let too_long = json!({"type": "error", "code": "context_length_exceeded", "message": "Long"});
    for (wire, reply, kind) in [
        (Wire::Gemini, Reply::raw([quota.to_string()]).with_status(429), wait),
        (Wire::Gemini, Reply::error(400, "API key not valid."), ErrorKind::Auth),
        (Wire::Gemini, events([json!({"promptFeedback": {"blockReason": "SAFETY"}})]), ErrorKind::Rejected),
        (Wire::Gemini, Reply::call("read", json!({})).and_break_off(), ErrorKind::BadReply),
        (Wire::Responses, Reply::call("read", json!({})).and_break_off(), ErrorKind::BadReply),
        (Wire::Responses, events([failed]), ErrorKind::Unavailable),
        (Wire::Responses, events([too_long]), ErrorKind::ContextOverflow),
    ] {
        assert_eq!(receive(wire, reply).unwrap_err().kind, kind);
    }
}

#[test]
fn each_provider_gets_its_own_thinking_control() {
    use ThinkingLevel::{High, Low, Minimal, Off, XHigh};
    let gemini = "/generationConfig/thinkingConfig";
    for (reference, level, place, expected) in [
        ("anthropic/claude-sonnet-4-6", XHigh, "/output_config/effort", json!("max")),
        ("anthropic/claude-opus-5", Minimal, "/output_config/effort", json!("low")),
        ("anthropic/claude-opus-5", Off, "/thinking", json!({"type": "disabled"})),
        (
            "anthropic/claude-haiku-4-5",
            XHigh,
            "/thinking",
            json!({"type": "enabled", "budget_tokens": 24_000}),
        ),
        ("openai/gpt-5.2", Off, "/reasoning_effort", json!("none")),
        ("openai/gpt-4o", High, "/reasoning_effort", Value::Null),
        ("gemini", XHigh, gemini, json!({"includeThoughts": true, "thinkingLevel": "high"})),
        ("google/gemini-2.5-flash", Off, gemini, json!({"includeThoughts": false, "thinkingBudget": 0})),
        ("openrouter", Low, "/reasoning/effort", json!("low")),
        ("deepseek", XHigh, "/reasoning_effort", json!("max")),
        ("qwen", Low, "/enable_thinking", json!(true)),
        ("kimi", Off, "/thinking/type", json!("disabled")),
        ("glm", High, "/thinking/type", json!("enabled")),
        ("llamacpp", Off, "/chat_template_kwargs/enable_thinking", json!(false)),
    ] {
        let server = ScriptedModel::play([Reply::text("Fine.")]);
        let preset = choose(Some(reference), &Default::default(), |_| Some("key".to_owned())).unwrap();
        let base_url = server.url() + if preset.provider == "google" { "" } else { "/v1" };
        let providers =
            serde_json::from_value(json!({&preset.provider: {"baseUrl": base_url, "apiKey": "key"}}));
        let mut model = choose(Some(reference), &providers.unwrap(), |_| None).unwrap();
        model.thinking = Some(level);
        ask(&model, &[Message::user("hi")]).unwrap();
        assert_eq!(server.request(0).body.pointer(place).unwrap_or(&Value::Null), &expected, "{reference}");
    }
}

#[test]
fn every_level_is_accepted_in_every_format() {
    for wire in Wire::ALL {
        let server = ScriptedModel::answer(|_| Reply::text("Fine.")).over(wire);
        let mut model = model_of(&server);
        for level in ThinkingLevel::ALL {
            model.thinking = Some(level);
            ask(&model, &[Message::user("hi")]).unwrap();
        }
        assert_ne!(server.request(0).body, server.request(4).body);
    }
}

#[test]
fn anthropic_is_told_where_to_cache() {
    let body = after(Wire::Anthropic, Reply::call("read", json!({})));
    for place in ["/tools/0", "/system/0", "/messages/0/content/0", "/messages/2/content/0"] {
        assert_eq!(body.pointer(place).unwrap()["cache_control"], json!({"type": "ephemeral"}), "{place}");
    }
}
