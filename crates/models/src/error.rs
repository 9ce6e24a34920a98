//! Why a request failed.

use std::time::Duration;

/// Displays as a message for the user: the model, the provider's own words with keys masked, and a remedy.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

/// What went wrong, in the terms that decide whether another attempt or another model could help.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The key is missing, wrong or not allowed to do this.
    Auth,
    /// The account has no credit left.
    Billing,
    RateLimit {
        retry_after: Option<Duration>,
    },
    /// The conversation does not fit the model's window.
    ContextOverflow,
    NoToolSupport,
    /// The model does not have the thinking level that was asked for.
    ThinkingRefused,
    /// The provider will not take back its earlier reasoning, as when another account's key obtained it.
    StaleReasoning,
    /// The provider refused this request, and would again.
    Rejected,
    /// The provider cannot be reached, is overloaded or has failed.
    Unavailable,
    /// The provider stayed silent for too long.
    Idle,
    /// The reply broke off, was empty, or could not be read.
    BadReply,
}
