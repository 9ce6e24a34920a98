//! What the policy answers, and why.

use std::fmt;

use crate::Grant;

/// Ordered from the most open to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Allow,
    Ask,
    Deny,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decision {
    pub verdict: Verdict,
    pub reason: Reason,
    /// The smallest grant that would allow the request, unless it is allowed already or nothing could allow it.
    pub grant: Option<Grant>,
}

/// The rule that decided.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reason {
    /// A rule of the built-in preset, by description.
    Preset(&'static str),
    /// A rule in the config, by key and as written.
    Rule {
        key: &'static str,
        rule: String,
    },
    /// An answer that the owner gave to a question.
    Granted(Grant),
    /// Something that no rule can open, by description.
    Protected(&'static str),
    /// Something that only a rule naming it opens, by description.
    Guarded(&'static str),
    /// The most files that a run may delete or replace unasked.
    LostFiles(u64),
    /// Any other cause, as a whole clause.
    Because(String),
    Guest,
    Subagent,
    Plugin,
    NoRule,
}

impl Decision {
    pub(crate) fn allow(reason: Reason) -> Self {
        Self { verdict: Verdict::Allow, reason, grant: None }
    }

    pub(crate) fn deny(reason: Reason) -> Self {
        Self { verdict: Verdict::Deny, reason, grant: None }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        })
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Preset(what) => write!(f, "the built-in preset allows {what}"),
            Self::Rule { key, rule } => write!(f, "{key} has {rule:?}"),
            Self::Granted(_) => f.write_str("the owner granted it"),
            Self::Protected(what) => write!(f, "it is protected ({what}), and no rule can open it"),
            Self::Guarded(what) => write!(f, "it is {what}, which only a rule that names it opens"),
            Self::LostFiles(limit) => write!(f, "policy.limits.lostFiles is {limit}"),
            Self::Because(clause) => f.write_str(clause),
            Self::Guest => f.write_str("a guest may only use its own workspace and read public pages"),
            Self::Subagent => f.write_str(
                "a sub-agent may only use its own workspace, and read public pages and the files that its lead may",
            ),
            Self::Plugin => f.write_str("a plugin has only what its manifest declares, and only for the owner"),
            Self::NoRule => f.write_str("no rule allows it"),
        }
    }
}
