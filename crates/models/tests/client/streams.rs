//! Odd streams give the same message as tidy ones.

use moltbot_models::{Block, ErrorKind, Message, Prices, StopReason, Thinking};
use moltbot_testkit::{Reply, ScriptedModel, Value, Wire, json};
use proptest::prelude::*;

use crate::{ask, call, delta, events, finish, model_of, receive, seeded};

#[test]
fn thinking_text_and_calls_are_assembled() {
    for wire in Wire::BOTH {
        let reply = Reply::thinking("Let me see.")
            .and_text("我看看 两个文件")
            .and_call("read", json!({"path": "甲"}));
        let message = receive(wire, reply.and_call_written("read", "").and_text("Wait.")).unwrap();
        assert!(matches!(&message.content[0], Block::Thinking(block) if block.thinking == "Let me see."));
        assert_eq!(
            message.content[1..],
            [
                Block::text("我看看 两个文件"),
                Block::ToolCall(call("call_1_1", json!({"path": "甲"}))),
                Block::ToolCall(call("call_1_2", json!({}))),
                Block::text("Wait."),
            ]
        );
        assert_eq!((message.stop_reason, message.usage.total_tokens), (StopReason::ToolUse, 105));
    }
}

fn fragment(index: Option<u64>, id: Option<&str>, name: Option<&str>, arguments: impl Into<Value>) -> Value {
    let function = json!({"name": name, "arguments": arguments.into()});
    delta(json!({"tool_calls": [{"index": index, "id": id, "function": function}]}))
}

#[test]
fn calls_are_told_apart_however_they_are_labelled() {
    let server = |fragments: Vec<Value>| events(fragments.into_iter().chain([finish("stop")]));
    let check = |fragments: Vec<Value>| {
        let message = receive(Wire::OpenAi, server(fragments.clone())).unwrap();
        let calls: Vec<_> = message.tool_calls().collect();
        let seen: Vec<_> = calls.iter().map(|call| json!([call.name, call.arguments])).collect();
        assert_eq!(seen, [json!(["read", {"a": {"b": 1}}]), json!(["read", {"c": 2}])], "{fragments:#?}");
        assert!(!calls[0].id.is_empty() && !calls[1].id.is_empty() && calls[0].id != calls[1].id);
        assert_eq!(message.stop_reason, StopReason::ToolUse);
    };
    let pieces = [vec!["", r#"{"a":"#, r#"{"b":1}"#, "}"], vec!["", r#"{"c""#, ":2}"]];
    for indexes in [[Some(0), Some(1)], [Some(1), Some(2)], [Some(0), Some(0)], [None, None]] {
        for ids in [[Some("x"), Some("y")], [Some("x"), Some("x")], [Some(""), Some("")], [None, None]] {
            for labels_repeat in [false, true] {
                let fragments = (0..2).flat_map(|n| {
                    pieces[n].iter().map(move |piece| match labels_repeat || piece.is_empty() {
                        true => fragment(indexes[n], ids[n], Some("read"), *piece),
                        false => fragment(indexes[n], None, None, *piece),
                    })
                });
                check(fragments.collect());
            }
        }
    }
    check(vec![
        fragment(Some(0), Some("x"), Some("read"), r#"{"a":"#),
        fragment(Some(1), Some("y"), Some("read"), json!({"c": 2})),
        fragment(Some(0), None, None, r#"{"b":1}}"#),
    ]);
}

#[test]
fn an_id_from_an_earlier_reply_is_replaced() {
    let same = || events([fragment(Some(0), Some("call_0"), Some("read"), "{}"), finish("tool_calls")]);
    let server = ScriptedModel::play([same(), same()]);
    let first = ask(&model_of(&server), &[Message::user("hi")]).unwrap();
    let second = ask(&model_of(&server), &[Message::user("hi"), Message::Assistant(first)]).unwrap();
    assert_eq!(second.content, [Block::ToolCall(call("call_2", json!({})))]);
}

#[test]
fn a_tool_turn_without_a_call_is_plain_text() {
    let nameless = fragment(Some(0), Some(""), Some(""), "");
    let reply = events([delta(json!({"content": "Done."})), nameless, finish("tool_calls")]);
    let message = receive(Wire::OpenAi, reply).unwrap();
    assert_eq!((message.content, message.stop_reason), (vec![Block::text("Done.")], StopReason::Stop));
}

#[test]
fn a_partial_call_is_never_returned() {
    for wire in Wire::BOTH {
        let error =
            receive(wire, Reply::text("So").and_call_written("read", r#"{"path":"a"#).and_break_off());
        assert_eq!(error.unwrap_err().message, "scripted/model broke off its reply: the stream ended early");
    }
    let partial = fragment(Some(0), Some("x"), Some("read"), r#"{"path":"a"#);
    let done_too_soon = Reply::raw([format!("data: {partial}\n\ndata: [DONE]\n\n")]);
    assert_eq!(receive(Wire::OpenAi, done_too_soon).unwrap_err().kind, ErrorKind::BadReply);
}

#[test]
fn a_call_cut_by_the_output_limit_is_marked_for_repair() {
    for written in ["", r#"{"path":"a"#] {
        let whole = fragment(Some(0), Some("x"), Some("read"), "{}");
        let cut = fragment(Some(1), Some("y"), Some("read"), written);
        let message = receive(Wire::OpenAi, events([whole, cut, finish("length")])).unwrap();
        let errors: Vec<_> = message.tool_calls().map(|call| call.arguments_error.as_deref()).collect();
        assert!(matches!(errors[..], [None, Some(error)] if error.contains("output limit")), "{errors:?}");
    }
}

#[test]
fn half_of_an_emoji_becomes_a_replacement_character() {
    let event = r#"data: {"choices":[{"delta":{"content":"\ud83d \\ud83d \ud83d\ud83d\ude00\ude00好"}}]}"#;
    let message = receive(Wire::OpenAi, Reply::raw([event, "\n\ndata: [DONE]\n\n"])).unwrap();
    assert_eq!(message.text(), "\u{fffd} \\ud83d \u{fffd}😀\u{fffd}好");
}

#[test]
fn only_a_leading_think_block_is_reasoning_wherever_the_text_is_cut() {
    for (sent, thinking, text) in [
        ("\n<think>\n想 a<b </thin</think>\n\n好 <think>x</think>", "想 a<b </thin", "好 <think>x</think>"),
        ("<think>\n\n</think>\n\nHi", "", "Hi"),
        (" <thing>", "", " <thing>"),
        ("<thin", "", "<thin"),
        ("Use <think>x</think>", "", "Use <think>x</think>"),
    ] {
        let chars: Vec<_> = sent.chars().collect();
        for size in [1, 2, 5, 100] {
            let deltas = chars.chunks(size).map(|piece| delta(json!({"content": String::from_iter(piece)})));
            let message = receive(Wire::OpenAi, events(deltas.chain([finish("stop")]))).unwrap();
            let thought = match &message.content[0] {
                Block::Thinking(block) => block.thinking.as_str(),
                _ => "",
            };
            assert_eq!((thought, message.text().as_str()), (thinking, text), "in pieces of {size}");
        }
    }
}

#[test]
fn arguments_that_are_not_an_object_are_marked_for_repair() {
    for wire in Wire::BOTH {
        for written in ["{path: 'a'}", "[1]"] {
            let message = receive(wire, Reply::empty().and_call_written("read", written)).unwrap();
            let call = message.tool_calls().next().unwrap();
            assert_eq!(call.arguments, json!({}));
            assert!(call.arguments_error.as_ref().unwrap().contains("JSON"));
        }
    }
}

#[test]
fn overlapping_blocks_are_tracked_by_index() {
    let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let input = |index, text| {
        let delta = json!({"type": "input_json_delta", "partial_json": text});
        json!({"type": "content_block_delta", "index": index, "delta": delta})
    };
    let reply = events([
        start(0, json!({"type": "redacted_thinking", "data": "sealed"})),
        start(1, json!({"type": "tool_use", "id": "x", "name": "read"})),
        start(2, json!({"type": "tool_use", "id": "y", "name": "read"})),
        json!({"type": "ping"}),
        input(2, r#"{"n":2}"#),
        input(1, r#"{"n":1}"#),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
    ]);
    assert_eq!(
        receive(Wire::Anthropic, reply).unwrap().content,
        [
            Block::Thinking(Thinking {
                thinking: String::new(),
                signature: Some("sealed".into()),
                redacted: true
            }),
            Block::ToolCall(call("x", json!({"n": 1}))),
            Block::ToolCall(call("y", json!({"n": 2}))),
        ]
    );
}

#[test]
fn cached_tokens_are_counted_and_priced_apart() {
    let usage = json!({"prompt_tokens": 3_000_000, "completion_tokens": 500_000, "prompt_cache_hit_tokens": 2_000_000});
    let reply =
        events([delta(json!({"content": "Hi"})), finish("stop"), json!({"choices": [], "usage": usage})]);
    let server = ScriptedModel::play([reply]);
    let mut model = model_of(&server);
    model.cost = Some(Prices { input: 2.0, output: 8.0, cache_read: 0.25, cache_write: 0.0 });
    let usage = ask(&model, &[Message::user("hi")]).unwrap().usage;
    assert_eq!((usage.input, usage.cache_read, usage.total_tokens), (1_000_000, 2_000_000, 3_500_000));
    assert_eq!(usage.cost.total, 6.5);
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn reads_may_end_anywhere(
        words in prop::collection::vec("[a-z北京🦀\"\\\\ \n]{0,4}[好🎉]", 1..6),
        read_size in 1..40_usize,
        line_end in prop::sample::select(vec!["\n", "\r\n"]),
        wire in prop::sample::select(Wire::BOTH.to_vec()),
    ) {
        let piece = |word| match wire {
            Wire::OpenAi => delta(json!({"content": word})),
            _ => json!({"type": "content_block_delta", "delta": {"type": "text_delta", "text": word}}),
        };
        let end = match wire {
            Wire::OpenAi => finish("stop"),
            _ => json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}}),
        };
        let body: String = words.iter().map(piece).chain([end]).map(|event| format!(": wait\n\ndata:{event}\n\n")).collect();
        let message = receive(wire, Reply::raw(body.replace('\n', line_end).as_bytes().chunks(read_size))).unwrap();
        prop_assert_eq!(message.text(), words.concat());
    }
}
