//! Classifies what went wrong and puts it into words. Every error passes through here, so keys are masked once.

use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::{HeaderMap, LOCATION, RETRY_AFTER};
use serde_json::Value;

use crate::draft::{list, text};
use crate::model::is_loopback;
use crate::{Error, ErrorKind, Model};

const MAX_QUOTE_CHARS: usize = 1000;
/// Shorter keys are placeholders such as `ollama`, and masking them would garble the message.
const MIN_SECRET_LENGTH: usize = 8;

const NO_TOOLS: &[&str] = &[
    "does not support tools",
    "support tool use",
    "tools param requires",
    "tool choice requires",
    "tools is not supported",
    "tools are not supported",
    "tool calling is not supported",
    "does not support function calling",
];
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "prompt is too long",
    "maximum context length",
    "exceeds the context",
    "exceed context limit",
    "available context size",
    "exceeds the maximum number of tokens",
    "exceeded model token limit",
    "maximum prompt length",
    "prompt exceeds max length",
    "range of input length",
    "reduce the length of the messages",
];
const NO_CREDIT: &[&str] = &[
    "insufficient_quota",
    "credit balance",
    "insufficient balance",
    "billing_error",
    "exceeded_current_quota",
    "arrearage",
    "余额不足",
];
/// Google and xAI answer these with 400.
const BAD_KEY: &[&str] = &["api key not valid", "api key expired", "incorrect api key"];
const STALE_REASONING: &[&str] = &[
    "invalid_encrypted_content",
    "invalid `signature`",
    "invalid thought signature",
    "corrupted thought signature",
];
const THINKING: &[&str] = &["thinking", "reasoning", "effort"];
/// With one of these, the complaint is about the conversation's reasoning and not about the level.
const HISTORY: &[&str] = &["signature", "block", "item", "reasoning_content"];

#[derive(Debug)]
pub(crate) enum Failure {
    /// The provider's own report. `code` is its name for the error.
    Reported {
        status: Option<u16>,
        code: String,
        words: String,
        retry_after: Option<Duration>,
    },
    /// The provider ended the reply for this reason of its own.
    Stopped(ErrorKind, String),
    Unreachable(String),
    BadHeader(String),
    Silent,
    Broken(String),
    /// What came in place of an event or a stream.
    Unreadable(String),
    Empty {
        tools_suspected: bool,
    },
    OutOfTokens,
}

impl Failure {
    /// A response that is not a stream.
    pub fn answered(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        if status.is_success() {
            return if json["error"].is_null() {
                Self::Unreadable(body.to_owned())
            } else {
                Self::reported(&json)
            };
        }
        let words = match header(LOCATION) {
            Some(location) if status.is_redirection() => format!("moved to {location}"),
            _ if body.trim().is_empty() => status.canonical_reason().unwrap_or("no reason given").to_owned(),
            _ => words_in(&json).unwrap_or_else(|| body.to_owned()),
        };
        let seconds = header(RETRY_AFTER)
            .or_else(|| retry_delay_in(&json))
            .and_then(|seconds| seconds.trim().parse().ok());
        let retry_after = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Self::Reported { status: Some(status.as_u16()), code: code_in(&json), words, retry_after }
    }

    /// An error that came with status 200.
    pub fn reported(event: &Value) -> Self {
        Self::Reported {
            status: event["error"]["code"].as_u64().and_then(|code| u16::try_from(code).ok()),
            code: code_in(event),
            words: words_in(event).unwrap_or_else(|| event.to_string()),
            retry_after: None,
        }
    }

    pub fn unreachable(error: reqwest::Error) -> Self {
        Self::Unreachable(root_cause(&error.without_url()))
    }

    pub fn broken_by(error: &dyn std::error::Error) -> Self {
        Self::Broken(root_cause(error))
    }

    pub fn explain(self, model: &Model) -> Error {
        let kind = self.kind();
        let what = self.describe(model);
        let message = match self.remedy(kind, model) {
            Some(remedy) => format!("{model} {what}\n{remedy}"),
            None => format!("{model} {what}"),
        };
        Error { kind, message }
    }

    fn kind(&self) -> ErrorKind {
        match self {
            Self::Reported { status, code, words, retry_after } => {
                classify(*status, &format!("{code} {words}").to_lowercase(), *retry_after)
            }
            Self::Stopped(kind, _) => *kind,
            Self::Unreachable(_) => ErrorKind::Unavailable,
            Self::BadHeader(_) => ErrorKind::Rejected,
            Self::Silent => ErrorKind::Idle,
            Self::Broken(_) | Self::Unreadable(_) | Self::Empty { .. } | Self::OutOfTokens => {
                ErrorKind::BadReply
            }
        }
    }

    fn describe(&self, model: &Model) -> String {
        let quote = |words: &str| quote(words, model);
        match self {
            Self::Reported { status: Some(status), words, .. } => {
                format!("answered {status}: {}", quote(words))
            }
            Self::Reported { words, .. } => format!("reported an error: {}", quote(words)),
            Self::Stopped(_, reason) => format!("stopped its reply: {}", quote(reason)),
            Self::Unreachable(cause) => {
                format!(
                    "cannot be reached at {}: {}",
                    model.base_url.origin().ascii_serialization(),
                    quote(cause)
                )
            }
            Self::BadHeader(name) => {
                format!("was not asked: the header {name:?} holds a character it may not.")
            }
            Self::Silent => format!("sent nothing for {} s.", model.idle_timeout.as_secs()),
            Self::Broken(cause) => format!("broke off its reply: {}", quote(cause)),
            Self::Unreadable(sent) => {
                format!("did not send a stream of {}, but: {}", model.api.name(), quote(sent))
            }
            Self::Empty { .. } => "replied with nothing.".to_owned(),
            Self::OutOfTokens => "reached its output limit before it had an answer.".to_owned(),
        }
    }

    fn remedy(&self, kind: ErrorKind, model: &Model) -> Option<String> {
        let settings = format!("models.providers.{}", model.provider);
        let without_tools = format!(
            "Choose a model that supports tools, or to only chat, \
             give this one `compat: {{ supportsTools: false }}` in {settings}.models."
        );
        Some(match (self, kind) {
            (_, ErrorKind::NoToolSupport) => without_tools,
            (_, ErrorKind::ContextOverflow) => {
                "The conversation is too long for this model. Send /new to start afresh, or choose a model with a larger context.".to_owned()
            }
            (Self::Empty { tools_suspected: true }, _) => {
                format!("It may be unable to use tools. {without_tools}")
            }
            (Self::Empty { .. }, _) => "Try again, or choose another model.".to_owned(),
            (Self::OutOfTokens, _) => {
                format!("Ask for less at once, or raise its maxTokens in {settings}.models.")
            }
            (Self::Silent, _) => format!("If it is only slow, raise {settings}.timeoutSeconds."),
            (Self::Unreachable(_), _) if is_loopback(&model.base_url) => "Is its server running?".to_owned(),
            (Self::Unreadable(_), _) | (Self::Reported { status: Some(300..400 | 404 | 405), .. }, _) => {
                format!("Check the model's name, and baseUrl and api in {settings}.")
            }
            (Self::BadHeader(_), _) => format!("Check the key, and {settings}.headers."),
            (_, ErrorKind::Auth) => format!("Check the key, in the environment or in {settings}.apiKey."),
            (_, ErrorKind::RateLimit { retry_after: Some(wait) }) => match wait.as_secs().max(1) {
                seconds @ ..120 => format!("Try again in {seconds} s."),
                seconds => format!("Try again in {} minutes.", seconds.div_ceil(60)),
            },
            _ => return None,
        })
    }
}

/// The words outrank the status: OpenAI reports an empty account as 429, and llama.cpp a lack of tools as 500.
fn classify(status: Option<u16>, said: &str, retry_after: Option<Duration>) -> ErrorKind {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
    match status {
        _ if says(NO_TOOLS) => ErrorKind::NoToolSupport,
        _ if says(OVERFLOW) => ErrorKind::ContextOverflow,
        _ if says(NO_CREDIT) => ErrorKind::Billing,
        _ if says(BAD_KEY) => ErrorKind::Auth,
        Some(400) if says(STALE_REASONING) => ErrorKind::StaleReasoning,
        Some(400 | 422) if says(THINKING) && !says(HISTORY) => ErrorKind::ThinkingRefused,
        Some(401 | 403) => ErrorKind::Auth,
        Some(402) => ErrorKind::Billing,
        Some(413) => ErrorKind::ContextOverflow,
        Some(429) => ErrorKind::RateLimit { retry_after },
        Some(408 | 500..) => ErrorKind::Unavailable,
        Some(_) => ErrorKind::Rejected,
        None if says(&["rate_limit"]) => ErrorKind::RateLimit { retry_after },
        None if says(&["invalid_"]) => ErrorKind::Rejected,
        None => ErrorKind::Unavailable,
    }
}

fn words_in(body: &Value) -> Option<String> {
    let error = &body["error"];
    let places = [&error["message"], error, &body["message"], &body["detail"]];
    let words = places.into_iter().map(text).find(|words| !words.is_empty())?;
    // OpenRouter says only "Provider returned error", and keeps the upstream's words here.
    Some(match text(&error["metadata"]["raw"]) {
        "" => words.to_owned(),
        upstream => format!("{words}: {upstream}"),
    })
}

fn code_in(body: &Value) -> String {
    ["type", "code", "param"].map(|field| text(&body["error"][field])).join(" ")
}

/// Google gives the wait in the body, as `37s`.
fn retry_delay_in(body: &Value) -> Option<&str> {
    list(&body["error"]["details"]).iter().find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s'))
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// Makes a server's words fit to show: no keys, no control characters, and not a whole web page.
fn quote(words: &str, model: &Model) -> String {
    let configured = model.key.iter().chain(model.headers.values()).map(|secret| secret.expose());
    let secrets = configured.flat_map(str::split_whitespace).chain(model.base_url.password());
    let masked = secrets
        .filter(|secret| secret.len() >= MIN_SECRET_LENGTH)
        .fold(words.trim().to_owned(), |words, secret| words.replace(secret, "***"));
    let mut chars = masked.chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut quote: String = chars.by_ref().take(MAX_QUOTE_CHARS).collect();
    quote.extend(chars.next().map(|_| '…'));
    quote
}
