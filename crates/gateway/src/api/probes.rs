//! Probes for service managers. They need no token, and so say very little.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::Shared;

pub async fn live() -> Json<Value> {
    Json(json!({ "ok": true, "status": "live" }))
}

/// Ready means that a message would be taken up, and that there is a model to give it to.
pub async fn ready(State(shared): State<Arc<Shared>>) -> (StatusCode, Json<Value>) {
    let checks =
        [("stopping", shared.lanes.is_stopping()), ("model", shared.config().default_model().is_err())];
    let failing: Vec<_> = checks.into_iter().filter_map(|(name, fails)| fails.then_some(name)).collect();
    let status = if failing.is_empty() { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    let uptime_ms = shared.started.elapsed().as_millis() as u64;
    (status, Json(json!({ "ready": failing.is_empty(), "failing": failing, "uptimeMs": uptime_ms })))
}
