//! `mcp`: the servers whose tools the agent may use.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use serde::Deserialize;

use crate::Secret;
use crate::edit::is_secret_name;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct McpSettings {
    pub servers: BTreeMap<String, McpEntry>,
    /// Zero keeps servers running.
    pub session_idle_ttl_ms: Option<u64>,
}

/// An entry that makes no sense is reported when it is used, so that it costs only its own tools.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct McpEntry {
    pub enabled: Option<bool>,
    pub description: Option<String>,
    #[serde(alias = "type")]
    pub transport: Option<String>,
    pub command: Option<String>,
    pub args: Vec<Scalar>,
    pub env: BTreeMap<String, Scalar>,
    #[serde(alias = "workingDirectory")]
    pub cwd: Option<String>,
    pub allow: McpGrants,
    pub url: Option<Secret>,
    pub headers: BTreeMap<String, Scalar>,
    pub connection_timeout_ms: Option<NonZeroU64>,
    pub request_timeout_ms: Option<NonZeroU64>,
    pub tool_filter: ToolFilter,
}

/// All that a server's program may reach, besides a folder of its own.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct McpGrants {
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub net: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct ToolFilter {
    pub include: Vec<String>,
    pub exclude: Vec<String>,
}

/// Text, which people also write as a bare number or switch: `PORT: 8080`.
#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "expected text, a number, true or false")]
pub enum Scalar {
    Text(Secret),
    Number(serde_json::Number),
    Switch(bool),
}

impl Scalar {
    pub fn expose(&self) -> String {
        match self {
            Self::Text(text) => text.expose().to_owned(),
            Self::Number(number) => number.to_string(),
            Self::Switch(switch) => switch.to_string(),
        }
    }
}

impl McpEntry {
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }

    /// The variables, headers and parts of the URL that hold credentials, to judge by their names.
    pub fn secrets(&self) -> Vec<(String, String)> {
        let mut all: Vec<_> = self
            .env
            .iter()
            .chain(&self.headers)
            .map(|(name, value)| (name.clone(), value.expose()))
            .collect();
        if let Some(url) = self.url.as_ref().and_then(|url| url::Url::parse(url.expose()).ok()) {
            all.extend(url.query_pairs().into_owned());
            all.extend(url.password().map(|password| ("password".to_owned(), password.to_owned())));
        }
        (all.into_iter().filter(|(name, _)| is_secret_name(name)))
            .map(|(name, value)| (name, value.trim_start_matches("Bearer ").to_owned()))
            .collect()
    }
}
