//! `tools.web`: reading pages, and the search engine.

use std::num::{NonZeroU32, NonZeroUsize};

use serde::Deserialize;

use crate::{Config, Secret};

const BRAVE_URL: &str = "https://api.search.brave.com";

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct WebSettings {
    pub fetch: FetchSettings,
    pub search: SearchSettings,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FetchSettings {
    /// Default: `true`.
    pub enabled: Option<bool>,
    /// The size of a window on a page. Default: 20,000.
    pub max_chars: Option<NonZeroUsize>,
    /// The largest window that the model may ask for. Default: 50,000.
    pub max_chars_cap: Option<NonZeroUsize>,
    /// Whether an article is picked out of its page. Default: `true`.
    pub readability: Option<bool>,
    /// A question to the owner does not count. Default: 30.
    pub timeout_seconds: Option<NonZeroU32>,
    /// Default: `moltbot/VERSION`.
    pub user_agent: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SearchSettings {
    /// Default: `true`.
    pub enabled: Option<bool>,
    /// Default: 5.
    pub max_results: Option<NonZeroUsize>,
    /// Default: 30.
    pub timeout_seconds: Option<NonZeroU32>,
    /// Default: `brave` if there is a key, else `searxng` if there is an address.
    provider: Option<String>,
    /// Brave's key. Default: `BRAVE_API_KEY`.
    ///
    /// OpenClaw also takes a table that says where to fetch a key, so the type is judged when it is used.
    api_key: Option<crate::skills::Given>,
    /// Default: Brave's API.
    brave: Endpoint,
    /// The instance needs `json` under `search.formats`. Default: `SEARXNG_BASE_URL`.
    searxng: Endpoint,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Endpoint {
    /// The engine's address.
    base_url: Option<String>,
}

#[derive(Debug, Clone)]
pub enum SearchEngine {
    Brave { base_url: String, key: Secret },
    Searxng { base_url: String },
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NoSearchEngine {
    #[error("tools.web.search.enabled is false")]
    SwitchedOff,
    #[error("tools.web.search.provider is {0:?}, and Moltbot has only \"brave\" and \"searxng\"")]
    Unknown(String),
    #[error("Brave needs a key, in tools.web.search.apiKey or BRAVE_API_KEY")]
    NoKey,
    #[error("SearXNG needs its address, in tools.web.search.searxng.baseUrl or SEARXNG_BASE_URL")]
    NoAddress,
    #[error("no search engine is set up. The owner can set BRAVE_API_KEY or SEARXNG_BASE_URL")]
    NotSetUp,
}

impl Config {
    /// The engine that `provider` names, or else the first that is set up.
    pub fn search_engine(&self) -> Result<SearchEngine, NoSearchEngine> {
        let search = &self.web.search;
        let base_url = |plugin, own: &Endpoint| {
            self.search_plugin(plugin, "baseUrl").map(str::to_owned).or_else(|| own.base_url.clone())
        };
        let brave = self.brave_key().map(|key| SearchEngine::Brave {
            base_url: base_url("brave", &search.brave).unwrap_or_else(|| BRAVE_URL.to_owned()),
            key: Secret::new(key),
        });
        let searxng = base_url("searxng", &search.searxng)
            .or_else(|| self.variable("SEARXNG_BASE_URL").map(str::to_owned))
            .map(|base_url| SearchEngine::Searxng { base_url });
        match search.provider.as_deref().unwrap_or_default().trim().to_ascii_lowercase().as_str() {
            _ if search.enabled == Some(false) => Err(NoSearchEngine::SwitchedOff),
            "" => brave.or(searxng).ok_or(NoSearchEngine::NotSetUp),
            "brave" => brave.ok_or(NoSearchEngine::NoKey),
            "searxng" => searxng.ok_or(NoSearchEngine::NoAddress),
            other => Err(NoSearchEngine::Unknown(other.to_owned())),
        }
    }

    pub fn brave_key(&self) -> Option<&str> {
        (self.search_plugin("brave", "apiKey"))
            .or_else(|| self.web.search.api_key.as_ref()?.value())
            .or_else(|| self.variable("BRAVE_API_KEY"))
    }

    /// Newer releases of OpenClaw keep an engine's settings with its plugin.
    fn search_plugin(&self, plugin: &str, key: &str) -> Option<&str> {
        filled(self.resolved()["plugins"]["entries"][plugin]["config"]["webSearch"][key].as_str()?)
    }

    fn variable(&self, name: &str) -> Option<&str> {
        filled(self.env.get(name)?)
    }
}

fn filled(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}
