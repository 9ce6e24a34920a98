//! Anthropic's Messages.

mod request;

use std::collections::HashMap;

use serde_json::Value;

use crate::client::{Format, Outgoing};
use crate::draft::{Draft, PartialCall, Piece, text};
use crate::failure::Failure;
use crate::history::Turn;
use crate::{ErrorKind, Model, Request, StopReason, Thinking, Usage};

#[derive(Default)]
pub(crate) struct Messages {
    /// From a block's index to its place in the draft. llama.cpp opens a block before it closes the last.
    places: HashMap<Option<u64>, usize>,
}

impl Format for Messages {
    fn request(model: &Model, request: Request<'_>, turns: &[Turn<'_>]) -> Outgoing {
        request::build(model, request, turns)
    }

    fn read(&mut self, event: &Value, draft: &mut Draft<'_>) -> Result<(), Failure> {
        let index = event["index"].as_u64();
        match text(&event["type"]) {
            "message_start" => update_usage(&mut draft.usage, &event["message"]["usage"]),
            "content_block_start" => {
                if let Some(place) = open_block(&event["content_block"], draft) {
                    self.places.insert(index, place);
                }
            }
            "content_block_delta" => extend_block(&event["delta"], self.places.get(&index).copied(), draft),
            "message_delta" => {
                update_usage(&mut draft.usage, &event["usage"]);
                draft.stop = match text(&event["delta"]["stop_reason"]) {
                    "" => draft.stop,
                    "max_tokens" | "model_context_window_exceeded" => Some(StopReason::Length),
                    reason @ "refusal" => {
                        return Err(Failure::Stopped(ErrorKind::Rejected, reason.to_owned()));
                    }
                    _ => Some(StopReason::Stop),
                };
            }
            _ => {}
        }
        Ok(())
    }
}

fn open_block(block: &Value, draft: &mut Draft<'_>) -> Option<usize> {
    let signature = |field: &str| block[field].as_str().map(str::to_owned);
    let piece = match text(&block["type"]) {
        "thinking" => Piece::Thinking(Thinking { signature: signature("signature"), ..Thinking::default() }),
        "redacted_thinking" => {
            Piece::Thinking(Thinking { signature: signature("data"), redacted: true, ..Thinking::default() })
        }
        "tool_use" => Piece::Call(PartialCall {
            id: text(&block["id"]).to_owned(),
            name: text(&block["name"]).to_owned(),
            // Some proxies put the whole input here. Anthropic puts `{}`, and streams the real one after it.
            arguments: match block["input"].as_object() {
                Some(input) if !input.is_empty() => block["input"].to_string(),
                _ => String::new(),
            },
            signature: None,
        }),
        _ => {
            draft.add_text(text(&block["text"]));
            return None;
        }
    };
    let place = draft.open(piece);
    draft.add_thinking(place, text(&block["thinking"]));
    Some(place)
}

fn extend_block(delta: &Value, place: Option<usize>, draft: &mut Draft<'_>) {
    match (text(&delta["type"]), place) {
        ("text_delta", _) => draft.add_text(text(&delta["text"])),
        ("thinking_delta", Some(place)) => draft.add_thinking(place, text(&delta["thinking"])),
        ("signature_delta", Some(place)) => {
            if let Some(thinking) = draft.thinking(place) {
                thinking.signature.get_or_insert_default().push_str(text(&delta["signature"]));
            }
        }
        ("input_json_delta", Some(place)) => {
            if let Some(call) = draft.call(place) {
                call.arguments.push_str(text(&delta["partial_json"]));
            }
        }
        _ => {}
    }
}

/// The counts are running totals, and an event carries only some of them.
fn update_usage(usage: &mut Usage, reported: &Value) {
    for (count, name) in [
        (&mut usage.input, "input_tokens"),
        (&mut usage.output, "output_tokens"),
        (&mut usage.cache_read, "cache_read_input_tokens"),
        (&mut usage.cache_write, "cache_creation_input_tokens"),
    ] {
        *count = reported[name].as_u64().unwrap_or(*count);
    }
}
