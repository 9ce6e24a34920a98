//! `plugins`: which are switched on, and their settings.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::Config;

const HOOK_TIME_MS: u64 = 10_000;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct PluginSettings {
    /// Default: `true`.
    enabled: Option<bool>,
    /// The ids of the only plugins to use. Empty allows all.
    allow: Vec<String>,
    /// The ids of those not to use.
    deny: Vec<String>,
    /// By id. An entry's `config` holds the plugin's own settings.
    entries: BTreeMap<String, Entry>,
}

/// Its `config` is the plugin's to check, so a mistake there costs only that plugin.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct Entry {
    /// Default: `true`.
    enabled: Option<bool>,
    hooks: Hooks,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Hooks {
    /// The time for one call of a hook. Default: 10,000.
    timeout_ms: Option<u64>,
}

impl PluginSettings {
    /// The setting that switches a plugin off, if one does.
    pub fn switched_off(&self, id: &str) -> Option<String> {
        let lists = |ids: &[String]| ids.iter().any(|listed| listed.trim().eq_ignore_ascii_case(id));
        if self.enabled == Some(false) {
            Some("plugins.enabled is false".to_owned())
        } else if lists(&self.deny) {
            Some("plugins.deny lists it".to_owned())
        } else if !self.allow.is_empty() && !lists(&self.allow) {
            Some("plugins.allow does not list it".to_owned())
        } else {
            (self.entries.get(id)?.enabled == Some(false))
                .then(|| format!("plugins.entries.{id}.enabled is false"))
        }
    }

    /// How long one of its hooks may take.
    pub fn hook_time(&self, id: &str) -> Duration {
        Duration::from_millis(
            self.entries.get(id).and_then(|entry| entry.hooks.timeout_ms).unwrap_or(HOOK_TIME_MS),
        )
    }

    /// The ids under `plugins.entries`, installed or not.
    pub fn configured(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }
}

impl Config {
    /// `plugins.entries.<id>.config`, or `Null`.
    pub fn plugin_config(&self, id: &str) -> &Value {
        &self.resolved()["plugins"]["entries"][id]["config"]
    }
}
