//! A server as the owner has described it, and the authority that follows from that.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use globset::{Glob, GlobSet};
use moltbot_policy::net::Target;
use moltbot_policy::{NetRules, Otherwise, Places, Principal, Rules, SpawnRule};
use url::Url;

use super::failed;
use crate::broker::blocking;
use crate::native::Command;
use crate::{Caller, Error, Run, load_policy};

/// It has no `Debug`, since variables, headers and the URL may hold keys.
#[derive(Clone, PartialEq)]
pub struct Server {
    pub name: String,
    pub transport: Transport,
    /// Its own, which a program has for its `HOME`.
    pub folder: PathBuf,
    /// The owner's `policy.fs.deny`, which binds it too.
    pub denied_files: Vec<String>,
    /// The owner's `policy.net`. Its `allow` opens nothing to a program, only a private address behind a URL's name.
    pub net: NetRules,
    /// Globs for the names of tools. An empty `include` takes all.
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub connect_time: Duration,
    pub request_time: Duration,
    pub idle_time: Duration,
}

#[derive(Clone, PartialEq)]
pub enum Transport {
    /// Paths are absolute.
    Stdio {
        command: Command,
        read: Vec<String>,
        write: Vec<String>,
        hosts: Vec<String>,
    },
    Http {
        url: Url,
        headers: Vec<(String, String)>,
    },
}

pub(super) struct Filter {
    include: GlobSet,
    exclude: GlobSet,
}

impl Server {
    /// The run that the server itself acts in, for as long as it lives.
    pub(super) async fn own_run(&self, user: &Run) -> Result<Run, Error> {
        let places = Places { workspace: self.folder.clone(), ..user.policy().places().clone() };
        let (rules, is_program) = (self.rules(user), matches!(self.transport, Transport::Stdio { .. }));
        let policy = blocking(move || {
            if is_program {
                std::fs::create_dir_all(&places.workspace)?;
            }
            load_policy(Principal::Owner, places, &[&rules]).map_err(|error| {
                failed("EINVAL", format!("its entry has {:?}, which {}", error.rule, error.problem))
            })
        });
        let (gate, label) = (user.gate(), format!("MCP server {}", self.name));
        let policy = Arc::new(policy.await?);
        Ok(gate.broker.begin(Caller { agent: gate.caller.agent.clone(), session: None, label, policy }))
    }

    fn rules(&self, user: &Run) -> Rules {
        let mut rules = Rules { otherwise: Some(Otherwise::Deny), ..Rules::default() };
        // A relative denial starts at the agent's workspace, and one that begins with `**` holds everywhere.
        let anchored = |rule: &String| match rule.starts_with("**") {
            true => rule.clone(),
            false => user.policy().places().absolute(rule.as_ref()).to_string_lossy().into_owned(),
        };
        rules.fs.deny = self.denied_files.iter().flat_map(|rule| [rule.clone(), anchored(rule)]).collect();
        rules.net = NetRules { web: Some(false), ..self.net.clone() };
        match &self.transport {
            Transport::Http { url, .. } => {
                rules.net.allow.extend(Target::of(url).map(|host| host.to_string()))
            }
            Transport::Stdio { command, read, write, hosts } => {
                let text = |path: &PathBuf| path.to_string_lossy().into_owned();
                rules.fs.read = read.iter().cloned().chain(command.cwd.as_ref().map(text)).collect();
                rules.spawn.allow.push(SpawnRule {
                    argv: [&command.program].into_iter().chain(&command.args).cloned().collect(),
                    write: write.iter().cloned().chain([text(&self.folder)]).collect(),
                    net: hosts.clone(),
                    env: Vec::new(),
                });
            }
        }
        rules
    }

    pub(super) fn filter(&self) -> Result<Filter, Error> {
        let compile = |globs: &[String]| {
            let globs: Result<Vec<_>, _> = globs.iter().map(|glob| Glob::new(glob)).collect();
            globs.and_then(GlobSet::new).map_err(|error| failed("EINVAL", format!("toolFilter: {error}")))
        };
        Ok(Filter { include: compile(&self.include)?, exclude: compile(&self.exclude)? })
    }
}

impl Filter {
    pub fn admits(&self, tool: &str) -> bool {
        (self.include.is_empty() || self.include.is_match(tool)) && !self.exclude.is_match(tool)
    }
}
