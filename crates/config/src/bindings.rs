//! `bindings`: which agent answers a message, by where it came from.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;

use crate::document::Node;
use crate::schema::{AgentId, NonBlank};
use crate::{AgentSettings, Config, Diagnostic};

/// Where a message came from, as far as it says.
#[derive(Debug, Clone, Copy, Default)]
pub struct Source<'a> {
    pub channel: &'a str,
    pub account: Option<&'a str>,
    /// The sender of a direct message, or else the group or room.
    pub peer: Option<(PeerKind, &'a str)>,
    pub guild: Option<&'a str>,
    pub team: Option<&'a str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PeerKind {
    #[serde(alias = "direct")]
    Dm,
    /// Chat apps differ in which of the two words they use.
    #[serde(alias = "channel")]
    Group,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Binding {
    /// The agent that answers.
    agent_id: AgentId,
    /// All that it names must match, in any letter case. The id `*` matches any.
    #[serde(rename = "match")]
    pattern: Pattern,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pattern {
    /// The chat app. Required.
    channel: NonBlank,
    /// One account on that app.
    account_id: Option<Id>,
    peer: Option<Peer>,
    /// A Discord server.
    guild_id: Option<Id>,
    /// A Slack workspace.
    team_id: Option<Id>,
}

#[derive(Debug, Clone, Deserialize)]
struct Peer {
    /// `direct` is the same as `dm`, and `channel` as `group`.
    kind: PeerKind,
    /// The sender's or the group's.
    id: Id,
}

/// Many chat apps' ids are numbers, and people write them as such.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Id(pub String);

impl Config {
    /// The agent of the narrowest binding that matches, and of equally narrow ones the first.
    pub fn bound_agent(&self, source: &Source<'_>) -> Option<&str> {
        let matching = self.bindings.iter().filter(|binding| binding.pattern.matches(source));
        Some(&matching.rev().max_by_key(|binding| binding.pattern.narrowness())?.agent_id.0)
    }

    /// What is bound to an agent, in words.
    pub fn bindings_of(&self, agent: &str) -> Vec<String> {
        let own = self.bindings.iter().filter(|binding| binding.agent_id.0 == agent);
        own.map(|binding| binding.pattern.to_string()).collect()
    }
}

/// A binding to nobody would hand its messages to the default agent, which may be allowed far more.
pub(crate) fn check(
    bindings: &[Binding],
    agents: &[AgentSettings],
    document: &Node,
) -> Result<(), Diagnostic> {
    let written = document.get("bindings").into_iter().flat_map(Node::children);
    let is_known = |binding: &Binding| agents.iter().any(|agent| agent.id == binding.agent_id.0);
    match bindings.iter().zip(written).find(|(binding, _)| !is_known(binding)) {
        Some((binding, node)) => {
            Err(node.place.says(format!("agents.list has no agent {}", binding.agent_id.0)))
        }
        None => Ok(()),
    }
}

impl Pattern {
    fn matches(&self, source: &Source<'_>) -> bool {
        let fits = |wanted: &Option<Id>, given| wanted.as_ref().is_none_or(|id| id.covers(given));
        let is_peer =
            |peer: &Peer| source.peer.is_some_and(|(kind, id)| kind == peer.kind && peer.id.covers(Some(id)));
        self.channel.0.eq_ignore_ascii_case(source.channel.trim())
            && fits(&self.account_id, source.account.or(Some("default")))
            && fits(&self.guild_id, source.guild)
            && fits(&self.team_id, source.team)
            && self.peer.as_ref().is_none_or(is_peer)
    }

    /// What it names, the most telling first.
    fn narrowness(&self) -> [bool; 5] {
        let names = |id: Option<&Id>| id.is_some_and(|id| id.0 != "*");
        [
            names(self.peer.as_ref().map(|peer| &peer.id)),
            self.peer.is_some(),
            names(self.guild_id.as_ref()),
            names(self.team_id.as_ref()),
            names(self.account_id.as_ref()),
        ]
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.channel.0)?;
        let peer =
            self.peer.as_ref().map(|peer| (if peer.kind == PeerKind::Dm { "dm" } else { "group" }, &peer.id));
        let ids = [("account", &self.account_id), ("guild", &self.guild_id), ("team", &self.team_id)];
        let named = ids.into_iter().filter_map(|(name, id)| Some((name, id.as_ref()?)));
        named.chain(peer).try_for_each(|(name, id)| write!(f, " {name}={}", id.0))
    }
}

impl Id {
    fn covers(&self, given: Option<&str>) -> bool {
        self.0 == "*" || given.is_some_and(|given| self.0.eq_ignore_ascii_case(given.trim()))
    }
}

impl TryFrom<Value> for Id {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(text) if !text.trim().is_empty() => Ok(Self(text.trim().to_owned())),
            Value::Number(number) if !number.is_f64() => Ok(Self(number.to_string())),
            _ => Err("expected an id, in quotes"),
        }
    }
}
