//! `gateway.nodes`: the commands that may be sent to nodes at all, whoever asks.

use serde::Deserialize;

use crate::Config;

/// Clawdbot has the two flat keys, and OpenClaw the nested ones. Where both are written, they add up.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Nodes {
    /// Commands that nodes may be sent besides the usual ones. A pattern may end in `*`.
    allow_commands: Vec<String>,
    /// Those that they may not be sent. A denial wins.
    deny_commands: Vec<String>,
    commands: Commands,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct Commands {
    /// As `allowCommands`.
    allow: Vec<String>,
    /// As `denyCommands`.
    deny: Vec<String>,
}

impl Config {
    /// The patterns of commands that nodes may be sent, besides the usual ones.
    pub fn allowed_node_commands(&self) -> impl Iterator<Item = &str> {
        let nodes = &self.gateway.nodes;
        nodes.allow_commands.iter().chain(&nodes.commands.allow).map(String::as_str)
    }

    /// The patterns of commands that no node may be sent.
    pub fn denied_node_commands(&self) -> impl Iterator<Item = &str> {
        let nodes = &self.gateway.nodes;
        nodes.deny_commands.iter().chain(&nodes.commands.deny).map(String::as_str)
    }
}
