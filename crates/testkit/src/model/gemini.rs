//! Gemini 3's `streamGenerateContent`: what it refuses, and how it streams.

use serde_json::{Value, json};

use super::ModelRequest;
use super::encode::{Stream, signature};
use super::request::list;
use super::rules::{Verdict, one_of, only_fields, require, text};

const KINDS_OF_PART: [&str; 4] = ["text", "inlineData", "functionCall", "functionResponse"];
const STAND_IN: &str = "skip_thought_signature_validator";

pub(super) fn check(request: &ModelRequest) -> Verdict {
    let (body, target) = (&request.body, &request.target);
    require(
        target.contains("/v1beta/models/") && target.ends_with(":streamGenerateContent?alt=sse"),
        "no such route",
    )?;
    require(request.header("x-goog-api-key").is_some(), "the x-goog-api-key header is required")?;
    only_fields(body, "contents systemInstruction tools toolConfig generationConfig safetySettings")?;
    only_fields(&body["generationConfig"], "maxOutputTokens thinkingConfig temperature topP topK")?;
    let thinking = &body["generationConfig"]["thinkingConfig"];
    only_fields(thinking, "includeThoughts thinkingBudget thinkingLevel")?;
    one_of(&thinking["thinkingLevel"], "minimal low medium high")?;
    require(
        thinking["thinkingLevel"].is_null() || thinking["thinkingBudget"].is_null(),
        "only one of thinkingBudget and thinkingLevel may be set",
    )?;
    for declaration in list(&body["tools"][0]["functionDeclarations"]) {
        only_fields(declaration, "name description parameters parametersJsonSchema")?;
        only_fields(&declaration["parameters"], "type description properties required")?;
    }
    let mut unanswered = Vec::new();
    for (place, content) in list(&body["contents"]).iter().enumerate() {
        only_fields(content, "role parts")?;
        one_of(&content["role"], if place == 0 { "user" } else { "user model" })?;
        let parts = list(&content["parts"]);
        require(!parts.is_empty(), "contents.parts must not be empty")?;
        parts.iter().try_for_each(check_part)?;
        let answers_all = names(parts, "functionResponse") == unanswered;
        require(answers_all, "function responses must match the calls of the turn before")?;
        let first_call = parts.iter().find(|part| part["functionCall"].is_object());
        require(
            first_call.is_none_or(|part| part["thoughtSignature"].is_string()),
            "Function call is missing a thought_signature in functionCall parts",
        )?;
        unanswered = names(parts, "functionCall");
    }
    require(
        list(&body["contents"]).last().is_some_and(|last| last["role"] == "user"),
        "the user must speak last",
    )
}

fn check_part(part: &Value) -> Verdict {
    only_fields(part, "text inlineData functionCall functionResponse thought thoughtSignature")?;
    let kinds = KINDS_OF_PART.iter().filter(|kind| part.get(**kind).is_some());
    require(kinds.count() == 1, "a part holds exactly one kind of data")?;
    only_fields(&part["inlineData"], "mimeType data")?;
    only_fields(&part["functionCall"], "id name args")?;
    only_fields(&part["functionResponse"], "id name response")?;
    let is_object = |kind: &str, field: &str| part.get(kind).is_none_or(|data| data[field].is_object());
    require(
        is_object("functionCall", "args") && is_object("functionResponse", "response"),
        "expected an object",
    )?;
    let is_genuine =
        |given: &str| given == STAND_IN || given == signature(text(&part["functionCall"]["name"]));
    require(part["thoughtSignature"].as_str().is_none_or(is_genuine), "Corrupted thought signature")
}

fn names<'a>(parts: &'a [Value], kind: &str) -> Vec<&'a str> {
    parts.iter().filter_map(|part| part[kind]["name"].as_str()).collect()
}

/// The conversation as chat completions would have it.
pub(super) fn as_chat(body: &Value) -> Value {
    let mut messages = Vec::new();
    for content in body.get("systemInstruction").into_iter().chain(list(&body["contents"])) {
        let parts = list(&content["parts"]);
        let responses = parts.iter().filter_map(|part| part["functionResponse"]["response"].as_object());
        messages
            .extend(responses.map(|response| json!({"role": "tool", "content": response.values().next()})));
        let role = content["role"].as_str().unwrap_or("system").replace("model", "assistant");
        let said: Vec<_> = parts.iter().filter(|part| part["thought"] != true).collect();
        if names(parts, "functionResponse").len() < parts.len() {
            messages.push(json!({"role": role, "content": said}));
        }
    }
    messages.into()
}

/// It signs the first call of a reply, or else an empty part at the end.
#[derive(Default)]
pub(super) struct Encoder {
    has_signed: bool,
}

impl Encoder {
    fn sign(&mut self, mut part: Value) -> Value {
        if !std::mem::replace(&mut self.has_signed, true) {
            part["thoughtSignature"] = signature(text(&part["functionCall"]["name"])).into();
        }
        chunk(part)
    }
}

impl Stream for Encoder {
    fn text(&mut self, text: &str) -> Vec<Value> {
        text.split_inclusive(' ').map(|word| chunk(json!({"text": word}))).collect()
    }

    fn thinking(&mut self, text: &str) -> Vec<Value> {
        text.split_inclusive(' ').map(|word| chunk(json!({"text": word, "thought": true}))).collect()
    }

    fn call(&mut self, name: &str, arguments: &str) -> Vec<Value> {
        let arguments: Value =
            serde_json::from_str(arguments).expect("Gemini sends only well-formed arguments");
        vec![self.sign(json!({"functionCall": {"name": name, "args": arguments}}))]
    }

    fn finish(&mut self) -> Vec<Value> {
        let mut last = self.sign(json!({"text": ""}));
        last["candidates"][0]["finishReason"] = "STOP".into();
        last["usageMetadata"] =
            json!({"promptTokenCount": 100, "candidatesTokenCount": 3, "thoughtsTokenCount": 2});
        vec![last]
    }
}

fn chunk(part: Value) -> Value {
    json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]})
}
