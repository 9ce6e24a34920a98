//! Google's Gemini API.

mod request;

use serde_json::Value;

use crate::client::{Format, Outgoing};
use crate::draft::{Draft, PartialCall, Piece, list, text};
use crate::failure::Failure;
use crate::history::Turn;
use crate::{ErrorKind, Model, Request, StopReason, Thinking, Usage};

#[derive(Default)]
pub(crate) struct Gemini {
    /// The place of the thought that is arriving.
    thought: Option<usize>,
    /// The signature of the answer's text, which is stored after it as reasoning that was withheld.
    text_signature: Option<String>,
}

impl Format for Gemini {
    fn request(model: &Model, request: Request<'_>, turns: &[Turn<'_>]) -> Outgoing {
        request::build(model, request, turns)
    }

    fn read(&mut self, event: &Value, draft: &mut Draft<'_>) -> Result<(), Failure> {
        if event["usageMetadata"]["promptTokenCount"].is_u64() {
            draft.usage = usage(&event["usageMetadata"]);
        }
        if let Some(reason) = event["promptFeedback"]["blockReason"].as_str() {
            return Err(Failure::Stopped(ErrorKind::Rejected, reason.to_owned()));
        }
        let candidate = &event["candidates"][0];
        for part in list(&candidate["content"]["parts"]) {
            self.read_part(part, draft);
        }
        draft.stop = Some(match text(&candidate["finishReason"]) {
            "" | "FINISH_REASON_UNSPECIFIED" => return Ok(()),
            "STOP" => StopReason::Stop,
            "MAX_TOKENS" => StopReason::Length,
            reason
            @ ("MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" | "OTHER") => {
                return Err(Failure::Stopped(ErrorKind::BadReply, reason.to_owned()));
            }
            reason => return Err(Failure::Stopped(ErrorKind::Rejected, reason.to_owned())),
        });
        if let signature @ Some(_) = self.text_signature.take() {
            draft.open(Piece::Thinking(Thinking { signature, redacted: true, ..Thinking::default() }));
        }
        Ok(())
    }
}

impl Gemini {
    fn read_part(&mut self, part: &Value, draft: &mut Draft<'_>) {
        let signature = part["thoughtSignature"].as_str().map(str::to_owned);
        if part["thought"] == true {
            let place = *self.thought.get_or_insert_with(|| draft.open(Piece::Thinking(Thinking::default())));
            draft.add_thinking(place, text(&part["text"]));
            if let Some(thinking) = draft.thinking(place).filter(|_| signature.is_some()) {
                (thinking.signature, self.thought) = (signature, None);
            }
        } else if let Some(call) = part.get("functionCall") {
            draft.open(Piece::Call(PartialCall {
                id: text(&call["id"]).to_owned(),
                name: text(&call["name"]).to_owned(),
                arguments: call["args"].to_string(),
                signature,
            }));
        } else {
            draft.add_text(text(&part["text"]));
            self.text_signature = signature.or(self.text_signature.take());
        }
    }
}

/// The prompt's count includes what was cached, and thoughts are counted apart but billed as output.
fn usage(usage: &Value) -> Usage {
    let count = |name: &str| usage[name].as_u64().unwrap_or(0);
    let cache_read = count("cachedContentTokenCount");
    Usage {
        input: count("promptTokenCount").saturating_sub(cache_read),
        output: count("candidatesTokenCount").saturating_add(count("thoughtsTokenCount")),
        cache_read,
        ..Usage::default()
    }
}
