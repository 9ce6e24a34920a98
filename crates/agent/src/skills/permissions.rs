//! What a skill may ask for: the parts of a policy that allow something, one line at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use moltbot_policy::spawn::quote;
use moltbot_policy::{EnvRules, Places, Policy, Principal, Rules, SecretRule, SpawnRule, SpawnRules};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::plugins::Hook;

/// Nobody reads a longer list before saying yes.
const MAX_PERMISSIONS: usize = 50;

/// Approvals are stored in this JSON form.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Permission {
    Read {
        path: String,
    },
    Write {
        path: String,
    },
    Net {
        host: String,
    },
    Variable {
        name: String,
    },
    Secret {
        name: String,
        host: String,
    },
    Run {
        argv: Vec<String>,
        write: Vec<String>,
        net: Vec<String>,
        env: Vec<String>,
    },
    /// Only a plugin asks for these two.
    Hook {
        hook: Hook,
    },
    Channel,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Declared {
    fs: Files,
    net: Hosts,
    env: EnvRules,
    secrets: BTreeMap<String, SecretRule>,
    spawn: SpawnRules,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Files {
    read: Vec<String>,
    write: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Hosts {
    allow: Vec<String>,
}

pub(crate) fn parse(written: &Value) -> Result<BTreeSet<Permission>, String> {
    // Some published skills have a list of mere words here, which asks for nothing that a rule could give.
    if !written.is_object() {
        return Ok(BTreeSet::new());
    }
    let Declared { fs, net, env, secrets, spawn } = serde_path_to_error::deserialize(written)
        .map_err(|error| format!("its permissions are not understood: {error}"))?;
    let mut all = BTreeSet::new();
    all.extend(fs.read.into_iter().map(|path| Permission::Read { path }));
    all.extend(fs.write.into_iter().map(|path| Permission::Write { path }));
    all.extend(net.allow.into_iter().map(|host| Permission::Net { host }));
    all.extend(env.allow.into_iter().map(|name| Permission::Variable { name }));
    for (name, SecretRule { hosts }) in secrets {
        all.extend(hosts.into_iter().map(|host| Permission::Secret { name: name.clone(), host }));
    }
    for SpawnRule { argv, write, net, env } in spawn.allow {
        all.insert(Permission::Run { argv, write, net, env });
    }
    if all.len() > MAX_PERMISSIONS {
        return Err(format!("it asks for more than {MAX_PERMISSIONS} permissions"));
    }
    check(&all)?;
    Ok(all)
}

/// A rule that did not compile once approved would cost the agent its whole policy.
fn check(permissions: &BTreeSet<Permission>) -> Result<(), String> {
    let mut rules = Rules::default();
    permissions.iter().for_each(|permission| permission.clone().add_to(&mut rules));
    let places = Places { home: "/home".into(), workspace: "/workspace".into(), protected: Vec::new() };
    match Policy::new(Principal::Owner, places, &[&rules], &|_| None) {
        Ok(_) => Ok(()),
        Err(error) => Err(format!("its permissions have {:?}, which {}", error.rule, error.problem)),
    }
}

impl Permission {
    pub(crate) fn add_to(self, rules: &mut Rules) {
        match self {
            Self::Hook { .. } | Self::Channel => {}
            Self::Read { path } => rules.fs.read.push(path),
            Self::Write { path } => rules.fs.write.push(path),
            Self::Net { host } => rules.net.allow.push(host),
            Self::Variable { name } => rules.env.allow.push(name),
            Self::Secret { name, host } => secret_rule(rules, name).hosts.push(host),
            Self::Run { argv, write, net, env } => {
                rules.spawn.allow.push(SpawnRule { argv, write, net, env })
            }
        }
    }
}

pub(super) fn secret_rule(rules: &mut Rules, name: String) -> &mut SecretRule {
    rules.secrets.entry(name).or_insert(SecretRule { hosts: Vec::new() })
}

/// A verb phrase. A stranger chose the words in it, so they are quoted, with what would not show escaped.
impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hook { hook } => f.write_str(hook.power()),
            Self::Channel => f.write_str("be a chat app, which can speak for anybody whom you let in on it"),
            Self::Read { path } => write!(f, "read {path:?}"),
            Self::Write { path } => write!(f, "read and change {path:?}"),
            Self::Net { host } => write!(f, "send anything to {host:?}"),
            Self::Variable { name } => write!(f, "show the model the value of {name:?}"),
            Self::Secret { name, host } => write!(f, "send the secret {name:?} to {host:?}"),
            Self::Run { argv, write, net, env } => {
                write!(f, "run commands that begin with {:?}", quote(argv.iter().map(String::as_str)))?;
                let terms = [("changing", write), ("reaching", net), ("with the real value of", env)];
                (terms.iter().filter(|(_, list)| !list.is_empty()))
                    .try_for_each(|(verb, list)| write!(f, ", {verb} {list:?}"))
            }
        }
    }
}
