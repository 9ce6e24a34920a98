//! The stored form of messages.

use moltbot_models::{Message, StopReason};
use moltbot_testkit::json;

#[test]
fn messages_are_written_as_they_were_read() {
    let cost = json!({"input": 0.5, "output": 0.25, "cacheRead": 0.0, "cacheWrite": 0.0, "total": 0.75});
    let stored = json!([
        {"role": "user", "content": [{"type": "image", "data": "AAAA", "mimeType": "image/png"}], "timestamp": 1},
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm.", "thinkingSignature": "sig"},
                {"type": "toolCall", "id": "a", "name": "read", "arguments": {"path": "x"}},
            ],
            "api": "openai-responses", "provider": "p", "model": "m",
            "usage": {"input": 1, "output": 2, "cacheRead": 3, "cacheWrite": 4, "totalTokens": 10, "cost": cost},
            "stopReason": "toolUse", "timestamp": 2,
        },
        {
            "role": "toolResult", "toolCallId": "a", "toolName": "read", "content": [{"type": "text", "text": "hi"}],
            "details": {"lines": 1}, "isError": false, "timestamp": 3,
        },
    ]);
    let messages: Vec<Message> = serde_json::from_value(stored.clone()).unwrap();
    assert_eq!(serde_json::to_value(messages).unwrap(), stored);
}

#[test]
fn plain_text_missing_fields_and_unknown_ones_are_accepted() {
    let user: Message =
        serde_json::from_value(json!({"role": "user", "content": "hi", "extra": {}})).unwrap();
    assert_eq!(user.text(), "hi");
    let note = serde_json::from_value(json!({"role": "assistant", "content": [], "stopReason": "injected"}));
    assert!(matches!(note.unwrap(), Message::Assistant(note) if note.stop_reason == StopReason::Injected));
}
