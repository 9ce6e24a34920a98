//! A model with everything settled that a request needs.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::Deserialize;
use url::{Host, Url};

use crate::client::Header;
use crate::{Compat, Prices, ThinkingLevel};

/// Made by [`choose`](crate::choose). It displays as `provider/id`.
#[derive(Debug, Clone, PartialEq)]
pub struct Model {
    pub provider: String,
    pub id: String,
    pub api: Api,
    pub base_url: Url,
    pub key: Option<Secret>,
    /// The provider's other keys, for [`Failover`](crate::Failover).
    pub spare_keys: Vec<Secret>,
    /// Whether the key goes in `Authorization` even where the format has a header of its own.
    pub auth_header: bool,
    pub headers: BTreeMap<String, Secret>,
    pub context_window: u64,
    /// The limit on a reply. Without one, the server's own applies.
    pub max_tokens: Option<u64>,
    pub reads_images: bool,
    /// Whether it may be able to think. One that is known not to is sent no level.
    pub reasons: bool,
    /// Without a level, the model's own default applies.
    pub thinking: Option<ThinkingLevel>,
    /// Whether its own earlier reasoning goes back to it.
    pub replays_reasoning: bool,
    pub cost: Option<Prices>,
    pub compat: Compat,
    /// How long the provider may stay silent before the request fails.
    pub idle_timeout: Duration,
}

impl Model {
    pub(crate) fn is_hosted_at(&self, domain: &str) -> bool {
        self.base_url.domain() == Some(domain)
    }

    pub(crate) fn thinking_to_ask(&self) -> Option<ThinkingLevel> {
        self.thinking.filter(|_| self.reasons)
    }

    pub fn is_on_this_machine(&self) -> bool {
        is_loopback(&self.base_url)
    }

    pub(crate) fn bearer(&self) -> Option<Header> {
        self.key.as_ref().map(|key| ("authorization", format!("Bearer {}", key.expose())))
    }

    /// The key in the format's own header, unless the owner asked for `Authorization`.
    pub(crate) fn key_header(&self, name: &'static str) -> Option<Header> {
        if self.auth_header { self.bearer() } else { Some((name, self.key.as_ref()?.expose().to_owned())) }
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.provider, self.id)
    }
}

/// A wire format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    OpenAiCompletions,
    OpenAiResponses,
    AnthropicMessages,
    Gemini,
}

impl Api {
    /// Its name in configs and transcripts.
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAiCompletions => "openai-completions",
            Self::OpenAiResponses => "openai-responses",
            Self::AnthropicMessages => "anthropic-messages",
            Self::Gemini => "google-generative-ai",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        [Self::OpenAiCompletions, Self::OpenAiResponses, Self::AnthropicMessages, Self::Gemini]
            .into_iter()
            .find(|api| api.name().eq_ignore_ascii_case(name.trim()))
    }
}

/// Text that `Debug` does not show.
#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        // People copy `0.0.0.0` from a server's log, and it too means this machine.
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}
