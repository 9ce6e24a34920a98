//! Decisions about environment variables and secrets.

use std::collections::BTreeMap;

use super::{Hosts, Target};
use crate::{Decision, Policy, Principal, Reason, RuleError, Rules};

#[derive(Debug)]
pub(super) struct Variables {
    visible: Vec<String>,
    secrets: BTreeMap<String, Hosts>,
}

impl Variables {
    pub fn new(rules: &Rules) -> Result<Self, RuleError> {
        let mut secrets = BTreeMap::new();
        for (name, secret) in &rules.secrets {
            check_name("policy.secrets", name)?;
            secrets.insert(name.clone(), Hosts::parse("policy.secrets.*.hosts", &secret.hosts)?);
        }
        rules.env.allow.iter().try_for_each(|name| check_name("policy.env.allow", name))?;
        let visible = rules.env.allow.iter().filter(|name| !secrets.contains_key(*name)).cloned().collect();
        Ok(Self { visible, secrets })
    }
}

impl Policy {
    /// The variables whose values a program sees. No secret is among them, even if `env.allow` lists it.
    pub fn visible_variables(&self) -> impl Iterator<Item = &str> {
        self.net.variables.visible.iter().map(String::as_str)
    }

    pub fn secret_names(&self) -> impl Iterator<Item = &str> {
        self.net.variables.secrets.keys().map(String::as_str)
    }

    /// Decides whether a program sees a variable's value.
    pub fn decide_variable(&self, name: &str) -> Decision {
        if self.principal == Principal::Guest && !self.is_plugin {
            Decision::deny(self.restriction())
        } else if self.net.variables.secrets.contains_key(name) {
            Decision::deny(Reason::Because("it is a secret, so programs see a placeholder".to_owned()))
        } else if self.visible_variables().any(|visible| visible == name) {
            Decision::allow(Reason::Rule { key: "policy.env.allow", rule: name.to_owned() })
        } else {
            Decision::deny(Reason::Because("policy.env.allow does not list it".to_owned()))
        }
    }

    /// Decides whether a secret may go to a host. `sheltered` means over HTTPS, or to a private address.
    ///
    /// The owner is never asked: a question is too easy to say yes to for what could give a key away.
    pub fn decide_secret(&self, name: &str, target: &Target, sheltered: bool) -> Decision {
        let refuse = |clause: String| Decision::deny(Reason::Because(clause));
        if self.principal == Principal::Guest && !self.is_plugin {
            return Decision::deny(self.restriction());
        }
        let Some(hosts) = self.net.variables.secrets.get(name) else {
            return refuse(format!("policy.secrets has no {name}"));
        };
        match hosts.find(target) {
            Some(reason) if sheltered => Decision::allow(reason),
            Some(_) => refuse("plain HTTP would show it to the network; use https".to_owned()),
            None => refuse(format!(
                "it is only for {:?}. To allow it, add {:?} to policy.secrets.{name}.hosts",
                hosts.written(),
                target.to_string()
            )),
        }
    }
}

/// A secret's name is also a file's, so this keeps it inside the credentials folder.
fn check_name(key: &'static str, name: &str) -> Result<(), RuleError> {
    if !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_') {
        return Ok(());
    }
    let problem = "is not a variable's name; use letters, digits and _".to_owned();
    Err(RuleError { key, rule: name.to_owned(), problem })
}
