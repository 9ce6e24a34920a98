//! OpenAI's Responses: what it refuses, and how it streams.

use serde_json::{Value, json};

use super::ModelRequest;
use super::encode::{Stream, signature};
use super::request::list;
use super::rules::{Calls, Verdict, one_of, only_fields, require, text};
use crate::message_text;

const FIELDS: &str = "model input instructions tools tool_choice stream store include reasoning \
                      max_output_tokens prompt_cache_key temperature top_p text metadata";

pub(super) fn check(request: &ModelRequest) -> Verdict {
    let body = &request.body;
    require(request.target.ends_with("/v1/responses"), "no such route")?;
    only_fields(body, FIELDS)?;
    only_fields(&body["reasoning"], "effort summary")?;
    one_of(&body["reasoning"]["effort"], "none minimal low medium high xhigh")?;
    one_of(&body["reasoning"]["summary"], "auto concise detailed")?;
    require(
        body["max_output_tokens"].as_u64().is_none_or(|limit| limit >= 16),
        "max_output_tokens is below 16",
    )?;
    for tool in list(&body["tools"]) {
        only_fields(tool, "type name description parameters strict")?;
        require(tool["type"] == "function" && tool["parameters"]["type"] == "object", "not a function tool")?;
    }
    let items = list(&body["input"]);
    let mut calls = Calls::default();
    for (place, item) in items.iter().enumerate() {
        match text(&item["type"]) {
            "message" => {
                let is_reply = item["role"] == "assistant";
                require(!list(&item["content"]).is_empty(), "a message needs content")?;
                check_parts(
                    &item["content"],
                    if is_reply { "output_text" } else { "input_text input_image" },
                )?;
                require(is_reply || calls.all_answered().is_ok(), "No tool output found for function call")?;
            }
            "function_call" => {
                let arguments = serde_json::from_str(text(&item["arguments"])).unwrap_or(Value::Null);
                require(text(&item["call_id"]).len() <= 64, "a call_id is at most 64 characters")?;
                calls.open(text(&item["call_id"]), text(&item["name"]), &arguments)?;
            }
            "function_call_output" => {
                check_parts(&item["output"], "input_text input_image")?;
                calls.answer(text(&item["call_id"]))?;
            }
            "reasoning" => check_reasoning(item, items.get(place + 1).unwrap_or(&Value::Null))?,
            kind => return Err(format!("{kind:?} is not a type of item")),
        }
    }
    calls.all_answered()
}

fn check_parts(parts: &Value, kinds: &str) -> Verdict {
    list(parts).iter().try_for_each(|part| {
        one_of(&part["type"], kinds)?;
        require(
            part["text"].is_string() || text(&part["image_url"]).starts_with("data:image/"),
            "an empty part",
        )
    })
}

fn check_reasoning(item: &Value, next: &Value) -> Verdict {
    only_fields(item, "type id summary content encrypted_content")?;
    require(item["encrypted_content"].is_string(), "Items are not persisted when `store` is set to false")?;
    let summary = text(&item["summary"][0]["text"]);
    require(item["encrypted_content"] == signature(summary), "the encrypted content could not be verified")?;
    let is_followed =
        next["role"] == "assistant" || next["type"] == "function_call" || next["type"] == "reasoning";
    require(is_followed, "a reasoning item was provided without its required following item")
}

/// The conversation as chat completions would have it.
pub(super) fn as_chat(body: &Value) -> Value {
    let system = body.get("instructions").map(|text| json!({"role": "system", "content": text}));
    let messages = list(&body["input"]).iter().map(|item| match text(&item["type"]) {
        "message" => json!({"role": item["role"], "content": message_text(item)}),
        "function_call_output" => json!({"role": "tool", "content": item["output"]}),
        _ => json!({"role": "assistant"}),
    });
    system.into_iter().chain(messages).collect()
}

pub(super) struct Encoder {
    /// Reasoning can be sent back only if this was asked for.
    encrypts: bool,
    number: usize,
    calls: usize,
}

impl Encoder {
    pub fn new(request: &ModelRequest, number: usize) -> Self {
        let encrypts = list(&request.body["include"]).contains(&json!("reasoning.encrypted_content"));
        Self { encrypts, number, calls: 0 }
    }
}

impl Stream for Encoder {
    fn text(&mut self, text: &str) -> Vec<Value> {
        deltas("response.output_text.delta", text).collect()
    }

    fn thinking(&mut self, text: &str) -> Vec<Value> {
        let summary = json!([{"type": "summary_text", "text": text}]);
        let mut item = json!({"type": "reasoning", "id": format!("rs_{}", self.number), "summary": summary});
        item["encrypted_content"] = self.encrypts.then(|| signature(text)).into();
        let added = json!({"type": "response.reasoning_summary_part.added", "summary_index": 0});
        let words = deltas("response.reasoning_summary_text.delta", text);
        [added].into_iter().chain(words).chain([done(item)]).collect()
    }

    fn call(&mut self, name: &str, arguments: &str) -> Vec<Value> {
        self.calls += 1;
        let id = format!("call_{}_{}", self.number, self.calls);
        let item =
            |arguments| json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments});
        let added = json!({"type": "response.output_item.added", "item": item("")});
        let words = deltas("response.function_call_arguments.delta", arguments);
        [added].into_iter().chain(words).chain([done(item(arguments))]).collect()
    }

    fn finish(&mut self) -> Vec<Value> {
        let response = json!({"status": "completed", "usage": {"input_tokens": 100, "output_tokens": 5}});
        vec![json!({"type": "response.completed", "response": response})]
    }
}

fn deltas(kind: &str, text: &str) -> impl Iterator<Item = Value> {
    text.split_inclusive(' ').map(move |word| json!({"type": kind, "delta": word}))
}

fn done(item: Value) -> Value {
    json!({"type": "response.output_item.done", "item": item})
}
