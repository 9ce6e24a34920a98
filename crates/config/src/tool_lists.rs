//! `tools.profile`, `tools.allow`, `tools.deny` and their kin: which tools an agent has at all.
//!
//! The names and groups are those of Clawdbot and OpenClaw. Each list only takes away, and `policy` still decides
//! what the remaining tools may reach.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::document::{self, Node};
use crate::{Diagnostic, suggestions};

/// The keys of [`ToolLists`].
pub(crate) const KEYS: [&str; 9] =
    ["profile", "allow", "alsoAllow", "deny", "byProvider", "toolsBySender", "exec", "sandbox", "subagents"];

/// Each tool, and the other names that cover it. A program can do whatever a command can, so `exec` covers `run`.
const NAMES: [(&str, &str); 21] = [
    ("read", "group:fs"),
    ("write", "group:fs"),
    ("edit", "group:fs"),
    ("multi_edit", "group:fs edit"),
    ("exec", "group:runtime bash"),
    ("run", "group:runtime exec bash code_execution"),
    ("process", "group:runtime"),
    ("memory_search", "group:memory group:openclaw"),
    ("memory_get", "group:memory group:openclaw"),
    ("web_fetch", "group:web group:openclaw"),
    ("web_search", "group:web group:openclaw"),
    ("extract", "group:web group:openclaw"),
    ("message", "group:messaging group:openclaw"),
    ("browser", "group:ui group:openclaw"),
    ("canvas", "group:ui"),
    ("cron", "group:automation automations group:openclaw"),
    ("nodes", "group:nodes group:openclaw"),
    ("sessions_list", "group:sessions group:openclaw"),
    ("sessions_history", "group:sessions group:openclaw"),
    ("sessions_send", "group:sessions group:openclaw"),
    ("sessions_spawn", "group:sessions group:openclaw"),
];
/// These cover the tools of every MCP server and plugin.
const SETS: [&str; 2] = ["group:plugins", "bundle-mcp"];
const EMPTY_GROUPS: [&str; 2] = ["group:agents", "group:media"];

/// As written under `tools`, at the top level or for an agent.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ToolLists {
    /// The set of tools to begin with. Default: `full`.
    pub profile: Option<Profile>,
    /// The only tools that may be used. Empty allows all.
    pub allow: Vec<Pattern>,
    /// Tools to add to the profile.
    pub also_allow: Option<Vec<Pattern>>,
    /// Tools that may not be used.
    pub deny: Vec<Denial>,
    /// Further lists. They bind every model, whichever provider they name.
    pub by_provider: BTreeMap<String, Lists>,
    /// Further lists. They bind every guest, whichever sender they name.
    pub tools_by_sender: BTreeMap<String, Lists>,
    pub exec: Exec,
    /// Further lists for sessions in a container.
    pub sandbox: Nested,
    /// Further lists for sub-agents.
    pub subagents: Nested,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Lists {
    /// The set of tools to begin with. Default: `full`.
    profile: Option<Profile>,
    /// The only tools that may be used. Empty allows all.
    allow: Vec<Pattern>,
    /// Tools to add to the profile.
    also_allow: Vec<Pattern>,
    /// Tools that may not be used.
    deny: Vec<Denial>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Nested {
    tools: Lists,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Exec {
    /// `deny` withholds `exec`, `run` and `process`. The others leave the decision to `policy`.
    security: Option<Security>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Security {
    Deny,
    Allowlist,
    Full,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Profile {
    Minimal,
    Coding,
    Messaging,
    Full,
}

/// A name in lower case, in which `*` stands for any text.
#[derive(Debug, Clone, Deserialize)]
#[serde(from = "String")]
pub(crate) struct Pattern(String);

/// A pattern that is no slip for another, since a slip would deny nothing.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Denial(Pattern);

/// What some lists depend on.
#[derive(Debug, Clone, Copy, Default)]
pub struct ToolUser {
    pub is_guest: bool,
    pub is_subagent: bool,
    pub is_contained: bool,
}

/// The lists of one agent. A tool must pass them all.
#[derive(Debug, Clone, Default)]
pub struct ToolGates(Vec<Gate>);

#[derive(Debug, Clone)]
struct Gate {
    key: &'static str,
    binds: fn(ToolUser) -> bool,
    /// `None` allows all.
    allow: Option<Vec<Pattern>>,
    deny: Vec<Pattern>,
}

impl ToolGates {
    /// `layers` has the widest first. Of profiles, `alsoAllow` and `exec.security`, the last one given counts.
    pub(crate) fn new(layers: [&ToolLists; 3], in_chats: &[Lists]) -> Self {
        let narrowest = || layers.into_iter().rev();
        let also = narrowest().find_map(|layer| layer.also_allow.as_deref()).unwrap_or_default();
        let profile = narrowest().find_map(|layer| layer.profile);
        let mut gates = vec![Gate::of_profile("tools.profile", |_| true, profile, also)];
        if narrowest().find_map(|layer| layer.exec.security) == Some(Security::Deny) {
            let deny = vec![Pattern("group:runtime".to_owned())];
            gates.push(Gate { key: "tools.exec.security", binds: |_| true, allow: None, deny });
        }
        for layer in layers {
            gates.push(Gate::of_lists("tools.allow", |_| true, &layer.allow, &[], &[]));
            gates.push(Gate::of_lists("tools.deny", |_| true, &[], &[], &layer.deny));
            // A turn may fall back to any model, so one provider's lists bind them all.
            gates.extend(layer.by_provider.values().flat_map(|it| it.gates("tools.byProvider", |_| true)));
            let by_sender = layer.tools_by_sender.values();
            gates.extend(by_sender.flat_map(|it| it.gates("tools.toolsBySender", |user| user.is_guest)));
            gates.extend(layer.sandbox.tools.gates("tools.sandbox.tools", |user| user.is_contained));
            gates.extend(layer.subagents.tools.gates("tools.subagents.tools", |user| user.is_subagent));
        }
        gates.extend(in_chats.iter().flat_map(|it| it.gates("a chat's list of tools", |user| user.is_guest)));
        gates.retain(|gate| gate.allow.is_some() || !gate.deny.is_empty());
        Self(gates)
    }

    /// Those that bind `user`.
    #[must_use]
    pub fn binding(&self, user: ToolUser) -> Self {
        Self(self.0.iter().filter(|gate| (gate.binds)(user)).cloned().collect())
    }

    /// The key that withholds a built-in tool, if one does.
    pub fn withholding(&self, tool: &str) -> Option<&'static str> {
        let others = NAMES.iter().filter(|(name, _)| *name == tool).flat_map(|(_, others)| others.split(' '));
        let covers =
            |pattern: &Pattern| pattern.matches(tool) || others.clone().any(|name| pattern.0 == name);
        self.0.iter().find(|gate| !gate.passes(covers, covers)).map(|gate| gate.key)
    }

    /// The same for a tool of an MCP server or a plugin, or with no `tool`, for all of them at once.
    ///
    /// A bare name denies such a tool but does not allow it, or `read` would allow every server's.
    pub fn withholding_from_set(&self, set: &str, tool: Option<&str>) -> Option<&'static str> {
        let full = plain(&format!("{set}__{}", tool.unwrap_or_default()));
        let covers = |pattern: &Pattern| {
            SETS.contains(&pattern.0.as_str()) || Pattern(plain(&pattern.0)).matches(&full)
        };
        let allows =
            |pattern: &Pattern| covers(pattern) || tool.is_none() && plain(&pattern.0).starts_with(&full);
        let denies = |pattern: &Pattern| {
            covers(pattern) || tool.into_iter().chain([set]).any(|bare| plain(bare) == plain(&pattern.0))
        };
        self.0.iter().find(|gate| !gate.passes(allows, denies)).map(|gate| gate.key)
    }
}

/// The lists that stand anywhere under `channels`. One that is not understood denies everything.
pub(crate) fn in_chats(root: &Node, warnings: &mut Vec<Diagnostic>) -> Vec<Lists> {
    let (mut found, mut waiting) = (Vec::new(), Vec::from_iter(root.get("channels")));
    while let Some(node) = waiting.pop() {
        if !is_chats_list(&node.place.keys()) {
            waiting.extend(node.children());
            continue;
        }
        let read = document::deserialize(node).and_then(|(lists, unread)| match unread.first() {
            Some(unread) => Err(unread.node.place.says("unknown key")),
            None => Ok(lists),
        });
        found.push(read.unwrap_or_else(|mut problem| {
            problem.message += ". Until this is mended, guests have no tools";
            warnings.push(problem);
            Lists { deny: vec![Denial(Pattern("*".to_owned()))], ..Lists::default() }
        }));
    }
    found
}

fn is_chats_list(keys: &[&str]) -> bool {
    match keys {
        // A room or an account may be called so.
        [.., "accounts" | "channels" | "groups" | "guilds" | "rooms" | "topics", "tools"] => false,
        _ => matches!(keys, [.., "tools"] | [.., "toolsBySender", _]),
    }
}

/// A program writes `_` for each sign in a tool's name, and OpenClaw writes `-`.
fn plain(name: &str) -> String {
    name.to_lowercase().replace(|c: char| !c.is_alphanumeric() && c != '*', "_")
}

impl Lists {
    fn gates(&self, key: &'static str, binds: fn(ToolUser) -> bool) -> [Gate; 2] {
        [
            Gate::of_profile(key, binds, self.profile, &self.also_allow),
            Gate::of_lists(key, binds, &self.allow, &self.also_allow, &self.deny),
        ]
    }
}

impl Gate {
    fn of_profile(
        key: &'static str,
        binds: fn(ToolUser) -> bool,
        profile: Option<Profile>,
        also: &[Pattern],
    ) -> Self {
        let names = profile.and_then(|profile| match profile {
            Profile::Minimal => Some("session_status"),
            Profile::Coding => {
                Some("group:fs group:runtime group:web group:sessions group:memory cron bundle-mcp")
            }
            Profile::Messaging => Some("group:messaging group:sessions bundle-mcp"),
            Profile::Full => None,
        });
        let allow = names.map(|names| {
            names.split(' ').map(|name| Pattern(name.to_owned())).chain(also.to_vec()).collect()
        });
        Self { key, binds, allow, deny: Vec::new() }
    }

    fn of_lists(
        key: &'static str,
        binds: fn(ToolUser) -> bool,
        allow: &[Pattern],
        also: &[Pattern],
        deny: &[Denial],
    ) -> Self {
        let allow = (!allow.is_empty()).then(|| [allow, also].concat());
        Self { key, binds, allow, deny: deny.iter().map(|denial| denial.0.clone()).collect() }
    }

    fn passes(&self, allows: impl Fn(&Pattern) -> bool, denies: impl Fn(&Pattern) -> bool) -> bool {
        !self.deny.iter().any(denies) && self.allow.as_ref().is_none_or(|allow| allow.iter().any(allows))
    }
}

impl Pattern {
    fn matches(&self, name: &str) -> bool {
        let mut parts = self.0.split('*');
        let rest = name.strip_prefix(parts.next().unwrap_or_default());
        let Some(last) = parts.next_back() else { return rest == Some("") };
        rest.and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)))
            .is_some_and(|rest| rest.ends_with(last))
    }
}

impl From<String> for Pattern {
    fn from(name: String) -> Self {
        Self(match name.trim().to_lowercase().as_str() {
            "group:clawdbot" | "group:moltbot" => "group:openclaw".to_owned(),
            name => name.to_owned(),
        })
    }
}

impl TryFrom<String> for Denial {
    type Error = String;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let pattern = Pattern::from(name);
        let known = NAMES.iter().flat_map(|(name, others)| others.split(' ').chain([*name]));
        let known = known.chain(SETS).chain(EMPTY_GROUPS);
        if pattern.0.contains('*') && !pattern.0.starts_with("group:")
            || known.clone().any(|name| name == pattern.0)
        {
            return Ok(Self(pattern));
        }
        match suggestions::nearest(&pattern.0, known) {
            Some(meant) => Err(format!("names no tool; did you mean `{meant}`?")),
            None if pattern.0.starts_with("group:") => Err("names no group of tools".to_owned()),
            None => Ok(Self(pattern)),
        }
    }
}
