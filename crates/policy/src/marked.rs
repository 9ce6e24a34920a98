//! What changes once a session holds outside text.
//!
//! The model may be obeying that text, so whatever would outlast the session or carry something out of it needs the
//! owner's yes, although the rules allow it. A mark only ever tightens a decision.

use crate::net::Target;
use crate::{Decision, Grant, Otherwise, Policy, Principal, Reason, Verdict};

/// How a request could do lasting harm if a stranger were behind it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Hazard {
    /// It changes what later sessions are told, or what runs by itself.
    Instructions,
    /// It arranges, changes or stops work that is done with the agent's authority.
    AgentWork,
    /// It tells something to a session that guests take part in.
    Audience,
    /// It acts outside, through the tool that "always" would name. Without a name, only "once" is on offer.
    Effect { tool: Option<String> },
    /// It gives a host something that the model wrote: an address, a header, or text typed into its page.
    Composed(Target),
}

impl Hazard {
    /// The lasting grant that would put an end to the question.
    pub fn grant(&self) -> Option<Grant> {
        match self {
            Self::Instructions | Self::AgentWork | Self::Audience => None,
            Self::Effect { tool } => tool.clone().map(|name| Grant::Tool { name }),
            Self::Composed(target) => Some(Grant::Net(crate::net::NetGrant { host: target.to_string() })),
        }
    }

    fn clause(&self) -> String {
        match self {
            Self::Instructions => "later sessions would follow this".to_owned(),
            Self::AgentWork => "a job works with the agent's authority while nobody watches".to_owned(),
            Self::Audience => "guests can learn what that session is told".to_owned(),
            Self::Effect { .. } => "this acts outside Moltbot and cannot be undone".to_owned(),
            Self::Composed(target) => format!(
                "{} is not granted, and what it would get came neither from the owner nor from a page",
                target.host()
            ),
        }
    }
}

impl Policy {
    /// Whether marks restrict this principal. A guest has nothing of the owner's to lose, and a plugin no model.
    pub fn heeds_marks(&self) -> bool {
        self.principal == Principal::Owner || self.is_subagent()
    }

    /// Names hosts from which no stranger can read back what they are sent. A mark leaves them to the ordinary rules.
    #[must_use]
    pub fn with_vouched_hosts(self, vouched_hosts: Vec<String>) -> Self {
        Self { vouched_hosts, ..self }
    }

    fn is_vouched_for(&self, host: &str) -> bool {
        let policy = self.lead.as_ref().map_or(self, |lead| &*lead.policy);
        policy.vouched_hosts.iter().any(|vouched| vouched == host)
    }

    /// Tightens the `ordinary` decision on a request of a marked session.
    ///
    /// A question with no grant can be answered for that one request alone.
    pub fn decide_marked(&self, ordinary: Decision, hazard: &Hazard, grants: &[Grant]) -> Decision {
        let is_open = match hazard {
            Hazard::Composed(target) => {
                self.is_granted(target, grants) || self.is_vouched_for(&target.host())
            }
            _ => hazard.grant().is_some_and(|grant| self.usable(grants).contains(&grant)),
        };
        if ordinary.verdict != Verdict::Allow || is_open || !self.heeds_marks() {
            return ordinary;
        }
        let (verdict, grant) = match (self.principal, self.otherwise) {
            (Principal::Owner, Otherwise::Ask) => (Verdict::Ask, hazard.grant()),
            (Principal::Owner, Otherwise::Deny) => (Verdict::Deny, hazard.grant()),
            (Principal::Guest, _) => (Verdict::Deny, None),
        };
        Decision { verdict, reason: Reason::Because(hazard.clause()), grant }
    }
}
