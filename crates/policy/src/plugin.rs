//! What a plugin may do: what it declared and the owner accepted, less what the agent is denied.
//!
//! A plugin is a guest with a few rules of its own. Whatever is closed to guests is thereby closed to it, the
//! owner's answers to the agent's questions open nothing for it, and it asks none itself.

use std::path::PathBuf;

use crate::net::NetPolicy;
use crate::places::resolve;
use crate::{Places, Policy, Principal, ReadLink, RuleError, Rules};

/// What a plugin's policy is made from.
pub struct Charter<'a> {
    /// The agent's places, where relative rules start.
    pub places: Places,
    /// The agent's rules. Only what they restrict counts.
    pub layers: &'a [&'a Rules],
    /// Its files, hosts, variables and secrets.
    pub declared: Rules,
    /// Its own files, which it may read.
    pub code: PathBuf,
    /// Its private folder, which becomes its workspace.
    pub state: PathBuf,
}

impl Policy {
    pub fn for_plugin(charter: Charter<'_>, read_link: ReadLink<'_>) -> Result<Self, RuleError> {
        let Charter { places, layers, mut declared, code, state } = charter;
        let agents = Rules::merge(layers);
        // What the owner has made a secret stays one, for no more hosts than the owner named.
        declared.env.allow.retain(|name| !agents.secrets.contains_key(name));
        for (name, secret) in &mut declared.secrets {
            if let Some(owners) = agents.secrets.get(name) {
                secret.hosts.retain(|host| owners.hosts.contains(host));
            }
        }
        declared.net = crate::NetRules { web: Some(false), allow: declared.net.allow, ..agents.net };

        let mut policy = Self::new(Principal::Guest, places, layers, read_link)?;
        policy.is_plugin = true;
        policy.net = NetPolicy::new(&declared)?;
        policy.places.workspace = resolve(&state, read_link);
        policy.files.lend_to_plugin(&declared.fs, policy.places.workspace.clone())?;
        declared.fs.deny = agents.fs.deny;
        policy.rules = declared;
        Ok(policy.with_skill_folders(&[code], read_link))
    }
}
