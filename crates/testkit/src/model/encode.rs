//! Turns a reply into the bytes of either format. Every reply reports 100 tokens in and 5 out.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::reply::Step;
use super::{Gate, Wire};

pub(super) enum Piece {
    Bytes(Vec<u8>),
    Stall(Gate),
}

/// `number` counts the requests, and goes into the ids of calls.
pub(super) fn pieces(steps: Vec<Step>, wire: Wire, number: usize) -> Vec<Piece> {
    let is_stream = !steps.iter().any(|step| matches!(step, Step::Raw(_) | Step::Error(_)));
    let mut encoder = Encoder { wire, number, pieces: Vec::new(), blocks: 0, calls: 0, in_text: false };
    if is_stream {
        encoder.start();
    }
    for step in steps {
        match step {
            Step::Text(text) => encoder.text(&text),
            Step::Thinking(text) => encoder.thinking(&text),
            Step::Call { name, arguments } => encoder.call(&name, &arguments),
            Step::Stall(gate) => encoder.pieces.push(Piece::Stall(gate)),
            Step::Raw(bytes) => encoder.pieces.push(Piece::Bytes(bytes)),
            Step::Error(message) => encoder.error(&message),
            Step::BreakOff => return encoder.pieces,
        }
    }
    if is_stream {
        encoder.finish();
    }
    encoder.pieces
}

/// Like a real signature, it fits one text only.
pub(super) fn signature(thinking: &str) -> String {
    let mut hasher = DefaultHasher::new();
    thinking.hash(&mut hasher);
    format!("signed-{:x}", hasher.finish())
}

struct Encoder {
    wire: Wire,
    number: usize,
    pieces: Vec<Piece>,
    blocks: usize,
    calls: usize,
    /// A text block stays open, so that a stall can fall in the middle of one.
    in_text: bool,
}

impl Encoder {
    fn start(&mut self) {
        match self.wire {
            Wire::OpenAi => self.choice(json!({"role": "assistant", "content": ""}), None),
            Wire::Anthropic => self.event(json!({
                "type": "message_start",
                "message": {"role": "assistant", "content": [], "usage": {"input_tokens": 100, "output_tokens": 1}},
            })),
        }
    }

    fn text(&mut self, text: &str) {
        if self.wire == Wire::Anthropic && !self.in_text {
            self.open_block(json!({"type": "text", "text": ""}));
            self.in_text = true;
        }
        for word in text.split_inclusive(' ') {
            self.delta(json!({"content": word}), json!({"type": "text_delta", "text": word}));
        }
    }

    fn thinking(&mut self, text: &str) {
        if self.wire == Wire::Anthropic {
            self.open_block(json!({"type": "thinking", "thinking": ""}));
        }
        for word in text.split_inclusive(' ') {
            let openai = json!({"content": "", "reasoning_content": word});
            self.delta(openai, json!({"type": "thinking_delta", "thinking": word}));
        }
        self.delta(json!({}), json!({"type": "signature_delta", "signature": signature(text)}));
    }

    fn call(&mut self, name: &str, arguments: &str) {
        let index = self.calls;
        self.calls += 1;
        let id = format!("call_{}_{}", self.number, self.calls);
        match self.wire {
            Wire::OpenAi => {
                let call = json!({"index": index, "id": id, "type": "function", "function": {"name": name}});
                self.choice(json!({"tool_calls": [call]}), None);
            }
            Wire::Anthropic => {
                self.open_block(json!({"type": "tool_use", "id": id, "name": name, "input": {}}))
            }
        }
        let (first, second) = arguments.split_at(arguments.floor_char_boundary(arguments.len() / 2));
        for half in [first, second] {
            let openai = json!({"tool_calls": [{"index": index, "function": {"arguments": half}}]});
            self.delta(openai, json!({"type": "input_json_delta", "partial_json": half}));
        }
    }

    fn finish(&mut self) {
        match self.wire {
            Wire::OpenAi => {
                self.choice(json!({}), Some(if self.calls > 0 { "tool_calls" } else { "stop" }));
                self.event(json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 5}}));
                self.write("data: [DONE]\n\n".to_owned());
            }
            Wire::Anthropic => {
                self.close_block();
                let delta = json!({"stop_reason": if self.calls > 0 { "tool_use" } else { "end_turn" }});
                self.event(json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 5}}));
                self.event(json!({"type": "message_stop"}));
            }
        }
    }

    fn error(&mut self, message: &str) {
        let mut body = json!({"error": {"type": "invalid_request_error", "message": message}});
        if self.wire == Wire::Anthropic {
            body["type"] = json!("error");
        }
        self.write(body.to_string());
    }

    fn delta(&mut self, openai: Value, anthropic: Value) {
        match self.wire {
            Wire::OpenAi => self.choice(openai, None),
            Wire::Anthropic => {
                self.event(
                    json!({"type": "content_block_delta", "index": self.blocks - 1, "delta": anthropic}),
                );
            }
        }
    }

    fn choice(&mut self, delta: Value, finish_reason: Option<&str>) {
        self.event(json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}));
    }

    fn open_block(&mut self, block: Value) {
        self.close_block();
        self.event(json!({"type": "content_block_start", "index": self.blocks, "content_block": block}));
        self.blocks += 1;
    }

    fn close_block(&mut self) {
        self.in_text = false;
        if let Some(index) = self.blocks.checked_sub(1) {
            self.event(json!({"type": "content_block_stop", "index": index}));
        }
    }

    fn event(&mut self, data: Value) {
        let name = data["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
        self.write(format!("{name}data: {data}\n\n"));
    }

    fn write(&mut self, text: String) {
        self.pieces.push(Piece::Bytes(text.into_bytes()));
    }
}
