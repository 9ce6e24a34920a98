//! Sends one request and follows its reply.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::time::{Instant, timeout, timeout_at};

use crate::draft::Draft;
use crate::failover::Record;
use crate::failure::Failure;
use crate::http::Pools;
use crate::{
    Api, AssistantMessage, Error, Event, Failover, Model, Request, anthropic, gemini, history, openai,
    responses, surrogates,
};

/// The longest replies, sent a token to an event, come to about half of this.
const MAX_STREAM_BYTES: usize = 64 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
/// How long to wait for the token counts, which follow a reply that is already complete.
const USAGE_WAIT: Duration = Duration::from_secs(15);

/// Holds the connection pools and the keys' cooldowns. Making one costs nothing, and clones share them.
#[derive(Debug, Clone, Default)]
pub struct Client {
    pub(crate) pools: Arc<Pools>,
    record: Arc<Record>,
}

impl Client {
    pub fn new() -> Self {
        Self::default()
    }

    /// Plans the attempts at one request.
    pub fn failover<'a>(&'a self, model: &'a Model, fallbacks: &'a [Model]) -> Failover<'a> {
        Failover::new(&self.record, model, fallbacks)
    }

    /// Asks `model` for one reply, reporting its progress to `on_event`. Dropping the future cancels it.
    ///
    /// The message is empty only when the model has nothing to add to a tool's result. Its stop reason is
    /// `ToolUse` exactly when it holds calls, and each call has an id that nothing else in the conversation has.
    pub async fn stream(
        &self,
        model: &Model,
        mut request: Request<'_>,
        mut on_event: impl FnMut(Event<'_>) + Send,
    ) -> Result<AssistantMessage, Error> {
        if model.compat.supports_tools == Some(false) {
            request.tools = &[];
        }
        let reply = match model.api {
            Api::OpenAiCompletions => {
                self.exchange::<openai::Completions>(model, request, &mut on_event).await
            }
            Api::OpenAiResponses => {
                self.exchange::<responses::Responses>(model, request, &mut on_event).await
            }
            Api::Gemini => self.exchange::<gemini::Gemini>(model, request, &mut on_event).await,
            Api::AnthropicMessages => {
                self.exchange::<anthropic::Messages>(model, request, &mut on_event).await
            }
        };
        reply.map_err(|failure| failure.explain(model))
    }

    async fn exchange<F: Format>(
        &self,
        model: &Model,
        request: Request<'_>,
        on_event: &mut (dyn FnMut(Event<'_>) + Send),
    ) -> Result<AssistantMessage, Failure> {
        let outgoing = F::request(model, request, &history::replay(request.messages, model));
        let sent = self.pools.post(model, outgoing);
        let response = timeout(model.idle_timeout, sent).await.map_err(|_| Failure::Silent)??;
        if !is_stream(&response) {
            return Err(refusal(response, model.idle_timeout).await);
        }
        let mut draft = Draft::new(on_event, !request.tools.is_empty());
        follow::<F>(response, &mut draft, model.idle_timeout).await?;
        draft.finish(model, request)
    }
}

/// A wire format. A value of it holds what is needed to read one reply.
pub(crate) trait Format: Default {
    fn request(model: &Model, request: Request<'_>, turns: &[history::Turn<'_>]) -> Outgoing;

    /// Adds one event's JSON to the draft.
    fn read(&mut self, event: &Value, draft: &mut Draft<'_>) -> Result<(), Failure>;
}

pub(crate) struct Outgoing {
    /// What follows the base URL.
    pub path: String,
    pub query: &'static [(&'static str, &'static str)],
    pub headers: Vec<Header>,
    pub body: Value,
}

pub(crate) type Header = (&'static str, String);

impl Outgoing {
    pub fn new(path: impl Into<String>, headers: impl IntoIterator<Item = Header>, body: Value) -> Self {
        Self { path: path.into(), query: &[], headers: Vec::from_iter(headers), body }
    }
}

pub(crate) async fn follow<F: Format>(
    response: Response,
    draft: &mut Draft<'_>,
    idle: Duration,
) -> Result<(), Failure> {
    let mut received = 0;
    let bytes = response.bytes_stream().map(|chunk| {
        let chunk = chunk.map_err(|error| io::Error::other(error.without_url()))?;
        received += chunk.len();
        if received > MAX_STREAM_BYTES {
            return Err(io::Error::other(format!("it is over {} MiB", MAX_STREAM_BYTES >> 20)));
        }
        Ok(chunk)
    });
    let mut events = pin!(SseByteStream::new(bytes));
    let mut format = F::default();
    let mut last_heard = Instant::now();
    let failure = loop {
        let patience = if draft.stop.is_some() { idle.min(USAGE_WAIT) } else { idle };
        let data = match timeout_at(last_heard + patience, events.next()).await {
            Ok(Some(Ok(event))) => event.data.unwrap_or_default(),
            Ok(Some(Err(error))) => break Failure::broken_by(&error),
            Ok(None) => break Failure::Broken("the stream ended early".to_owned()),
            Err(_) => break Failure::Silent,
        };
        match data.trim() {
            // Keep-alives come from a server whose model has hung, too.
            "" => continue,
            "[DONE]" => return Ok(()),
            data => {
                let event: Value = serde_json::from_str(&surrogates::mend(data))
                    .map_err(|_| Failure::Unreadable(data.to_owned()))?;
                if !event["error"].is_null() || event["object"] == "error" {
                    return Err(Failure::reported(&event));
                }
                match event["type"].as_str() {
                    Some("ping") => continue,
                    Some("message_stop") => return Ok(()),
                    _ => format.read(&event, draft)?,
                }
            }
        }
        last_heard = Instant::now();
    };
    if draft.stop.is_some() { Ok(()) } else { Err(failure) }
}

/// Some servers label their stream as plain text or not at all, so only what is clearly no stream is refused.
fn is_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    response.status().is_success() && !kind.contains("json") && !kind.contains("html")
}

async fn refusal(mut response: Response, idle: Duration) -> Failure {
    let deadline = Instant::now() + idle;
    let mut body = Vec::new();
    while body.len() < MAX_ERROR_BYTES
        && let Ok(Ok(Some(chunk))) = timeout_at(deadline, response.chunk()).await
    {
        body.extend_from_slice(&chunk);
    }
    Failure::answered(response.status(), response.headers(), &String::from_utf8_lossy(&body))
}
