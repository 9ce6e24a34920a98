//! `POST /tools/invoke`: one tool call with no model, under the agent's policy.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use moltbot_protocol::MAIN_SESSION;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::error::ApiError;
use super::route::Route;
use crate::auth::Owner;
use crate::{Shared, describe};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    tool: String,
    args: Option<Map<String, Value>>,
    session_key: Option<String>,
    dry_run: Option<bool>,
}

pub async fn invoke(
    _: Owner,
    State(shared): State<Arc<Shared>>,
    headers: HeaderMap,
    body: Body,
) -> (StatusCode, Json<Value>) {
    match call(&shared, &headers, body).await {
        Ok(result) => (StatusCode::OK, Json(json!({ "ok": true, "result": result }))),
        Err(ApiError { status, message, .. }) => {
            let kind = match status {
                StatusCode::NOT_FOUND => "not_found",
                StatusCode::FORBIDDEN => "forbidden",
                StatusCode::UNPROCESSABLE_ENTITY | StatusCode::INTERNAL_SERVER_ERROR => "tool_error",
                _ => "invalid_request",
            };
            (status, Json(json!({ "ok": false, "error": { "type": kind, "message": message } })))
        }
    }
}

async fn call(shared: &Shared, headers: &HeaderMap, body: Body) -> Result<Value, ApiError> {
    let request: Request = super::read_json(body).await?;
    if request.dry_run == Some(true) {
        return Err(ApiError::invalid("`dryRun` is not supported, so nothing was done."));
    }
    let route =
        Route { session: Some(request.session_key.as_deref().unwrap_or(MAIN_SESSION)), ..Route::default() };
    let session = route.session(shared, headers, "tools")?;

    // A client that hangs up stops the call, which winds itself up in a task that nothing cuts short.
    let stop = shared.closing.child_token();
    let _on_hang_up = stop.clone().drop_guard();
    let (agents, arguments) = (shared.agents(), request.args.unwrap_or_default().into());
    let call = shared
        .connections
        .spawn(async move { agents.call_tool(session, &request.tool, arguments, stop).await });
    let called = call.await.map_err(|error| ApiError::failed(error.to_string()))?;
    let called = called.map_err(|error| ApiError::failed(describe(&error)))?;
    let output = called.map_err(|failure| {
        ApiError::invalid(failure.message).with_status(match failure.code {
            moltbot_agent::NO_SUCH_TOOL => StatusCode::NOT_FOUND,
            "EACCES" => StatusCode::FORBIDDEN,
            "EINVAL" => StatusCode::BAD_REQUEST,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        })
    })?;
    Ok(json!({ "content": output.content, "details": output.details.unwrap_or_else(|| json!({})) }))
}
