//! Which agent and session a request is for.

use axum::http::HeaderMap;
use moltbot_config::{Config, PeerKind, Source};
use moltbot_store::SessionKey;
use uuid::Uuid;

use super::error::ApiError;
use crate::Shared;

pub const PRODUCT: &str = "moltbot";
/// Clients that were set up for the other two go on working.
const PRODUCTS: [&str; 3] = [PRODUCT, "openclaw", "clawdbot"];

/// What a request's body says about where it goes. Headers outrank it.
#[derive(Default)]
pub struct Route<'a> {
    pub model: Option<&'a str>,
    pub session: Option<&'a str>,
    pub user: Option<&'a str>,
}

impl Route<'_> {
    /// With no session and no user, each request gets a new session whose key begins with `prefix`.
    pub fn session(
        &self,
        shared: &Shared,
        headers: &HeaderMap,
        prefix: &str,
    ) -> Result<SessionKey, ApiError> {
        let config = shared.config();
        let agent = match header(headers, "agent-id")? {
            Some(id) => id,
            None => self.agent(&config, header(headers, "message-channel")?)?,
        };
        let key = match (header(headers, "session-key")?.or(self.session), self.user.map(str::trim)) {
            (Some(key), _) => key.to_owned(),
            (None, None | Some("")) => format!("{prefix}:{}", Uuid::new_v4()),
            (None, Some(user)) => format!("{prefix}-user:{user}"),
        };
        shared.agents().session_key(&key, Some(agent)).map_err(|error| ApiError::invalid(error.to_string()))
    }

    /// A `model` that names an agent outranks the bindings.
    fn agent<'a>(&self, config: &'a Config, channel: Option<&str>) -> Result<&'a str, ApiError> {
        let model = self.model.unwrap_or(PRODUCT);
        let named = agent_of(config, model)?;
        let peer = self.user.map(|user| (PeerKind::Dm, user));
        let channel = channel.filter(|_| !model.contains(['/', ':']));
        let bound =
            channel.and_then(|channel| config.bound_agent(&Source { channel, peer, ..Source::default() }));
        Ok(bound.unwrap_or(named))
    }
}

/// The id of the agent that a `model` names.
pub fn agent_of<'a>(config: &'a Config, model: &str) -> Result<&'a str, ApiError> {
    let model = model.trim().to_ascii_lowercase();
    let (product, id) = model.split_once(['/', ':']).unwrap_or((&model, "default"));
    let agent = config.agent(id).ok().or((id == "default").then(|| config.default_agent()));
    let agent = agent.filter(|_| product == "agent" || PRODUCTS.contains(&product));
    agent.map(|agent| agent.id.as_str()).ok_or_else(|| {
        let message =
            format!("Invalid `model`. Use `{PRODUCT}` or `{PRODUCT}/<agentId>`, as /v1/models lists them.");
        ApiError::invalid(message).with_code("model_not_found")
    })
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<&'a str>, ApiError> {
    let value = PRODUCTS.iter().find_map(|product| headers.get(format!("x-{product}-{name}")));
    let text = value.map(|value| str::from_utf8(value.as_bytes())).transpose();
    let text =
        text.map_err(|_| ApiError::invalid(format!("The header x-{PRODUCT}-{name} must be UTF-8.")))?;
    Ok(text.filter(|text| !text.is_empty()))
}
