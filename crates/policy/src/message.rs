//! Decisions about messages to chats.
//!
//! A message cannot be taken back, and may carry anything that the session has read. So only the chat that the
//! work came from and the owner's own need no grant.

use serde::Deserialize;

use crate::node::{listed, matches};
use crate::{Decision, Grant, Policy, Principal, Reason, RuleError};

const ALLOW: &str = "policy.messages.allow";
const DENY: &str = "policy.messages.deny";

/// Each entry is a [`Recipient::name`], or the start of one and then `*`.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MessageRules {
    /// Chats that the `message` tool writes to unasked, as `APP:ID` or `APP/ACCOUNT:ID`. An entry may end in
    /// `*`.
    pub allow: Vec<String>,
    /// Those that it may not write to.
    pub deny: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Recipient {
    /// The account and the chat, as in `telegram:-1001` or `slack/work:U024BE7LH`.
    pub name: String,
    pub relation: Relation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    /// Where the running turn's reply goes.
    CurrentChat,
    Owner,
    Other,
}

impl Policy {
    pub fn decide_message(&self, Recipient { name, relation }: &Recipient, grants: &[Grant]) -> Decision {
        if let Some(reason) = listed(DENY, &self.messages.deny, name, matches) {
            return Decision::deny(reason);
        }
        let needed = Grant::Message { to: name.clone() };
        match (relation, self.principal) {
            _ if self.is_subagent() => Decision::deny(Reason::Subagent),
            (Relation::CurrentChat, _) => Decision::allow(Reason::Preset("messages to the current chat")),
            (_, Principal::Guest) => {
                Decision::deny(Reason::Because("a guest may only send to its own chat".to_owned()))
            }
            (Relation::Owner, Principal::Owner) => Decision::allow(Reason::Preset("messages to the owner")),
            (Relation::Other, Principal::Owner) => match listed(ALLOW, &self.messages.allow, name, matches) {
                Some(reason) => Decision::allow(reason),
                None if grants.contains(&needed) => Decision::allow(Reason::Granted(needed)),
                None => self.undecided(Reason::NoRule, needed),
            },
        }
    }
}

impl MessageRules {
    /// A denial that no chat can match would forbid nothing, and say nothing of it.
    pub(crate) fn checked(self) -> Result<Self, RuleError> {
        let can_match = |rule: &str| match rule.strip_suffix('*') {
            Some(start) => !start.contains('*') && !start.starts_with(':'),
            None => {
                !rule.contains('*')
                    && rule.split_once(':').is_some_and(|(app, id)| !app.is_empty() && !id.is_empty())
            }
        };
        if let Some(rule) = self.deny.iter().find(|rule| !can_match(rule.trim())) {
            let problem = "names no chat: write APP:ID, or its start and then *".to_owned();
            return Err(RuleError { key: DENY, rule: rule.clone(), problem });
        }
        Ok(self)
    }
}

pub(crate) fn as_rule(to: &str) -> String {
    format!("add {to:?} to {ALLOW}")
}
