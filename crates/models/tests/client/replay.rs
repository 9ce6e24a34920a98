//! What a transcript becomes on its way to a provider.

use moltbot_models::{AssistantMessage, Block, MaxTokensField, Message, Model, StopReason, Thinking};
use moltbot_testkit::{ModelRequest, Reply, ScriptedModel, Wire, json};
use proptest::prelude::*;

use crate::{ask, call, delta, events, finish, model_of, seeded};

fn sent(wire: Wire, adjust: impl FnOnce(&mut Model), messages: &[Message]) -> ModelRequest {
    let server = ScriptedModel::play([Reply::text("Fine.")]).over(wire);
    let mut model = model_of(&server);
    adjust(&mut model);
    ask(&model, messages).unwrap();
    server.request(0)
}

fn said(content: Vec<Block>, stop_reason: StopReason) -> Message {
    Message::Assistant(AssistantMessage { content, stop_reason, ..AssistantMessage::default() })
}

fn calling(id: &str) -> Block {
    Block::ToolCall(call(id, json!({})))
}

fn result(id: &str, text: &str) -> Message {
    Message::tool_result(&call(id, json!({})), vec![Block::text(text)], false)
}

fn image() -> Block {
    Block::Image { data: "AAAA".to_owned(), mime_type: "image/png".to_owned() }
}

#[test]
fn calls_and_results_are_paired_up() {
    let messages = [
        Message::user("one"),
        result("stray", "lost"),
        said(vec![calling("a"), calling("b"), calling("c")], StopReason::ToolUse),
        result("c", ""),
        Message::user("two"),
        result("a", "first"),
        said(vec![calling("partial")], StopReason::Error),
        Message::user("three"),
    ];
    for wire in Wire::ALL {
        let request = sent(wire, |_| {}, &messages);
        let unknown = "The call was interrupted, and its outcome is unknown.";
        assert_eq!(request.tool_results(), ["first", unknown, "(no output)"]);
        assert_eq!(
            request.user_texts().join(" ").split_whitespace().collect::<Vec<_>>(),
            ["one", "two", "three"]
        );
    }
}

#[test]
fn reasoning_goes_back_to_its_own_model_only() {
    for wire in Wire::ALL {
        let first = Reply::thinking("A private thought.").and_call("read", json!({}));
        let server = ScriptedModel::play([first, Reply::text("Same."), Reply::text("Other.")]).over(wire);
        let mut model = model_of(&server);
        let reply = ask(&model, &[Message::user("hi")]).unwrap();
        let stored = serde_json::to_string(&Message::Assistant(reply)).unwrap();
        let messages =
            [Message::user("hi"), serde_json::from_str(&stored).unwrap(), result("call_1_1", "ok")];
        ask(&model, &messages).unwrap();
        model.provider = "other".to_owned();
        ask(&model, &messages).unwrap();

        let same = server.request(1).body;
        let reasoning = match wire {
            Wire::OpenAi => &same["messages"][2]["reasoning_content"],
            Wire::Anthropic => &same["messages"][1]["content"][0]["thinking"],
            Wire::Responses => &same["input"][1]["summary"][0]["text"],
            Wire::Gemini => &same["contents"][1]["parts"][0]["text"],
        };
        assert_eq!(reasoning, "A private thought.");
        assert!(!server.request(2).body.to_string().contains("private"));
    }
}

#[test]
fn openrouter_gets_its_reasoning_details_back_whole() {
    let detail = |text: Option<&str>, signature: Option<&str>| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    let sealed = json!({"type": "reasoning.encrypted", "index": 1, "data": "xyz"});
    let server = ScriptedModel::play([
        events([
            delta(json!({"reasoning": "Let ", "reasoning_details": [detail(Some("Let "), None)]})),
            delta(json!({"reasoning": "me.", "reasoning_details": [detail(Some("me."), Some(""))]})),
            delta(json!({"content": "Hi", "reasoning_details": [detail(None, Some("sig")), sealed]})),
            finish("stop"),
        ]),
        Reply::text("Fine."),
    ]);
    let model = model_of(&server);
    let reply = Message::Assistant(ask(&model, &[Message::user("hi")]).unwrap());
    ask(&model, &[Message::user("hi"), reply, Message::user("more")]).unwrap();
    let details = json!([detail(Some("Let me."), Some("sig")), sealed]);
    assert_eq!(
        server.request(1).messages()[2],
        json!({"role": "assistant", "content": "Hi", "reasoning_details": details})
    );
}

#[test]
fn images_reach_the_models_that_can_see() {
    let messages = [
        Message::user("look"),
        said(vec![calling("a")], StopReason::ToolUse),
        Message::tool_result(&call("a", json!({})), vec![image()], false),
    ];
    assert_eq!(
        sent(Wire::OpenAi, |_| {}, &messages).messages()[4]["content"],
        json!([{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}])
    );
    assert_eq!(
        sent(Wire::Anthropic, |_| {}, &messages).messages()[2]["content"][0]["content"],
        json!([{"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}])
    );
    for wire in Wire::ALL {
        let blind = sent(wire, |model| model.reads_images = false, &messages);
        assert_eq!(blind.tool_results(), ["(An image was left out, because this model cannot see images.)"]);
    }
}

#[test]
fn compat_shapes_the_request() {
    let hi = [Message::user("hi")];
    let usual = sent(Wire::OpenAi, |_| {}, &hi).body;
    assert_eq!(
        (&usual["max_tokens"], &usual["stream_options"]),
        (&json!(8192), &json!({"include_usage": true}))
    );

    let adjust = |model: &mut Model| {
        model.compat.max_tokens_field = Some(MaxTokensField::MaxCompletionTokens);
        model.compat.supports_developer_role = Some(true);
        model.compat.supports_store = Some(true);
        model.compat.supports_usage_in_streaming = Some(false);
        model.compat.supports_tools = Some(false);
    };
    let messages = json!([{"role": "developer", "content": "Be brief."}, {"role": "user", "content": "hi"}]);
    assert_eq!(
        sent(Wire::OpenAi, adjust, &hi).body,
        json!({"model": "model", "stream": true, "messages": messages, "max_completion_tokens": 8192, "store": false})
    );
}

#[test]
fn the_key_goes_in_the_formats_header() {
    let hi = [Message::user("hi")];
    let bearer = format!("Bearer {}", ScriptedModel::KEY);
    assert_eq!(sent(Wire::OpenAi, |_| {}, &hi).header("authorization"), Some(&*bearer));
    assert_eq!(sent(Wire::Anthropic, |_| {}, &hi).header("x-api-key"), Some(ScriptedModel::KEY));
    let request = sent(Wire::Anthropic, |model| model.auth_header = true, &hi);
    assert_eq!((request.header("authorization"), request.header("x-api-key")), (Some(&*bearer), None));
}

fn any_message() -> impl Strategy<Value = Message> {
    let id = || prop::sample::select(vec!["a", "b", "", "call_1", "call_2", "functions.read:0", LONG_ID]);
    let text = || prop::sample::select(vec!["", " \n", "words"]);
    let block = prop_oneof![
        text().prop_map(Block::text),
        id().prop_map(calling),
        Just(Block::Thinking(Thinking::default())),
        Just(image()),
    ];
    let stop = prop::sample::select(vec![StopReason::Stop, StopReason::Aborted, StopReason::Injected]);
    prop_oneof![
        text().prop_map(Message::user),
        (prop::collection::vec(block, 0..4), stop).prop_map(|(content, stop)| said(content, stop)),
        (id(), text()).prop_map(|(id, text)| result(id, text)),
    ]
}

const LONG_ID: &str = "call_0123456789012345678901234567890123456789";

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn any_transcript_makes_a_request_that_is_accepted(messages in prop::collection::vec(any_message(), 0..12)) {
        for wire in Wire::ALL {
            sent(wire, |_| {}, &messages);
        }
    }
}
