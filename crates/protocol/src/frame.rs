//! The three envelopes that everything travels in, and the traits that give their contents a type.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The parameters of a request, tied to the method's name and result.
pub trait Method: Serialize + DeserializeOwned + JsonSchema {
    /// The request's `method`.
    const NAME: &'static str;
    /// The payload of a successful response.
    type Output: Serialize + DeserializeOwned + JsonSchema;
}

/// The payload of an event, tied to the event's name.
pub trait Event: Serialize + DeserializeOwned + JsonSchema {
    /// The frame's `event`.
    const NAME: &'static str;
}

/// One WebSocket text message. A sender may choose a payload type `P` that is already serialised.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type")]
pub enum Frame<P = Value> {
    /// From client to gateway.
    #[serde(rename = "req")]
    Request(Request),
    /// The gateway's answer to a request.
    #[serde(rename = "res")]
    Response(Response<P>),
    /// News from the gateway.
    #[serde(rename = "event")]
    Event(EventFrame<P>),
}

impl Frame {
    /// Reads a frame. Half a surrogate pair, which is what JavaScript sends for a cut emoji, becomes U+FFFD.
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text).or_else(|_| serde_json::from_slice(&without_lone_surrogates(text)))
    }
}

pub(crate) fn without_lone_surrogates(json: &str) -> Vec<u8> {
    let unit = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut bytes = json.as_bytes().to_vec();
    let mut at = 0;
    while let Some(offset) = bytes.get(at..).and_then(|rest| rest.iter().position(|&byte| byte == b'\\')) {
        at += offset;
        at += match (unit(at), unit(at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                bytes[at..at + 6].copy_from_slice(br"\uFFFD");
                6
            }
            _ => 2,
        };
    }
    bytes
}

/// A call of a method.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Request {
    /// Chosen by the client, not empty, and repeated in the response.
    pub id: String,
    /// A [`Method::NAME`].
    pub method: String,
    /// Absent parameters mean the same as `{}`.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub params: Value,
}

/// The answer to a [`Request`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Response<P = Value> {
    /// The request's id.
    pub id: String,
    /// Whether the request succeeded.
    pub ok: bool,
    /// The result, on success.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload: Option<P>,
    /// The reason, on failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<ErrorShape>,
}

impl<P> Response<P> {
    /// The response that carries `result`.
    pub fn new(id: String, result: Result<P, ErrorShape>) -> Self {
        match result {
            Ok(payload) => Self { id, ok: true, payload: Some(payload), error: None },
            Err(error) => Self { id, ok: false, payload: None, error: Some(error) },
        }
    }
}

/// An event with its envelope.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EventFrame<P = Value> {
    /// An [`Event::NAME`].
    pub event: String,
    /// What happened.
    pub payload: P,
    /// Counts the events of one connection from 1. The challenge has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<u64>,
}

impl EventFrame {
    /// The payload as an `E`, or `None` if this is another event.
    pub fn parse<E: Event>(&self) -> serde_json::Result<Option<E>> {
        (self.event == E::NAME).then(|| E::deserialize(&self.payload)).transpose()
    }
}

/// Why a request failed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct ErrorShape {
    /// The kind of failure.
    pub code: ErrorCode,
    /// The reason, for people.
    pub message: String,
    /// The reason, for programs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Value>,
}

impl ErrorShape {
    /// An error without details.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), details: None }
    }

    /// An [`ErrorCode::InvalidRequest`].
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::InvalidRequest, message)
    }

    /// Adds details.
    #[must_use]
    pub fn with_details(self, details: Value) -> Self {
        Self { details: Some(details), ..self }
    }
}

/// The kinds of failure.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum ErrorCode {
    /// The request is wrong, and sending it again will not help.
    InvalidRequest,
    /// The gateway cannot do this now.
    Unavailable,
    /// The client did not show who it is.
    NotPaired,
    /// The connection lacks a scope. Version 3 says `InvalidRequest` instead.
    Forbidden,
    /// A code that this crate does not know.
    #[serde(untagged)]
    Other(String),
}
