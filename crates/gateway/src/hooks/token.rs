//! `/hooks/wake` and `/hooks/agent`, for whoever has `hooks.token`.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::{Extension, Json};
use moltbot_protocol::{JobPayload, Wake};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{Refusal, invalid, marks, read, required};
use crate::allowance::Allowance;
use crate::auth::{Caller, bearer};
use crate::cron::run::{self, Errand};
use crate::{Shared, heartbeat};

const TOKEN_HEADERS: [&str; 3] = ["x-moltbot-token", "x-openclaw-token", "x-clawdbot-token"];
const FROM_OUTSIDE: &str = "[This came by webhook, not from the owner.]";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AgentRequest {
    message: String,
    name: Option<String>,
    agent_id: Option<String>,
    session_key: Option<String>,
    deliver: Option<bool>,
    channel: Option<String>,
    to: Option<String>,
    model: Option<String>,
    thinking: Option<String>,
    timeout_seconds: Option<u32>,
}

pub(super) async fn wake(
    State(shared): State<Arc<Shared>>,
    Extension(caller): Extension<Caller>,
    head: Parts,
    body: Body,
) -> Result<Json<Value>, Refusal> {
    let Wake { text, mode } = admit(&shared, caller, &head, body).await?;
    heartbeat::wake(&shared, from_outside("text", &text)?, mode, marks("wake")).await?;
    Ok(Json(json!({ "ok": true, "mode": mode })))
}

pub(super) async fn agent(
    State(shared): State<Arc<Shared>>,
    Extension(caller): Extension<Caller>,
    head: Parts,
    body: Body,
) -> Result<(StatusCode, Json<Value>), Refusal> {
    let AgentRequest {
        message,
        name,
        agent_id,
        session_key,
        deliver,
        channel,
        to,
        model,
        thinking,
        timeout_seconds,
    } = admit(&shared, caller, &head, body).await?;
    let config = shared.config();
    let agent = agent_id.unwrap_or_else(|| config.default_agent().id.clone());
    let covers = |id: &String| id == "*" || id.eq_ignore_ascii_case(agent.trim());
    if config.hooks.allowed_agent_ids.as_ref().is_some_and(|ids| !ids.iter().any(covers)) {
        return Err(Refusal::Plain(
            StatusCode::FORBIDDEN,
            "hooks.allowedAgentIds does not list this agent".into(),
        ));
    }
    let continues = session_key
        .map(|key| shared.agents().session_key(&key, Some(&agent)))
        .transpose()
        .map_err(invalid)?;
    // Any other session would show the sender's text, and its reply, what the owner has said there.
    if continues.as_ref().is_some_and(|key| {
        !key.rest().starts_with("hook:") || !key.agent_id().eq_ignore_ascii_case(agent.trim())
    }) {
        return Err(invalid("sessionKey must begin with \"hook:\""));
    }
    let message = from_outside("message", &message)?;
    let payload = JobPayload::AgentTurn { message, model, thinking, timeout_seconds, deliver, channel, to };
    let mut errand =
        Errand { continues, ..Errand::new(name.as_deref().unwrap_or("webhook"), payload, marks("agent")) };
    errand.spec.agent_id = Some(agent);
    let run_id = run::errand(&shared, errand).await?;
    Ok((StatusCode::ACCEPTED, Json(json!({ "ok": true, "runId": run_id }))))
}

/// Checks the token, and only then reads the body.
async fn admit<T: DeserializeOwned>(
    shared: &Shared,
    caller: Caller,
    head: &Parts,
    body: Body,
) -> Result<T, Refusal> {
    let config = shared.config();
    let token = required(shared, "hooks.token", config.hooks.token.as_ref())?;
    if head.uri.query().is_some_and(|query| query.split('&').any(|pair| pair.starts_with("token="))) {
        return Err(invalid("a token in a URL ends up in logs; send it as `Authorization: Bearer`"));
    }
    let named = || TOKEN_HEADERS.iter().find_map(|name| head.headers.get(*name)?.to_str().ok());
    let shown = Sha256::digest(bearer(head).or_else(named).unwrap_or_default().trim());
    shared
        .auth
        .attempt(caller, shown.as_slice().ct_eq(&Sha256::digest(token)).into())
        .map_err(Refusal::Denied)?;
    head.extensions.get::<Allowance>().inspect(|allowance| allowance.lift());
    let body = read(body).await?;
    let json = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(json)).map_err(invalid)
}

fn from_outside(field: &str, text: &str) -> Result<String, Refusal> {
    match text.trim() {
        "" => Err(invalid(format!("{field} is empty"))),
        text => Ok(format!("{FROM_OUTSIDE}\n{text}")),
    }
}
