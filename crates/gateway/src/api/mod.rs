//! The HTTP API: turns in OpenAI's two formats, single tool calls, and probes.
//!
//! Both formats are read into a `Prompt` and become an ordinary message in a lane, so a turn is the same
//! whichever way it came in.

mod chat;
mod error;
mod models;
mod probes;
mod prompt;
mod responses;
mod route;
mod tools;
mod turn;

use std::convert::Infallible;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::http::StatusCode;
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use axum::routing::{get, post};
use futures_util::{Stream, StreamExt};
use serde::de::DeserializeOwned;

use self::error::ApiError;
use crate::{Shared, limits};

pub fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/health", get(probes::live))
        .route("/healthz", get(probes::live))
        .route("/readyz", get(probes::ready))
        .route("/tools/invoke", post(tools::invoke))
        .route("/v1/chat/completions", post(chat::complete))
        .route("/v1/responses", post(responses::respond))
        .route("/v1/models", get(models::list))
        .route("/v1/models/{*id}", get(models::retrieve))
}

async fn read_json<T: DeserializeOwned>(body: Body) -> Result<T, ApiError> {
    let bytes = axum::body::to_bytes(body, limits::FRAME_BYTES).await.map_err(|_| {
        let message = format!("The request's body broke off, or is over {} MiB.", limits::FRAME_BYTES >> 20);
        ApiError::invalid(message).with_status(StatusCode::PAYLOAD_TOO_LARGE)
    })?;
    // A file that Windows has saved often begins with this mark.
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(json))
        .map_err(|error| ApiError::invalid(format!("Invalid request body: {error}")))
}

/// Comments go out while a tool runs, so that a proxy does not take the silence for a dead stream.
fn event_stream(events: impl Stream<Item = Event> + Send + 'static) -> Response {
    Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()).into_response()
}
