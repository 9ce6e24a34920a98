//! `gateway.http`: which of the routes in OpenAI's format are served.

use serde::Deserialize;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Http {
    pub endpoints: Endpoints,
}

/// Both are off until the owner turns them on.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Endpoints {
    /// Serves `POST /v1/chat/completions`.
    pub chat_completions: Switch,
    /// Serves `POST /v1/responses`.
    pub responses: Switch,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Switch {
    /// Default: `false`.
    pub enabled: bool,
}
