//! Turns a reply into the bytes of the format that was asked in. Every reply reports 100 tokens in and 5 out.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::reply::Step;
use super::{Gate, ModelRequest, Wire, gemini, responses};

pub(super) enum Piece {
    Bytes(Vec<u8>),
    Stall(Gate),
}

/// The events that a format has for each step of a reply.
pub(super) trait Stream {
    fn start(&mut self) -> Vec<Value> {
        Vec::new()
    }
    fn text(&mut self, text: &str) -> Vec<Value>;
    fn thinking(&mut self, text: &str) -> Vec<Value>;
    fn call(&mut self, name: &str, arguments: &str) -> Vec<Value>;
    fn finish(&mut self) -> Vec<Value>;
}

/// `number` counts the requests, and goes into the ids of calls.
pub(super) fn pieces(steps: Vec<Step>, request: &ModelRequest, number: usize) -> Vec<Piece> {
    let mut stream: Box<dyn Stream> = match request.wire {
        Wire::OpenAi => Box::new(Completions { number, calls: 0 }),
        Wire::Anthropic => Box::new(Messages { number, ..Messages::default() }),
        Wire::Responses => Box::new(responses::Encoder::new(request, number)),
        Wire::Gemini => Box::new(gemini::Encoder::default()),
    };
    let is_stream = !steps.iter().any(|step| matches!(step, Step::Raw(_) | Step::Error(_)));
    let mut pieces = if is_stream { framed(stream.start()) } else { Vec::new() };
    for step in steps {
        pieces.extend(match step {
            Step::Text(text) => framed(stream.text(&text)),
            Step::Thinking(text) => framed(stream.thinking(&text)),
            Step::Call { name, arguments } => framed(stream.call(&name, &arguments)),
            Step::Stall(gate) => vec![Piece::Stall(gate)],
            Step::Raw(bytes) => vec![Piece::Bytes(bytes)],
            Step::Error(message) => vec![Piece::Bytes(error(request.wire, &message).to_string().into())],
            Step::BreakOff => return pieces,
        });
    }
    if is_stream {
        pieces.extend(framed(stream.finish()));
        pieces.extend((request.wire == Wire::OpenAi).then(|| Piece::Bytes("data: [DONE]\n\n".into())));
    }
    pieces
}

/// Like a real signature, it fits one text only.
pub(super) fn signature(thinking: &str) -> String {
    let mut hasher = DefaultHasher::new();
    thinking.hash(&mut hasher);
    format!("signed-{:x}", hasher.finish())
}

fn framed(events: Vec<Value>) -> Vec<Piece> {
    let frame = |data: Value| {
        let name = data["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
        Piece::Bytes(format!("{name}data: {data}\n\n").into())
    };
    events.into_iter().map(frame).collect()
}

fn error(wire: Wire, message: &str) -> Value {
    let error = json!({"type": "invalid_request_error", "message": message});
    match wire {
        Wire::OpenAi | Wire::Responses => json!({"error": error}),
        Wire::Anthropic => json!({"type": "error", "error": error}),
        Wire::Gemini => json!({"error": {"status": "INVALID_ARGUMENT", "message": message}}),
    }
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

struct Completions {
    number: usize,
    calls: usize,
}

impl Stream for Completions {
    fn start(&mut self) -> Vec<Value> {
        vec![choice(json!({"role": "assistant", "content": ""}))]
    }

    fn text(&mut self, text: &str) -> Vec<Value> {
        text.split_inclusive(' ').map(|word| choice(json!({"content": word}))).collect()
    }

    fn thinking(&mut self, text: &str) -> Vec<Value> {
        text.split_inclusive(' ')
            .map(|word| choice(json!({"content": "", "reasoning_content": word})))
            .collect()
    }

    fn call(&mut self, name: &str, arguments: &str) -> Vec<Value> {
        let index = self.calls;
        self.calls += 1;
        let id = format!("call_{}_{}", self.number, self.calls);
        let head = json!({"index": index, "id": id, "type": "function", "function": {"name": name}});
        let rest = halves(arguments).map(|half| json!({"index": index, "function": {"arguments": half}}));
        [head].into_iter().chain(rest).map(|call| choice(json!({"tool_calls": [call]}))).collect()
    }

    fn finish(&mut self) -> Vec<Value> {
        let mut last = choice(json!({}));
        last["choices"][0]["finish_reason"] = if self.calls > 0 { "tool_calls" } else { "stop" }.into();
        vec![last, json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 5}})]
    }
}

fn choice(delta: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]})
}

#[derive(Default)]
struct Messages {
    number: usize,
    blocks: usize,
    calls: usize,
    /// A text block stays open, so that a stall can fall in the middle of one.
    in_text: bool,
}

impl Stream for Messages {
    fn start(&mut self) -> Vec<Value> {
        let message =
            json!({"role": "assistant", "content": [], "usage": {"input_tokens": 100, "output_tokens": 1}});
        vec![json!({"type": "message_start", "message": message})]
    }

    fn text(&mut self, text: &str) -> Vec<Value> {
        let mut events =
            if self.in_text { Vec::new() } else { self.open(json!({"type": "text", "text": ""})) };
        self.in_text = true;
        events.extend(text.split_inclusive(' ').map(|word| self.delta("text_delta", "text", word)));
        events
    }

    fn thinking(&mut self, text: &str) -> Vec<Value> {
        let mut events = self.open(json!({"type": "thinking", "thinking": ""}));
        events.extend(text.split_inclusive(' ').map(|word| self.delta("thinking_delta", "thinking", word)));
        events.push(self.delta("signature_delta", "signature", &signature(text)));
        events
    }

    fn call(&mut self, name: &str, arguments: &str) -> Vec<Value> {
        self.calls += 1;
        let id = format!("call_{}_{}", self.number, self.calls);
        let mut events = self.open(json!({"type": "tool_use", "id": id, "name": name, "input": {}}));
        events.extend(halves(arguments).map(|half| self.delta("input_json_delta", "partial_json", half)));
        events
    }

    fn finish(&mut self) -> Vec<Value> {
        let delta = json!({"stop_reason": if self.calls > 0 { "tool_use" } else { "end_turn" }});
        let ending = json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 5}});
        self.close().into_iter().chain([ending, json!({"type": "message_stop"})]).collect()
    }
}

impl Messages {
    fn open(&mut self, block: Value) -> Vec<Value> {
        let start = json!({"type": "content_block_start", "index": self.blocks, "content_block": block});
        let events = self.close().into_iter().chain([start]).collect();
        self.blocks += 1;
        events
    }

    fn close(&mut self) -> Option<Value> {
        self.in_text = false;
        self.blocks.checked_sub(1).map(|index| json!({"type": "content_block_stop", "index": index}))
    }

    fn delta(&self, kind: &str, field: &str, piece: &str) -> Value {
        json!({"type": "content_block_delta", "index": self.blocks - 1, "delta": {"type": kind, field: piece}})
    }
}
