//! Sends one request and follows its reply.

use crate::{AssistantMessage, Error, Event, Model, Request};

/// Holds the connection pools. Making one costs nothing, and clones share them.
#[derive(Debug, Clone, Default)]
pub struct Client {}

impl Client {
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks `model` for one reply, reporting its progress to `on_event`. Dropping the future cancels it.
    ///
    /// The message is never empty, its stop reason is `ToolUse` exactly when it holds calls, and each call
    /// has an id that nothing else in the conversation has.
    pub async fn stream(
        &self,
        model: &Model,
        _request: Request<'_>,
        _on_event: impl FnMut(Event<'_>) + Send,
    ) -> Result<AssistantMessage, Error> {
        Err(Error {
            kind: crate::ErrorKind::Unavailable,
            message: format!("{model}: no wire format is built in"),
        })
    }
}
