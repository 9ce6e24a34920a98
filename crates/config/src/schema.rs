//! The keys that Moltbot acts on, as they are written. Adding a field here is all it takes to read a new key.

use std::collections::BTreeMap;
use std::mem::take;
use std::num::NonZeroU32;

use jiff::tz::TimeZone;
use moltbot_models::{Providers, ThinkingLevel};
use moltbot_policy::Rules;
use serde::Deserialize;

use crate::Secret;
use crate::paths::is_plain_name;
use crate::tool_lists::{Denial, Exec, Lists, Nested, Pattern, Profile, ToolLists};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Root {
    pub agents: Agents,
    /// Which agent answers, by where a message came from. The narrowest match wins.
    pub bindings: Vec<crate::bindings::Binding>,
    pub browser: crate::BrowserSettings,
    /// A ceiling on what all agents together spend in a day.
    pub budget: crate::BudgetSettings,
    #[serde(rename = "canvasHost")]
    pub canvas_host: crate::canvas::CanvasHost,
    pub commands: crate::channels::Commands,
    /// The scheduler, which runs jobs as they fall due.
    pub cron: crate::CronSettings,
    pub gateway: Gateway,
    pub hooks: crate::HookSettings,
    pub marks: crate::MarkSettings,
    pub mcp: crate::McpSettings,
    pub messages: Messages,
    pub models: Models,
    pub plugins: crate::PluginSettings,
    /// Rules that add to the built-in preset.
    pub policy: Rules,
    /// How long sessions and saved files are kept, in days. 0 means for ever.
    pub retention: crate::RetentionSettings,
    pub session: Session,
    pub skills: crate::SkillSettings,
    pub talk: crate::TalkSettings,
    pub tools: Tools,
    /// Text to speech.
    pub tts: Option<crate::speech::Tts>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Session {
    /// When the main session starts afresh.
    pub reset: crate::ResetSettings,
    /// Which sessions may send to chat apps.
    pub send_policy: crate::SendPolicy,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Tools {
    /// Which agents reach each other's sessions.
    pub agent_to_agent: crate::team::AgentToAgent,
    pub media: crate::speech::Media,
    pub web: crate::WebSettings,
    // The fields of `ToolLists`. Flattening it would hide misspelt keys.
    /// The set of tools to begin with. Default: `full`.
    profile: Option<Profile>,
    /// The only tools that may be used. Empty allows all.
    allow: Vec<Pattern>,
    /// Tools to add to the profile.
    also_allow: Option<Vec<Pattern>>,
    /// Tools that may not be used.
    deny: Vec<Denial>,
    /// Further lists. They bind every model, whichever provider they name.
    by_provider: BTreeMap<String, Lists>,
    /// Further lists. They bind every guest, whichever sender they name.
    tools_by_sender: BTreeMap<String, Lists>,
    exec: Exec,
    /// Further lists for sessions in a container.
    sandbox: Nested,
    /// Further lists for sub-agents.
    subagents: Nested,
}

impl Tools {
    pub fn take_lists(&mut self) -> ToolLists {
        ToolLists {
            profile: self.profile,
            allow: take(&mut self.allow),
            also_allow: self.also_allow.take(),
            deny: take(&mut self.deny),
            by_provider: take(&mut self.by_provider),
            tools_by_sender: take(&mut self.tools_by_sender),
            exec: take(&mut self.exec),
            sandbox: take(&mut self.sandbox),
            subagents: take(&mut self.subagents),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Agents {
    pub defaults: AgentDefaults,
    /// The agents. Default: one, `main`.
    pub list: Vec<AgentEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct AgentDefaults {
    /// The default agent's folder. A relative path starts at the main config file's. Default: `~/clawd`.
    pub workspace: Option<NonBlank>,
    /// A model's name alone stands for `{ primary: NAME }`.
    pub model: ModelChoice,
    /// Options for each `provider/model`.
    pub models: BTreeMap<String, ModelOptions>,
    /// `off`, `minimal`, `low`, `medium`, `high` or `xhigh`. Default: the model's own.
    pub thinking_default: Option<ThinkingLevel>,
    pub compaction: crate::CompactionSettings,
    /// The periodic run through `HEARTBEAT.md`.
    pub heartbeat: crate::unattended::Heartbeat,
    /// Runs native programs in Docker containers.
    pub sandbox: crate::sandbox::Sandbox,
    /// Creates the workspace with no starter files. Default: `false`.
    pub skip_bootstrap: bool,
    /// Characters of each workspace file that go into the prompt. Default: 20,000.
    pub bootstrap_max_chars: Option<NonZeroU32>,
    /// An IANA name, such as `Europe/Berlin`. Default: the machine's.
    pub user_timezone: Option<NamedZone>,
    /// The longest that a turn may take. Default: 600.
    pub timeout_seconds: Option<NonZeroU32>,
    /// How many turns run at once. Default: 32.
    pub max_concurrent: Option<NonZeroU32>,
    pub subagents: crate::team::Subagents,
    /// An embeddings model, to search notes by meaning. Its provider is sent every note. Default: none.
    pub memory_search: crate::memory::MemorySearch,
    /// Lists of tools for every agent, besides those at the top level.
    pub tools: ToolLists,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AgentEntry {
    /// Required. Up to 64 letters, digits, `-` and `_`, in any case.
    pub id: AgentId,
    /// Makes it the default agent. The first that has this counts, or else the first in the list.
    #[serde(default)]
    pub default: bool,
    /// What it calls itself.
    pub name: Option<String>,
    /// Default: `~/clawd-<id>`, unless it is the default agent.
    pub workspace: Option<NonBlank>,
    #[serde(default)]
    pub model: ModelChoice,
    /// Overrides `agents.defaults.thinkingDefault`.
    pub thinking_default: Option<ThinkingLevel>,
    /// If any agent has one, those agents beat and no others.
    pub heartbeat: Option<crate::unattended::Heartbeat>,
    /// The only skills that it uses. Default: all that are eligible.
    pub skills: Option<Vec<String>>,
    /// Overrides the defaults key by key. Binds and variables add up.
    #[serde(default)]
    pub sandbox: crate::sandbox::Sandbox,
    /// Overrides `agents.defaults.skipBootstrap`.
    pub skip_bootstrap: Option<bool>,
    /// Overrides `agents.defaults.bootstrapMaxChars`.
    pub bootstrap_max_chars: Option<NonZeroU32>,
    /// Adds to the top-level rules: lists are joined, and its single values win.
    #[serde(default)]
    pub policy: Rules,
    /// Lists of tools, besides those at the top level.
    #[serde(default)]
    pub tools: ToolLists,
    #[serde(default)]
    pub subagents: crate::team::Subagents,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ModelChoice {
    /// `provider/model`, a provider or an alias. Default: chosen from your providers and keys.
    pub primary: Option<String>,
    /// The models to try, in order, when it fails.
    pub fallbacks: Option<Vec<String>>,
    /// By thinking level, a model to take the primary's place.
    pub by_thinking: Option<BTreeMap<ThinkingLevel, String>>,
}

#[derive(Deserialize)]
pub(crate) struct ModelOptions {
    /// A short name for it.
    pub alias: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Gateway {
    /// `MOLTBOT_GATEWAY_PORT` overrides it. Default: 18789.
    pub port: Option<u16>,
    pub auth: GatewayAuth,
    pub http: crate::http_api::Http,
    pub reload: crate::reload::Reload,
    /// With `remote`, commands use `remote.url`, and `moltbot gateway` refuses to start. Default: `local`.
    pub mode: crate::access::Mode,
    /// `lan` is every IPv4 address, `tailnet` the machine's Tailscale address, and `custom` is
    /// `customBindHost`. Loopback is always served too. Default: `loopback`, which `auto` also means.
    pub bind: crate::access::BindName,
    /// An IP address.
    pub custom_bind_host: Option<std::net::IpAddr>,
    /// Further names that the gateway goes by, such as a reverse proxy's.
    pub allowed_hosts: Vec<String>,
    /// Addresses or ranges whose `X-Forwarded-For` and `X-Forwarded-Host` are believed.
    pub trusted_proxies: Vec<crate::access::Proxy>,
    pub tls: crate::access::Tls,
    pub tailscale: crate::access::Tailscale,
    pub remote: crate::Remote,
    pub nodes: crate::nodes::Nodes,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub(crate) struct GatewayAuth {
    /// With `none` or `trusted-proxy` the gateway refuses to start. Default: `password` if one is set, else
    /// `token`.
    pub mode: Option<crate::access::AuthMode>,
    /// `MOLTBOT_GATEWAY_PASSWORD` overrides it.
    pub password: Option<Secret>,
    /// `MOLTBOT_GATEWAY_TOKEN` overrides it. Default: one that is made on the first run.
    pub token: Option<Secret>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Messages {
    pub group_chat: crate::channels::GroupChat,
    pub queue: Queue,
    /// The older place of `tts`, which is read if that is absent.
    pub tts: crate::speech::Tts,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Queue {
    /// What becomes of a message that arrives during a turn. Default: `followup`.
    pub mode: crate::QueueMode,
    /// How many messages may wait in a session. Default: 1,000.
    pub cap: Option<NonZeroU32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Models {
    /// By a name of your choice. A built-in provider needs only the keys that differ.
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
