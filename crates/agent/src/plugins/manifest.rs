//! `moltbot.plugin.json`: what a plugin adds and what it needs. Reading it runs none of the plugin.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::num::NonZeroU32;
use std::path::{Component, Path, PathBuf};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::MANIFEST_FILE;
use super::schema::Schema;
use crate::skills::{Permission, permissions, slug};
use crate::tools::dynamic::SEPARATOR;

const MAX_BYTES: u64 = 256 << 10;
/// With the separator, two names fit the 64 characters that providers allow a tool's.
const MAX_NAME_CHARS: usize = 31;
const PEERS: [&str; 2] = ["openclaw", "clawdbot"];
pub(super) const NODE_PLUGIN: &str = "it is a Node plugin for OpenClaw or Clawdbot. Those run with all of their \
    owner's rights, so Moltbot does not load them; docs/plugins.md says how to port one";

/// Unknown keys are errors: a misspelt hook would otherwise guard nothing.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Manifest {
    pub id: String,
    pub description: String,
    #[serde(default)]
    pub version: String,
    #[serde(default = "default_main")]
    pub(super) main: PathBuf,
    #[serde(default)]
    pub tools: BTreeMap<String, ToolSpec>,
    #[serde(default)]
    pub hooks: BTreeSet<Hook>,
    /// Folders of skills.
    #[serde(default)]
    pub skills: Vec<PathBuf>,
    pub channel: Option<ChannelSpec>,
    pub(super) config_schema: Option<Schema>,
    #[serde(default, rename = "permissions")]
    declared: Map<String, Value>,
    /// All that the owner must accept, its hooks and its channel included.
    #[serde(skip)]
    pub permissions: BTreeSet<Permission>,
    #[serde(rename = "$schema")]
    _for_editors: Option<IgnoredAny>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolSpec {
    pub description: String,
    #[serde(default)]
    pub(crate) parameters: Schema,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ChannelSpec {
    /// The pause between two polls.
    pub poll_seconds: NonZeroU32,
    /// The longest message that the service takes.
    pub text_limit: Option<usize>,
}

/// These have the names of the peer's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hook {
    MessageReceived,
    BeforeToolCall,
    MessageSending,
    AgentEnd,
}

impl Hook {
    pub fn name(self) -> &'static str {
        match self {
            Self::MessageReceived => "message_received",
            Self::BeforeToolCall => "before_tool_call",
            Self::MessageSending => "message_sending",
            Self::AgentEnd => "agent_end",
        }
    }

    /// A verb phrase, for the owner.
    pub(crate) fn power(self) -> &'static str {
        match self {
            Self::MessageReceived => "read every message to the agent, and add notes to it",
            Self::BeforeToolCall => "read every tool call with its arguments, and block it",
            Self::MessageSending => "read, change or withhold every reply to a chat app",
            Self::AgentEnd => "read the answer of every turn",
        }
    }
}

impl Manifest {
    /// The error is a clause about the manifest in `folder`.
    pub(super) fn read(folder: &Path) -> Result<Self, String> {
        let mut bytes = Vec::new();
        let file = File::open(folder.join(MANIFEST_FILE));
        match file.and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)) {
            Ok(length) if length as u64 > MAX_BYTES => {
                return Err(format!("it is over {} KB", MAX_BYTES >> 10));
            }
            Ok(_) => {}
            Err(_) if is_node_plugin(folder) => return Err(NODE_PLUGIN.to_owned()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err("there is no such file".to_owned());
            }
            Err(error) => return Err(error.to_string()),
        }
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let json: Value = jsonc_parser::parse_to_serde_value(&text, &jsonc_parser::ParseOptions::default())
            .map_err(|error| format!("it is not JSON: {error}"))?;
        if json.get("configSchema").is_some() && is_node_plugin(folder) {
            // For a while, Clawdbot's manifest had our name.
            return Err(NODE_PLUGIN.to_owned());
        }
        let mut manifest: Self = serde_path_to_error::deserialize(json).map_err(|error| error.to_string())?;
        manifest.check(folder)?;
        manifest.permissions = manifest.wanted()?;
        Ok(manifest)
    }

    fn check(&self, folder: &Path) -> Result<(), String> {
        if !is_id(&self.id) {
            return Err(format!("id: use at most {MAX_NAME_CHARS} small letters, digits and single hyphens"));
        }
        if let Some(name) = self.tools.keys().find(|name| !is_tool_name(name)) {
            return Err(format!(
                "tools: {name:?} is no name; use at most {MAX_NAME_CHARS} letters, digits and single underscores"
            ));
        }
        let inside = |path: &Path| {
            let is_inside =
                path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
            is_inside.then(|| folder.join(path))
        };
        if let Some(path) = self.skills.iter().find(|path| !inside(path).is_some_and(|path| path.is_dir())) {
            return Err(format!("skills: {path:?} is not a folder in the plugin"));
        }
        let has_code = !self.tools.is_empty() || !self.hooks.is_empty() || self.channel.is_some();
        match has_code {
            true if !inside(&self.main).is_some_and(|path| path.is_file()) => {
                Err(format!("main: {:?} is not a file in the plugin", self.main))
            }
            false if self.skills.is_empty() => Err("it adds no tools, hooks, skills or channel".to_owned()),
            _ => Ok(()),
        }
    }

    /// Too slow for each turn, and so left to installing.
    pub(super) fn check_schemas(&self) -> Result<(), String> {
        let tools =
            self.tools.iter().map(|(name, tool)| (format!("tools.{name}.parameters"), &tool.parameters));
        let mut all =
            tools.chain(self.config_schema.iter().map(|schema| ("configSchema".to_owned(), schema)));
        all.try_for_each(|(key, schema)| {
            schema.compile().map(drop).map_err(|problem| format!("{key}: {problem}"))
        })
    }

    fn wanted(&self) -> Result<BTreeSet<Permission>, String> {
        if self.declared.contains_key("spawn") {
            return Err("permissions.spawn: a plugin cannot start native programs; a skill can".to_owned());
        }
        let mut wanted = permissions::parse(&self.declared.clone().into())?;
        wanted.extend(self.hooks.iter().map(|&hook| Permission::Hook { hook }));
        wanted.extend(self.channel.map(|_| Permission::Channel));
        Ok(wanted)
    }
}

/// An id is also the name of a folder, a chat app and a set of tools.
pub(super) fn is_id(id: &str) -> bool {
    id.is_ascii() && (1..=MAX_NAME_CHARS).contains(&id.len()) && slug(id) == id
}

fn is_tool_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.len() <= MAX_NAME_CHARS
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !name.contains(SEPARATOR)
}

/// Whether the folder has the peer's manifest, or names its entry points as the peer's plugins do.
pub(super) fn is_node_plugin(folder: &Path) -> bool {
    let package = fs::read(folder.join("package.json")).unwrap_or_default();
    let package: Value = serde_json::from_slice(&package).unwrap_or_default();
    let has_manifest = PEERS.iter().any(|peer| folder.join(format!("{peer}.plugin.json")).is_file());
    (has_manifest && !folder.join(MANIFEST_FILE).is_file())
        || PEERS.iter().chain(&["moltbot"]).any(|peer| package[peer]["extensions"].is_array())
}

fn default_main() -> PathBuf {
    "index.ts".into()
}
