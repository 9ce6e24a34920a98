//! `/v1/models`. To an OpenAI client, each agent is a model.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use moltbot_config::Config;
use serde_json::{Value, json};

use super::error::ApiError;
use super::route::{self, PRODUCT};
use crate::Shared;
use crate::auth::Owner;

pub async fn list(_: Owner, State(shared): State<Arc<Shared>>) -> Result<Json<Value>, ApiError> {
    let config = if_served(&shared)?;
    let agents = ["default"].into_iter().chain(config.agents().iter().map(|agent| agent.id.as_str()));
    let ids = [PRODUCT.to_owned()].into_iter().chain(agents.map(|id| format!("{PRODUCT}/{id}")));
    Ok(Json(json!({ "object": "list", "data": ids.map(|id| model(&id)).collect::<Vec<_>>() })))
}

pub async fn retrieve(
    _: Owner,
    State(shared): State<Arc<Shared>>,
    Path(id): Path<String>,
) -> Result<Json<Value>, ApiError> {
    let config = if_served(&shared)?;
    route::agent_of(&config, &id).map_err(|error| error.with_status(StatusCode::NOT_FOUND))?;
    Ok(Json(model(&id)))
}

fn if_served(shared: &Shared) -> Result<Arc<Config>, ApiError> {
    let config = shared.config();
    let endpoints = config.http_endpoints();
    let is_served = endpoints.chat_completions.enabled || endpoints.responses.enabled;
    is_served.then_some(config).ok_or_else(|| ApiError::switched_off("chatCompletions"))
}

fn model(id: &str) -> Value {
    json!({ "id": id, "object": "model", "created": 0, "owned_by": PRODUCT })
}
