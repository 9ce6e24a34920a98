//! Lists of hosts, as rules write them.

use std::net::Ipv6Addr;

use ipnet::IpNet;

use super::address;
use super::target::{Host, LOCALHOST, Target, is_below};
use crate::{Reason, RuleError};

const NOT_A_HOST: &str =
    "is not a host; write it as \"api.example.org\", \"*.example.org\", \"127.0.0.1:8123\" or \"10.0.0.0/8\"";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hosts {
    key: &'static str,
    rules: Vec<(HostRule, String)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct HostRule {
    pattern: Pattern,
    /// `None` is any port.
    port: Option<u16>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Pattern {
    AnyPublic,
    Below(String),
    Exactly(Host),
    Range(IpNet),
}

impl Hosts {
    /// `key` is the list's place in the config, for reasons and errors.
    pub fn parse(key: &'static str, rules: &[String]) -> Result<Self, RuleError> {
        let parse = |rule: &String| match HostRule::parse(rule) {
            Ok(parsed) => Ok((parsed, rule.clone())),
            Err(problem) => Err(RuleError { key, rule: rule.clone(), problem: problem.to_owned() }),
        };
        Ok(Self { key, rules: rules.iter().map(parse).collect::<Result<_, _>>()? })
    }

    /// The first rule that covers the target.
    pub(super) fn find(&self, target: &Target) -> Option<Reason> {
        self.first(|rule| rule.matches(target))
    }

    /// As [`find`](Self::find), for a list of denials, where `*` leaves nothing out.
    pub(super) fn find_denial(&self, target: &Target) -> Option<Reason> {
        self.first(|rule| rule.matches(target) || rule.pattern == Pattern::AnyPublic && rule.has_port(target))
    }

    pub(super) fn written(&self) -> Vec<&str> {
        self.rules.iter().map(|(_, written)| written.as_str()).collect()
    }

    fn first(&self, covers: impl Fn(&HostRule) -> bool) -> Option<Reason> {
        let (_, written) = self.rules.iter().find(|(rule, _)| covers(rule))?;
        Some(Reason::Rule { key: self.key, rule: written.clone() })
    }
}

impl HostRule {
    pub fn parse(rule: &str) -> Result<Self, &'static str> {
        let rule = rule.trim();
        if let Ok(range) = rule.parse::<IpNet>() {
            return Ok(Self { pattern: Pattern::Range(range), port: None });
        }
        if let Ok(address) = rule.parse::<Ipv6Addr>() {
            return Ok(Self { pattern: Pattern::Exactly(Host::Address(address.to_canonical())), port: None });
        }
        // People paste URLs. Ignoring a path would open more than they wrote.
        let authority = rule.split_once("://").map_or(rule, |(_, rest)| rest).trim_end_matches('/');
        if authority.contains(['/', '?', '#']) {
            return Err("has a path; a rule covers a whole host, so write the host alone");
        }
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            None => (authority, None),
            Some((host, "*")) => (host, None),
            Some((host, port)) => {
                (host, Some(port.parse().map_err(|_| "has no valid port after its colon")?))
            }
        };
        let pattern = match host.strip_prefix("*.").or_else(|| host.strip_prefix('.')).map(Host::parse) {
            Some(Some(Host::Name(domain))) => Pattern::Below(domain),
            Some(_) => return Err(NOT_A_HOST),
            None if host == "*" => Pattern::AnyPublic,
            None => Pattern::Exactly(Host::parse(host).ok_or(NOT_A_HOST)?),
        };
        Ok(Self { pattern, port })
    }

    pub fn matches(&self, target: &Target) -> bool {
        self.has_port(target)
            && match (&self.pattern, &target.host) {
                (Pattern::AnyPublic, _) => !target.is_local(),
                (Pattern::Below(domain), Host::Name(name)) => is_below(name, domain),
                (Pattern::Below(_), Host::Address(_)) => false,
                (Pattern::Exactly(named), host) if named.is_localhost() => host.is_localhost(),
                (Pattern::Exactly(Host::Address(named)), Host::Address(address)) => {
                    named == address || *named == address::destination(*address)
                }
                (Pattern::Exactly(named), host) => named == host,
                (Pattern::Range(range), host) if host.is_localhost() => {
                    LOCALHOST.iter().any(|address| range.contains(address))
                }
                (Pattern::Range(range), Host::Address(address)) => {
                    range.contains(address) || range.contains(&address::destination(*address))
                }
                (Pattern::Range(_), Host::Name(_)) => false,
            }
    }

    fn has_port(&self, target: &Target) -> bool {
        self.port.is_none_or(|port| port == target.port)
    }
}
