//! The settings of each agent, with defaults filled in.

use std::collections::HashSet;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::tz::TimeZone;
use moltbot_policy::{Places, Policy, Principal, RuleError, Rules};

use crate::document::{Node, Value};
use crate::schema::{AgentDefaults, AgentEntry, Agents, Tools};
use crate::{Diagnostic, Paths};

const MAX_AGENTS: usize = 1000;
const DEFAULT_TIMEOUT_SECONDS: u32 = 600;
const DEFAULT_BOOTSTRAP_MAX_CHARS: u32 = 20_000;

/// Everything that the config says about one agent.
#[derive(Debug, Clone)]
pub struct AgentSettings {
    /// In lower case, and safe as a folder's name.
    pub id: String,
    pub name: Option<String>,
    /// Absolute. It may not exist yet.
    pub workspace: PathBuf,
    /// The reference to give `moltbot_models::choose`, with any alias resolved.
    pub model: Option<String>,
    pub models: crate::ModelSettings,
    /// The owner's, else the machine's.
    pub time_zone: TimeZone,
    /// How long one turn may take.
    pub timeout: Duration,
    /// Whether the workspace goes without its starter files.
    pub skip_bootstrap: bool,
    /// How many characters of each workspace file go into the prompt.
    pub bootstrap_max_chars: usize,
    pub compaction: crate::CompactionSettings,
    /// When its main session starts afresh.
    pub reset: crate::ResetSettings,
    /// The top-level `policy`, then the agent's own: the layers for `Policy::new`, through `each_ref`.
    pub policy: [Rules; 2],
    pub tools: crate::ToolGates,
    pub team: crate::TeamSettings,
    pub sandbox: crate::SandboxSettings,
    /// The names of the only skills that it uses, if it has such a list.
    pub skills: Option<Vec<String>>,
    pub heartbeat: Option<crate::HeartbeatSettings>,
}

/// Returns at least one agent, the default one first.
pub(crate) fn resolve(
    agents: Agents,
    reset: crate::ResetSettings,
    shared_policy: &Rules,
    tools: &mut Tools,
    lists_in_chats: &[crate::tool_lists::Lists],
    paths: &Paths,
    document: &Node,
) -> Result<Vec<AgentSettings>, Diagnostic> {
    let Agents { defaults, mut list } = agents;
    if list.len() > MAX_AGENTS {
        return Err(Diagnostic::new(paths.config_file(), None, format!("has more than {MAX_AGENTS} agents")));
    }
    refuse_repeated_ids(&list, document)?;
    let (shared_lists, between_agents) = (tools.take_lists(), &tools.agent_to_agent);

    if list.is_empty() {
        list.push(AgentEntry::default());
    }
    list.sort_by_key(|entry| !entry.default);
    let time_zone = defaults.user_timezone.as_ref().map_or_else(TimeZone::system, |zone| zone.0.clone());
    let timeout_seconds = defaults.timeout_seconds.map_or(DEFAULT_TIMEOUT_SECONDS, NonZeroU32::get);
    // The agents that have a heartbeat of their own beat, or with none such, the default one.
    let has_own_heartbeats = list.iter().any(|entry| entry.heartbeat.is_some());
    let settings = list.into_iter().enumerate().map(|(index, entry)| {
        let max_chars = entry.bootstrap_max_chars.or(defaults.bootstrap_max_chars);
        let heartbeat =
            entry.heartbeat.clone().or_else(|| (index == 0 && !has_own_heartbeats).then(Default::default));
        AgentSettings {
            heartbeat: heartbeat.and_then(|own| own.over(&defaults.heartbeat, &time_zone)),
            workspace: workspace(&entry, index == 0, &defaults, paths),
            model: model(&entry, &defaults),
            models: crate::model_settings::resolve(&entry, &defaults),
            time_zone: time_zone.clone(),
            compaction: defaults.compaction,
            reset,
            timeout: Duration::from_secs(timeout_seconds.into()),
            skip_bootstrap: entry.skip_bootstrap.unwrap_or(defaults.skip_bootstrap),
            bootstrap_max_chars: max_chars.map_or(DEFAULT_BOOTSTRAP_MAX_CHARS, NonZeroU32::get) as usize,
            tools: crate::ToolGates::new([&shared_lists, &defaults.tools, &entry.tools], lists_in_chats),
            policy: [shared_policy.clone(), entry.policy],
            team: crate::team::resolve(&entry.id.0, &entry.subagents, &defaults.subagents, between_agents),
            sandbox: entry.sandbox.over(&defaults.sandbox),
            skills: entry.skills,
            id: entry.id.0,
            name: entry.name,
        }
    });
    Ok(settings.collect())
}

/// Only the default agent gets the default workspace, so that agents never share a memory by accident.
fn workspace(entry: &AgentEntry, is_default: bool, defaults: &AgentDefaults, paths: &Paths) -> PathBuf {
    let inherited = defaults.workspace.as_ref().filter(|_| is_default);
    if let Some(written) = entry.workspace.as_ref().or(inherited) {
        return paths.beside(paths.config_file(), &written.0);
    }
    let mut folder = paths.default_workspace().to_owned();
    if !is_default {
        folder.as_mut_os_string().push(format!("-{}", entry.id.0));
    }
    folder
}

fn model(entry: &AgentEntry, defaults: &AgentDefaults) -> Option<String> {
    let written = entry.model.primary.as_ref().or(defaults.model.primary.as_ref())?.trim();
    let aliased = (defaults.models.iter())
        .find(|(_, options)| options.alias.as_ref().is_some_and(|alias| alias.eq_ignore_ascii_case(written)));
    Some(aliased.map_or(written, |(reference, _)| reference).to_owned())
}

fn refuse_repeated_ids(list: &[AgentEntry], document: &Node) -> Result<(), Diagnostic> {
    let written =
        document.get("agents").and_then(|agents| agents.get("list")).into_iter().flat_map(Node::children);
    let mut seen = HashSet::new();
    match list.iter().zip(written).find(|(entry, _)| !seen.insert(&entry.id.0)) {
        Some((entry, node)) => {
            Err(node.place.says(format!("another agent already has the id {}", entry.id.0)))
        }
        None => Ok(()),
    }
}

/// Compiles the rules once now, while a bad one can still be traced to its line.
pub(crate) fn check_rules(rules: &Rules, paths: &Paths, document: &Node) -> Result<(), Diagnostic> {
    if *rules == Rules::default() {
        return Ok(());
    }
    let places = Places {
        home: paths.home().into(),
        workspace: paths.default_workspace().into(),
        protected: Vec::new(),
    };
    match Policy::new(Principal::Owner, places, &[rules], &|_: &Path| None) {
        Ok(_) => Ok(()),
        Err(error) => Err(match find_rule(document, &error) {
            Some(node) => node.place.says(format!("this rule {}", error.problem)),
            None => Diagnostic::new(paths.config_file(), None, error.to_string()),
        }),
    }
}

fn find_rule<'a>(node: &'a Node, error: &RuleError) -> Option<&'a Node> {
    match &node.value {
        Value::Text(text) if *text == error.rule && node.place.key().contains(error.key) => Some(node),
        _ => node.children().find_map(|child| find_rule(child, error)),
    }
}
