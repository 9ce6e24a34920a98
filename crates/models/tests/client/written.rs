//! Calls that come as text. `ask` checks each time that what was streamed is the message's text.

use moltbot_models::AssistantMessage;
use moltbot_testkit::{Reply, Wire, json};
use proptest::prelude::*;

use crate::{delta, events, finish, receive, seeded};

const CALL: &str = r#"{"name": "read", "arguments": {"path": "甲.txt"}}"#;

fn forms() -> Vec<String> {
    vec![
        CALL.to_owned(),
        format!("\n```json\n{CALL}\n```\n"),
        format!("<tool_call>\n{CALL}\n</tool_call>"),
        format!("<think>Read it.</think>\n<tool_call>{CALL}"),
        format!("[TOOL_CALLS][{CALL}]"),
        r#"<|python_tag|>{"name": "read", "parameters": {"path": "甲.txt"}}"#.to_owned(),
        r#"{"type": "function", "function": {"name": "read", "arguments": "{\"path\": \"甲.txt\"}"}}"#
            .to_owned(),
        r#"<function=read>{"path": "甲.txt"}</function>"#.to_owned(),
        "<tool_call>\n<function=read>\n<parameter=path>\n甲.txt\n</parameter>\n</function>\n</tool_call>"
            .to_owned(),
    ]
}

fn in_pieces(text: &str, size: usize) -> AssistantMessage {
    let chars: Vec<_> = text.chars().collect();
    let pieces = chars.chunks(size).map(|piece| delta(json!({"content": String::from_iter(piece)})));
    receive(Wire::OpenAi, events(pieces.chain([finish("stop")]))).unwrap()
}

#[test]
fn anything_more_or_less_than_a_call_stays_text() {
    let in_prose = forms().into_iter().flat_map(|call| [format!("Write {call}"), format!("{call} is how.")]);
    let others = [
        r#"{"name": "launch", "arguments": {}}"#,
        r#"{"name": "read"}"#,
        r#"{"name": "read", "description": "Reads.", "parameters": {"type": "object"}}"#,
        r#"{"name": "read", "arguments": {"path": "#,
        "[]",
        "```",
    ];
    for text in in_prose.chain(others.map(str::to_owned)) {
        let message = in_pieces(&text, 3);
        assert!(message.tool_calls().next().is_none() && text.ends_with(&message.text()), "{text}");
    }
}

#[test]
fn beside_a_real_call_it_stays_text() {
    let message = receive(Wire::OpenAi, Reply::text(CALL).and_call("read", json!({}))).unwrap();
    assert_eq!((message.text().as_str(), message.tool_calls().count()), (CALL, 1));
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn a_whole_reply_is_a_call_however_it_is_split(size in 1..20_usize) {
        for form in forms() {
            let message = in_pieces(&form, size);
            let calls: Vec<_> = message.tool_calls().map(|call| json!([call.name, call.arguments])).collect();
            prop_assert_eq!(calls, [json!(["read", {"path": "甲.txt"}])], "{}", form);
            prop_assert_eq!(message.text(), "");
        }
    }
}
