//! What the real services refuse.

use std::collections::HashSet;

use serde_json::Value;

use super::encode::signature;
use super::request::list;
use super::{ModelRequest, Wire, gemini, responses};
use crate::message_text;

pub(super) type Verdict = Result<(), String>;

pub(super) fn check(request: &ModelRequest) -> Verdict {
    let body = &request.body;
    if request.wire != Wire::Gemini {
        require(!text(&body["model"]).is_empty(), "model is required")?;
        require(body["stream"] == true, "this server only streams")?;
    }
    require(!request.messages().is_empty(), "messages must not be empty")?;
    require(
        body.get("tools").is_none_or(|tools| !list(tools).is_empty()),
        "tools must not be an empty list",
    )?;
    let mut names = HashSet::new();
    for name in request.tool_names() {
        require(is_identifier(&name) && names.insert(name), "tool names must be unique identifiers")?;
    }
    match request.wire {
        Wire::OpenAi => check_openai(request),
        Wire::Anthropic => check_anthropic(request),
        Wire::Responses => responses::check(request),
        Wire::Gemini => gemini::check(request),
    }
}

fn check_openai(request: &ModelRequest) -> Verdict {
    require(request.target.ends_with("/v1/chat/completions"), "no such route")?;
    one_of(&request.body["reasoning_effort"], "none minimal low medium high xhigh max")?;
    for tool in list(&request.body["tools"]) {
        require(tool["function"]["parameters"]["type"] == "object", "parameters must be an object's schema")?;
    }
    let mut calls = Calls::default();
    for message in request.messages() {
        if message["role"] == "tool" {
            let is_text = list(&message["content"]).iter().all(|part| part["type"] == "text");
            require(is_text && !message["content"].is_null(), "a tool message must hold text alone")?;
            calls.answer(text(&message["tool_call_id"]))?;
            continue;
        }
        calls.all_answered()?;
        require(
            matches!(text(&message["role"]), "system" | "developer" | "user" | "assistant"),
            "unknown role",
        )?;
        let made = list(&message["tool_calls"]);
        require(
            message.get("tool_calls").is_none() || !made.is_empty(),
            "tool_calls must not be an empty list",
        )?;
        let has_content = !message_text(message).is_empty() || !list(&message["content"]).is_empty();
        require(has_content || !made.is_empty(), "a message needs content or tool_calls")?;
        for call in made {
            let arguments = serde_json::from_str(text(&call["function"]["arguments"])).unwrap_or(Value::Null);
            require(text(&call["id"]).len() <= 40, "a call's id is at most 40 characters")?;
            calls.open(text(&call["id"]), text(&call["function"]["name"]), &arguments)?;
        }
    }
    calls.all_answered()
}

fn check_anthropic(request: &ModelRequest) -> Verdict {
    require(request.target.ends_with("/v1/messages") && !request.target.contains("/v1/v1"), "no such route")?;
    require(request.header("anthropic-version").is_some(), "the anthropic-version header is required")?;
    require(request.body["max_tokens"].as_u64() > Some(0), "max_tokens is required")?;
    check_thinking(&request.body)?;
    let marks = request.body.to_string().matches(r#""cache_control":"#).count();
    require(marks <= 4, "at most 4 blocks may have cache_control")?;
    for tool in list(&request.body["tools"]) {
        require(tool["input_schema"]["type"] == "object", "input_schema must be an object's schema")?;
    }
    list(&request.body["system"]).iter().try_for_each(check_text)?;
    let mut calls = Calls::default();
    for (index, message) in request.messages().iter().enumerate() {
        let role = if index % 2 == 0 { "user" } else { "assistant" };
        require(message["role"] == role, "roles must alternate, starting with user")?;
        let blocks = list(&message["content"]);
        require(!blocks.is_empty() || !text(&message["content"]).is_empty(), "content must not be empty")?;
        let (results, rest) =
            blocks.split_at(blocks.iter().take_while(|b| b["type"] == "tool_result").count());
        for result in results {
            list(&result["content"]).iter().try_for_each(check_text)?;
            calls.answer(text(&result["tool_use_id"]))?;
        }
        calls.all_answered()?;
        for block in rest {
            match (role, text(&block["type"])) {
                (_, "text") => check_text(block)?,
                ("user", "image") | ("assistant", "redacted_thinking") => {}
                ("assistant", "thinking") => require(
                    block["signature"] == signature(text(&block["thinking"])),
                    "invalid signature in thinking block",
                )?,
                ("assistant", "tool_use") => {
                    require(is_identifier(text(&block["id"])), "a tool_use id must match ^[a-zA-Z0-9_-]+$")?;
                    calls.open(text(&block["id"]), text(&block["name"]), &block["input"])?;
                }
                (_, kind) => {
                    return Err(format!("a {kind} block is out of place in a message from the {role}"));
                }
            }
        }
    }
    require(request.messages().len() % 2 == 1, "the conversation must end with a user message")
}

fn check_thinking(body: &Value) -> Verdict {
    let thinking = &body["thinking"];
    one_of(&thinking["type"], "enabled adaptive disabled")?;
    one_of(&body["output_config"]["effort"], "low medium high xhigh max")?;
    let budget = thinking["budget_tokens"].as_u64();
    let fits = budget >= Some(1024) && budget < body["max_tokens"].as_u64();
    let is_right = if thinking["type"] == "enabled" { fits } else { budget.is_none() };
    require(is_right, "budget_tokens goes with `enabled`, and is from 1024 to below max_tokens")
}

fn check_text(block: &Value) -> Verdict {
    require(
        block["type"] != "text" || !text(&block["text"]).trim().is_empty(),
        "text blocks must not be blank",
    )
}

#[derive(Default)]
pub(super) struct Calls<'a> {
    seen: HashSet<&'a str>,
    waiting: HashSet<&'a str>,
}

impl<'a> Calls<'a> {
    pub fn open(&mut self, id: &'a str, name: &str, arguments: &Value) -> Verdict {
        require(!id.is_empty() && self.seen.insert(id), "call ids must be present and unique")?;
        require(is_identifier(name), "a call's name must be an identifier")?;
        self.waiting.insert(id);
        require(arguments.is_object(), "a call's arguments must be a JSON object")
    }

    pub fn answer(&mut self, id: &str) -> Verdict {
        require(self.waiting.remove(id), &format!("the result for {id:?} answers no call before it"))
    }

    pub fn all_answered(&self) -> Verdict {
        require(self.waiting.is_empty(), &format!("calls without a result: {:?}", self.waiting))
    }
}

/// `known` is a list of names, with spaces between them.
pub(super) fn only_fields(object: &Value, known: &str) -> Verdict {
    let mut names = object.as_object().into_iter().flat_map(|fields| fields.keys());
    names.try_for_each(|name| one_of(&name.as_str().into(), known))
}

/// An absent value passes.
pub(super) fn one_of(value: &Value, known: &str) -> Verdict {
    let is_known = value.is_null() || known.split_whitespace().any(|name| value == name);
    require(is_known, &format!("{value} is not one of: {known}"))
}

pub(super) fn require(holds: bool, fault: &str) -> Verdict {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}

fn is_identifier(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
