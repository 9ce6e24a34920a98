//! A request that the scripted model received, readable without regard to its format.

use axum::http::{HeaderMap, Uri};
use serde_json::Value;

use super::{Wire, gemini, responses};
use crate::message_text;

#[derive(Debug, Clone)]
pub struct ModelRequest {
    pub wire: Wire,
    /// The path, or the whole URL if the server was addressed as a proxy.
    pub target: String,
    pub body: Value,
    headers: HeaderMap,
    /// The conversation as chat messages, if its format has none.
    translated: Option<Value>,
}

impl ModelRequest {
    pub(super) fn new(uri: Uri, headers: HeaderMap, body: &[u8]) -> Self {
        let body = serde_json::from_slice(body).unwrap_or_default();
        let (wire, translated) = match uri.path() {
            path if path.ends_with("/messages") => (Wire::Anthropic, None),
            path if path.ends_with("/responses") => (Wire::Responses, Some(responses::as_chat(&body))),
            path if path.contains("/models/") => (Wire::Gemini, Some(gemini::as_chat(&body))),
            _ => (Wire::OpenAi, None),
        };
        Self { wire, target: uri.to_string(), body, headers, translated }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn system(&self) -> String {
        match self.wire {
            Wire::OpenAi | Wire::Responses | Wire::Gemini => {
                self.texts_of(&["system", "developer"]).join("\n")
            }
            Wire::Anthropic => message_text(&serde_json::json!({"content": self.body["system"]})),
        }
    }

    pub fn tool_names(&self) -> Vec<String> {
        let tools = &self.body["tools"];
        let names = list(tools[0].get("functionDeclarations").unwrap_or(tools))
            .iter()
            .map(|tool| &tool.get("function").unwrap_or(tool)["name"]);
        names.map(|name| name.as_str().unwrap_or_default().to_owned()).collect()
    }

    /// The text of each user message, oldest first. Messages in a row go out as one.
    pub fn user_texts(&self) -> Vec<String> {
        self.texts_of(&["user"])
    }

    pub fn last_user_text(&self) -> String {
        self.user_texts().pop().unwrap_or_default()
    }

    pub fn assistant_texts(&self) -> Vec<String> {
        self.texts_of(&["assistant"])
    }

    /// The text of each tool result, oldest first.
    pub fn tool_results(&self) -> Vec<String> {
        self.messages().iter().flat_map(results_in).collect()
    }

    /// The result that the request ends with, or `None` if it ends with the user's words.
    pub fn last_tool_result(&self) -> Option<String> {
        let last = self.messages().last()?;
        let has_words = last["role"] == "user" && !message_text(last).is_empty();
        if has_words { None } else { results_in(last).pop() }
    }

    pub fn messages(&self) -> &[Value] {
        list(self.translated.as_ref().unwrap_or(&self.body["messages"]))
    }

    fn texts_of(&self, roles: &[&str]) -> Vec<String> {
        let messages =
            self.messages().iter().filter(|message| roles.iter().any(|role| message["role"] == *role));
        messages.map(message_text).filter(|text| !text.is_empty()).collect()
    }
}

fn results_in(message: &Value) -> Vec<String> {
    if message["role"] == "tool" {
        return vec![message_text(message)];
    }
    list(&message["content"])
        .iter()
        .filter(|block| block["type"] == "tool_result")
        .map(message_text)
        .collect()
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
