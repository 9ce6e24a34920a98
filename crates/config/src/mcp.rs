//! `mcp`: the servers whose tools the agent may use.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use serde::Deserialize;

use crate::Secret;
use crate::edit::is_secret_name;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct McpSettings {
    /// By a name, which begins the names of its tools.
    pub servers: BTreeMap<String, McpEntry>,
    /// How long a server runs on without a call; 0 is for ever. Default: 600,000.
    pub session_idle_ttl_ms: Option<u64>,
}

/// An entry that makes no sense is reported when it is used, so that it costs only its own tools.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct McpEntry {
    /// Default: `true`.
    pub enabled: Option<bool>,
    /// Its line in the prompt, which is all that the model knows before it asks.
    pub description: Option<String>,
    /// `stdio` or `streamable-http`. Default: by `command` or `url`.
    #[serde(alias = "type")]
    pub transport: Option<String>,
    /// A program, which is started with no shell and a clean environment.
    pub command: Option<String>,
    /// Its arguments.
    pub args: Vec<Scalar>,
    /// Its variables.
    pub env: BTreeMap<String, Scalar>,
    /// Its working folder, which it may read. Default: a folder of its own.
    #[serde(alias = "workingDirectory")]
    pub cwd: Option<String>,
    pub allow: McpGrants,
    /// The address of a server over HTTP.
    pub url: Option<Secret>,
    /// Sent to that address.
    pub headers: BTreeMap<String, Scalar>,
    /// For starting and greeting. Default: 30,000.
    pub connection_timeout_ms: Option<NonZeroU64>,
    /// For one call, which is then cancelled at the server. Default: 60,000.
    pub request_timeout_ms: Option<NonZeroU64>,
    pub tool_filter: ToolFilter,
}

/// All that a server's program may reach, besides a folder of its own.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct McpGrants {
    /// Files and folders that it may read, from `/`, `~` or `cwd`.
    pub read: Vec<String>,
    /// Those that it may change.
    pub write: Vec<String>,
    /// Hosts that it may reach, written as in `policy.net.allow`.
    pub net: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct ToolFilter {
    /// Globs for the names of the tools to use. Default: all.
    pub include: Vec<String>,
    /// Globs for those to leave out.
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
