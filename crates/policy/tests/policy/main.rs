//! Decisions, as rules and requests in and verdicts out.
#![allow(clippy::unwrap_used)]

mod files;
mod marked;
mod team;

use std::path::{Path, PathBuf};

use moltbot_policy::{Places, Policy, Principal, RuleError, Rules};
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

/// A policy for `/home/me`, on a machine that has the given links.
fn policy(principal: Principal, rules: Value, links: &[(&str, &str)]) -> Result<Policy, RuleError> {
    let rules: Rules = serde_json::from_value(rules).unwrap();
    let workspace = match principal {
        Principal::Owner => "/home/me/clawd",
        Principal::Guest => "/home/me/.moltbot/sandboxes/guest",
    };
    let places = Places {
        home: "/home/me".into(),
        workspace: workspace.into(),
        protected: vec!["/home/me/.moltbot".into()],
    };
    let read_link =
        |path: &Path| links.iter().find(|(link, _)| path == Path::new(link)).map(|(_, to)| PathBuf::from(to));
    Policy::new(principal, places, &[&rules], &read_link)
}

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
