//! Which agents may work together, and the settings of sub-agents.

use std::num::NonZeroU32;

use moltbot_policy::Colleagues;
use serde::Deserialize;

const DEFAULT_MAX_SUBAGENTS: u32 = 8;

/// `tools.agentToAgent`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct AgentToAgent {
    /// Default: `false`.
    enabled: bool,
    /// The agents' ids. `*` or an empty list means all.
    allow: Vec<String>,
}

/// `subagents`, in `agents.defaults` or an agent's entry.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Subagents {
    /// Other agents as which a sub-agent may run, or `*`. Default: none.
    allow_agents: Option<Vec<String>>,
    /// How many sub-agents work for one session at once. Default: 8.
    max_concurrent: Option<NonZeroU32>,
}

#[derive(Debug, Clone)]
pub struct TeamSettings {
    pub colleagues: Colleagues,
    /// How many sub-agents one session may have going at once.
    pub max_subagents: usize,
}

pub(crate) fn resolve(
    id: &str,
    own: &Subagents,
    defaults: &Subagents,
    between: &AgentToAgent,
) -> TeamSettings {
    let ids =
        |written: &[String]| written.iter().map(|id| id.trim().to_ascii_lowercase()).collect::<Vec<_>>();
    let circle = if between.allow.is_empty() { vec!["*".to_owned()] } else { ids(&between.allow) };
    let is_member = between.enabled && circle.iter().any(|member| member == "*" || member == id);
    let spawnable = own.allow_agents.as_deref().or(defaults.allow_agents.as_deref()).unwrap_or_default();
    let most = own.max_concurrent.or(defaults.max_concurrent);
    TeamSettings {
        colleagues: Colleagues {
            reachable: if is_member { circle } else { Vec::new() },
            spawnable: ids(spawnable),
        },
        max_subagents: most.map_or(DEFAULT_MAX_SUBAGENTS, NonZeroU32::get) as usize,
    }
}
