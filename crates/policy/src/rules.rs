//! The `policy` key of the config, as the owner writes it.
//!
//! Unknown keys are errors here, unlike elsewhere in the config: a misspelt `deny` must not open anything.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;

use crate::Principal;
use crate::lend::LendRules;
use crate::message::MessageRules;
use crate::node::NodeRules;

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    pub fs: FsRules,
    pub net: NetRules,
    pub env: EnvRules,
    /// By the name of a variable, or of a file in `credentials/`. Programs see a placeholder.
    pub secrets: BTreeMap<String, SecretRule>,
    pub spawn: SpawnRules,
    pub nodes: NodeRules,
    pub lend: LendRules,
    pub messages: MessageRules,
    pub limits: LimitRules,
    /// For a request that no rule covers. With nobody to ask, ask is deny. Default: `ask`.
    pub otherwise: Option<Otherwise>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FsRules {
    /// Paths and globs that may be read, with all below them.
    pub read: Vec<String>,
    /// Those that may be changed, and read.
    pub write: Vec<String>,
    /// Those that are closed, whatever allows them.
    pub deny: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct NetRules {
    /// Whether GET and HEAD may go to any public address. Default: `true`.
    pub web: Option<bool>,
    /// Hosts that may be sent any request. Naming a private address opens it.
    pub allow: Vec<String>,
    /// Hosts that are closed, whatever allows them.
    pub deny: Vec<String>,
    /// Whether a name that resolves into 198.18.0.0/15 counts as public, as it must behind a fake-IP proxy.
    pub fake_ip: Option<bool>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EnvRules {
    /// Variables whose values programs may see.
    pub allow: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SecretRule {
    /// Where its value may be sent.
    pub hosts: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SpawnRules {
    /// Native programs that start unasked.
    pub allow: Vec<SpawnRule>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SpawnRule {
    /// The program and the arguments that a command must begin with.
    pub argv: Vec<String>,
    /// Folders that it may change.
    #[serde(default)]
    pub write: Vec<String>,
    /// Hosts that it may reach.
    #[serde(default)]
    pub net: Vec<String>,
    /// Variables that it is given, with the real values of secrets.
    #[serde(default)]
    pub env: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct LimitRules {
    /// The time for one run, less that spent waiting for the owner. Default: 60,000.
    pub time_ms: Option<u64>,
    /// The memory for one run. Default: 256.
    pub memory_mb: Option<u32>,
    /// How many files one run may delete or replace unasked. Default: 100.
    pub lost_files: Option<u64>,
}

/// What happens to a request that no rule covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Otherwise {
    Ask,
    Deny,
}

/// What one run may use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// Time spent waiting for the owner does not count.
    pub time: Duration,
    pub memory_bytes: u64,
    /// How many files it may delete or replace without a question.
    pub lost_files: u64,
}

/// A rule that cannot be understood.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{key} has {rule:?}, which {problem}")]
pub struct RuleError {
    pub key: &'static str,
    pub rule: String,
    pub problem: String,
}

impl Rules {
    /// Lists add up; for a single value the last layer that has one wins.
    pub(crate) fn merge(layers: &[&Self]) -> Self {
        let mut all = Self::default();
        for &layer in layers {
            let Self { fs, net, env, secrets, spawn, nodes, lend, messages, limits, otherwise } =
                layer.clone();
            all.fs.read.extend(fs.read);
            all.fs.write.extend(fs.write);
            all.fs.deny.extend(fs.deny);
            all.net.web = net.web.or(all.net.web);
            all.net.allow.extend(net.allow);
            all.net.deny.extend(net.deny);
            all.net.fake_ip = net.fake_ip.or(all.net.fake_ip);
            all.env.allow.extend(env.allow);
            all.secrets.extend(secrets);
            all.spawn.allow.extend(spawn.allow);
            all.nodes.allow.extend(nodes.allow);
            all.nodes.deny.extend(nodes.deny);
            all.lend.allow.extend(lend.allow);
            all.lend.deny.extend(lend.deny);
            all.messages.allow.extend(messages.allow);
            all.messages.deny.extend(messages.deny);
            all.limits.time_ms = limits.time_ms.or(all.limits.time_ms);
            all.limits.memory_mb = limits.memory_mb.or(all.limits.memory_mb);
            all.limits.lost_files = limits.lost_files.or(all.limits.lost_files);
            all.otherwise = otherwise.or(all.otherwise);
        }
        all
    }

    /// A guest keeps only the rules that restrict.
    pub(crate) fn inherited_by(self, principal: Principal) -> Self {
        match principal {
            Principal::Owner => self,
            Principal::Guest => Self {
                fs: FsRules { deny: self.fs.deny, ..FsRules::default() },
                net: NetRules { allow: Vec::new(), ..self.net },
                messages: MessageRules { allow: Vec::new(), ..self.messages },
                limits: self.limits,
                ..Self::default()
            },
        }
    }
}

impl LimitRules {
    pub(crate) fn or_default(self) -> Limits {
        Limits {
            time: Duration::from_millis(self.time_ms.unwrap_or(60_000)),
            memory_bytes: u64::from(self.memory_mb.unwrap_or(256)) << 20,
            lost_files: self.lost_files.unwrap_or(100),
        }
    }
}
