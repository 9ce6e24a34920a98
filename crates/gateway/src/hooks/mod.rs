//! Webhooks: other systems waking the agent. A request is stored before it is answered, and its text is marked as
//! coming from outside.

mod github;
mod token;

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::body::{Body, Bytes, to_bytes};
use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use moltbot_config::Secret;
use serde_json::json;
use tokio::time::timeout;

use crate::auth::{Denied, too_many_attempts};
use crate::{Shared, cron, describe, limits};

const BODY_BYTES: usize = 1024 * 1024;

pub fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/hooks/wake", post(token::wake))
        .route("/hooks/agent", post(token::agent))
        .route("/hooks/github", post(github::receive))
}

enum Refusal {
    Plain(StatusCode, String),
    Denied(Denied),
}

/// The secret at `key` in the config. With a blank one, the route is closed and not open.
fn required<'a>(shared: &Shared, key: &str, secret: Option<&'a Secret>) -> Result<&'a str, Refusal> {
    if !shared.config().hooks.enabled {
        return Err(Refusal::Plain(StatusCode::NOT_FOUND, "Not Found".into()));
    }
    let closed = |why| Refusal::Plain(StatusCode::FORBIDDEN, format!("{key} {why}, so this hook is closed"));
    match secret.map(|secret| secret.expose().trim()) {
        None | Some("") => Err(closed("is not set")),
        // Saying why would tell a stranger what the gateway's secret also opens.
        Some(secret) if shared.auth.is_secret(secret) => {
            tracing::warn!(
                "{key} is the gateway's own secret, which no other system should hold; choose another"
            );
            Err(closed("cannot be used (the log says why)"))
        }
        Some(secret) => Ok(secret),
    }
}

async fn read(body: Body) -> Result<Bytes, Refusal> {
    match timeout(limits::HANDSHAKE_TIME, to_bytes(body, BODY_BYTES)).await {
        Ok(Ok(bytes)) => Ok(bytes),
        Ok(Err(_)) => Err(Refusal::Plain(StatusCode::PAYLOAD_TOO_LARGE, "a body may have 1 MiB".into())),
        Err(_) => Err(Refusal::Plain(StatusCode::REQUEST_TIMEOUT, "the body took too long".into())),
    }
}

fn invalid(reason: impl ToString) -> Refusal {
    Refusal::Plain(StatusCode::BAD_REQUEST, reason.to_string())
}

fn marks(hook: &str) -> BTreeSet<moltbot_broker::TextOrigin> {
    [moltbot_broker::TextOrigin::webhook(hook)].into()
}

impl From<cron::Error> for Refusal {
    fn from(error: cron::Error) -> Self {
        let status = match error {
            cron::Error::Invalid(_) | cron::Error::Unknown(_) => StatusCode::BAD_REQUEST,
            cron::Error::Full(_) => StatusCode::TOO_MANY_REQUESTS,
            cron::Error::Store(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::Plain(status, describe(&error))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let body = |error: &str| Json(json!({ "ok": false, "error": error }));
        match self {
            Self::Plain(status, error) => (status, body(&error)).into_response(),
            Self::Denied(Denied::Wrong) => (StatusCode::UNAUTHORIZED, body("Unauthorized")).into_response(),
            Self::Denied(Denied::Throttled(wait)) => {
                let headers = [(RETRY_AFTER, wait.as_secs() + 1)];
                (StatusCode::TOO_MANY_REQUESTS, headers, body(&too_many_attempts(wait))).into_response()
            }
        }
    }
}
