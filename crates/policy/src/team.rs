//! Sessions working together: which of them one may reach, and what a sub-agent keeps of its lead's authority.
//!
//! A sub-agent is a guest that may also read over its lead's shoulder. Whatever is closed to guests is thereby
//! closed to it, and each read outside its sandbox is decided by the lead's own policy, so it cannot have more.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::pattern::{Case, below};
use crate::places::resolve;
use crate::{
    Access, Decision, FileRequest, FsRules, NetRules, Places, Policy, Principal, ReadLink, Reason, RuleError,
    Rules, Verdict,
};

/// What holds a workspace's memory. Its repository has every version of the other two.
const MEMORY: [&str; 3] = ["MEMORY.md", "memory", ".git"];

/// The other agents that one agent may work with, by id. `*` stands for all.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Colleagues {
    /// Whose sessions it may list, read and write to.
    pub reachable: Vec<String>,
    /// Whom it may start as a sub-agent.
    pub spawnable: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SessionAccess {
    /// Listing, reading or sending.
    Reach,
    Spawn,
}

/// What a sub-agent's policy is made from.
pub struct Delegation<'a> {
    pub lead: Arc<Policy>,
    /// The layers that `lead` was compiled from.
    pub layers: &'a [&'a Rules],
    /// The rules of the agent that it runs as. Only their denials count.
    pub own: &'a Rules,
    pub sandbox: PathBuf,
    /// The workspaces whose memory it must not read.
    pub workspaces: &'a [PathBuf],
}

#[derive(Debug)]
pub(crate) struct Lead {
    pub policy: Arc<Policy>,
    memory: Vec<PathBuf>,
}

impl Policy {
    pub fn for_subagent(delegation: Delegation<'_>, read_link: ReadLink<'_>) -> Result<Self, RuleError> {
        let Delegation { lead, layers, own, sandbox, workspaces } = delegation;
        let denials = Rules {
            fs: FsRules { deny: own.fs.deny.clone(), ..FsRules::default() },
            net: NetRules {
                web: own.net.web.filter(|web| !web),
                deny: own.net.deny.clone(),
                ..NetRules::default()
            },
            ..Rules::default()
        };
        let layers: Vec<_> = layers.iter().copied().chain([&denials]).collect();
        let places = Places { workspace: sandbox, ..lead.places.clone() };
        let memory = workspaces.iter().flat_map(|workspace| MEMORY.map(|name| workspace.join(name)));
        let memory = memory.map(|path| resolve(&path, read_link)).collect();
        let guest = Self::new(Principal::Guest, places, &layers, read_link)?;
        Ok(Self { lead: Some(Lead { policy: lead, memory }), ..guest })
    }

    #[must_use]
    pub fn with_colleagues(self, colleagues: Colleagues) -> Self {
        Self { colleagues, ..self }
    }

    pub fn is_subagent(&self) -> bool {
        self.lead.is_some()
    }

    /// Why a request is refused that only the owner could make.
    pub fn restriction(&self) -> Reason {
        match self.lead {
            Some(_) => Reason::Subagent,
            None if self.is_plugin => Reason::Plugin,
            None => Reason::Guest,
        }
    }

    /// Decides on a session of the agent `target`, for the agent `own`. The owner is never asked.
    pub fn decide_session(&self, access: SessionAccess, own: &str, target: &str) -> Decision {
        if self.principal == Principal::Guest {
            return Decision::deny(self.restriction());
        }
        if own == target {
            return Decision::allow(Reason::Preset("the agent's own sessions and sub-agents"));
        }
        let (key, listed, remedy) = match access {
            SessionAccess::Reach => (
                "tools.agentToAgent.allow",
                &self.colleagues.reachable,
                "list both, and set `enabled` beside it",
            ),
            SessionAccess::Spawn => ("subagents.allowAgents", &self.colleagues.spawnable, "list it there"),
        };
        match listed.iter().find(|id| *id == "*" || *id == target) {
            Some(id) => Decision::allow(Reason::Rule { key, rule: id.clone() }),
            None => Decision::deny(Reason::Because(format!(
                "{key} does not open the agent {target} to the agent {own}. To allow it, {remedy}"
            ))),
        }
    }
}

impl Lead {
    /// Adds the lead's reading to what the sub-agent's `own` rules decided.
    pub fn widen(&self, request: FileRequest<'_>, own: Decision) -> Decision {
        // The lead's workspace may lie in a protected folder, of which only its policy knows to spare it.
        let is_open =
            own.verdict == Verdict::Deny && matches!(own.reason, Reason::Subagent | Reason::Protected(_));
        if !is_open || !matches!(request.access, Access::Look | Access::Read) {
            return own;
        }
        if self.is_memory(request.path) {
            return Decision::deny(Reason::Because("a sub-agent is not shown the owner's memory".to_owned()));
        }
        let leads = self.policy.decide_file(request, &[]);
        if leads.grant.is_some() { own } else { leads }
    }

    fn is_memory(&self, path: &Path) -> bool {
        self.memory.iter().any(|root| below(root, path, Case::Ignored).is_some())
    }
}
