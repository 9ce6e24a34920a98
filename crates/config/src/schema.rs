//! The keys that Moltbot acts on, as they are written. Adding a field here is all it takes to read a new key.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use jiff::tz::TimeZone;
use moltbot_models::{Providers, ThinkingLevel};
use moltbot_policy::Rules;
use serde::Deserialize;

use crate::Secret;
use crate::paths::is_plain_name;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Root {
    pub agents: Agents,
    pub bindings: Vec<crate::bindings::Binding>,
    pub browser: crate::BrowserSettings,
    pub budget: crate::BudgetSettings,
    #[serde(rename = "canvasHost")]
    pub canvas_host: crate::canvas::CanvasHost,
    pub commands: crate::channels::Commands,
    pub cron: crate::CronSettings,
    pub gateway: Gateway,
    pub hooks: crate::HookSettings,
    pub marks: crate::MarkSettings,
    pub mcp: crate::McpSettings,
    pub messages: Messages,
    pub models: Models,
    pub plugins: crate::PluginSettings,
    pub policy: Rules,
    pub session: Session,
    pub skills: crate::SkillSettings,
    pub talk: crate::TalkSettings,
    pub tools: Tools,
    pub tts: Option<crate::speech::Tts>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Session {
    pub reset: crate::ResetSettings,
    pub send_policy: crate::SendPolicy,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Tools {
    pub agent_to_agent: crate::team::AgentToAgent,
    pub media: crate::speech::Media,
    pub web: crate::WebSettings,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Agents {
    pub defaults: AgentDefaults,
    pub list: Vec<AgentEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct AgentDefaults {
    pub workspace: Option<NonBlank>,
    pub model: ModelChoice,
    /// By model reference.
    pub models: BTreeMap<String, ModelOptions>,
    pub thinking_default: Option<ThinkingLevel>,
    pub compaction: crate::CompactionSettings,
    pub heartbeat: crate::unattended::Heartbeat,
    pub sandbox: crate::sandbox::Sandbox,
    pub skip_bootstrap: bool,
    pub bootstrap_max_chars: Option<NonZeroU32>,
    pub user_timezone: Option<NamedZone>,
    pub timeout_seconds: Option<NonZeroU32>,
    pub max_concurrent: Option<NonZeroU32>,
    pub subagents: crate::team::Subagents,
    pub memory_search: crate::memory::MemorySearch,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AgentEntry {
    pub id: AgentId,
    #[serde(default)]
    pub default: bool,
    pub name: Option<String>,
    pub workspace: Option<NonBlank>,
    #[serde(default)]
    pub model: ModelChoice,
    pub thinking_default: Option<ThinkingLevel>,
    pub heartbeat: Option<crate::unattended::Heartbeat>,
    pub skills: Option<Vec<String>>,
    #[serde(default)]
    pub sandbox: crate::sandbox::Sandbox,
    pub skip_bootstrap: Option<bool>,
    pub bootstrap_max_chars: Option<NonZeroU32>,
    #[serde(default)]
    pub policy: Rules,
    #[serde(default)]
    pub subagents: crate::team::Subagents,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ModelChoice {
    pub primary: Option<String>,
    pub fallbacks: Option<Vec<String>>,
    pub by_thinking: Option<BTreeMap<ThinkingLevel, String>>,
}

#[derive(Deserialize)]
pub(crate) struct ModelOptions {
    pub alias: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Gateway {
    pub port: Option<u16>,
    pub auth: GatewayAuth,
    pub http: crate::http_api::Http,
    pub reload: crate::reload::Reload,
    pub mode: crate::access::Mode,
    pub bind: crate::access::BindName,
    pub custom_bind_host: Option<std::net::IpAddr>,
    pub allowed_hosts: Vec<String>,
    pub trusted_proxies: Vec<crate::access::Proxy>,
    pub tls: crate::access::Tls,
    pub tailscale: crate::access::Tailscale,
    pub remote: crate::Remote,
    pub nodes: crate::nodes::Nodes,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub(crate) struct GatewayAuth {
    pub mode: Option<crate::access::AuthMode>,
    pub password: Option<Secret>,
    pub token: Option<Secret>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Messages {
    pub group_chat: crate::channels::GroupChat,
    pub queue: Queue,
    /// The older place of `tts`.
    pub tts: crate::speech::Tts,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Queue {
    pub mode: crate::QueueMode,
    pub cap: Option<NonZeroU32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Models {
    pub providers: Providers,
}

/// In lower case, since it names a folder and is part of session keys.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct AgentId(pub String);

impl Default for AgentId {
    fn default() -> Self {
        Self("main".to_owned())
    }
}

impl TryFrom<String> for AgentId {
    type Error = &'static str;

    fn try_from(id: String) -> Result<Self, Self::Error> {
        let id = id.trim().to_ascii_lowercase();
        if is_plain_name(&id) { Ok(Self(id)) } else { Err("expected up to 64 letters, digits, `-` and `_`") }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct NonBlank(pub String);

impl TryFrom<String> for NonBlank {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.trim() {
            "" => Err("is empty; give it a value, or remove it to get the default"),
            text => Ok(Self(text.to_owned())),
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct NamedZone(pub TimeZone);

impl TryFrom<String> for NamedZone {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        TimeZone::get(name.trim())
            .map(Self)
            .map_err(|_| "not a time zone that this machine knows; write a name such as Asia/Shanghai or UTC")
    }
}
