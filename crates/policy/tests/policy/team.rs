//! Sub-agents, and the sessions of other agents.

use std::path::Path;
use std::sync::Arc;

use moltbot_policy::net::{Purpose, Target};
use moltbot_policy::{
    Access, Colleagues, Delegation, FileRequest, Grant, Policy, Principal, Rules, SessionAccess, Shape,
    Verdict,
};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use crate::{policy, seeded};

const SANDBOX: &str = "/home/me/.moltbot/sandboxes/main/subagent-1";
const RULES: &[&str] = &["~", "~/Documents", "~/Documents/*.pdf", "private", ".env", "~/.ssh", "/etc"];
const FOLDERS: &[&str] = &[
    "/etc",
    "/home/me",
    "/home/me/.ssh",
    "/home/me/.moltbot",
    "/home/me/.moltbot/sandboxes/main/subagent-2",
    "/home/me/Documents",
    "/home/me/clawd",
    "/home/me/clawd/private",
    "/home/me/clawd/memory",
];
const NAMES: &[&str] = &["a.pdf", "b.txt", ".env", "MEMORY.md"];
const HOSTS: &[&str] = &["example.org", "api.example.org", "192.168.1.2"];
const ACCESSES: [Access; 5] = [Access::Look, Access::Read, Access::Write, Access::Remove, Access::Carry];

fn team(rules: Value, own: Value) -> (Arc<Policy>, Policy) {
    let lead = Arc::new(policy(Principal::Owner, rules.clone(), &[]).unwrap());
    let [rules, own] = [rules, own].map(|rules| serde_json::from_value::<Rules>(rules).unwrap());
    let delegation = Delegation {
        lead: lead.clone(),
        layers: &[&rules],
        own: &own,
        sandbox: SANDBOX.into(),
        workspaces: &["/home/me/clawd".into()],
    };
    (lead, Policy::for_subagent(delegation, &|_| None).unwrap())
}

fn file(policy: &Policy, access: Access, path: &str, grants: &[Grant]) -> Verdict {
    policy.decide_file(FileRequest { access, path: Path::new(path), shape: Shape::File }, grants).verdict
}

fn rules() -> impl Strategy<Value = Value> {
    let (paths, hosts) = (|| subsequence(RULES, 0..3), || subsequence(HOSTS, 0..2));
    (paths(), paths(), paths(), hosts(), hosts(), any::<Option<bool>>(), select(&["ask", "deny"][..]))
        .prop_map(|(read, write, deny, allow, closed, web, otherwise)| {
            json!({
                "fs": {"read": read, "write": write, "deny": deny},
                "net": {"allow": allow, "deny": closed, "web": web},
                "otherwise": otherwise,
            })
        })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

    #[test]
    fn a_subagent_is_never_allowed_what_its_lead_is_not(leads in rules(), own in rules()) {
        let (lead, subagent) = team(leads, own);
        let everything = [Grant::Write { path: "/".into() }];
        for path in FOLDERS.iter().flat_map(|folder| NAMES.iter().map(move |name| format!("{folder}/{name}"))) {
            for access in ACCESSES {
                let verdict = file(&subagent, access, &path, &everything);
                prop_assert_ne!(verdict, Verdict::Ask);
                prop_assert!(verdict >= file(&lead, access, &path, &[]), "{access:?} {path}");
            }
        }
        for host in HOSTS {
            let target = Target::of(&format!("https://{host}/").parse().unwrap()).unwrap();
            for purpose in [Purpose::Read, Purpose::Send] {
                let verdict = |policy: &Policy| policy.decide_net(&target, purpose, &[]).verdict;
                prop_assert!(verdict(&subagent) >= verdict(&lead), "{host}");
            }
        }
    }
}

#[test]
fn a_subagent_reads_what_its_lead_does_short_of_memory_and_writes_only_its_sandbox() {
    let (_, subagent) = team(json!({"fs": {"write": ["~/Documents"]}}), json!({"fs": {"deny": ["*.pdf"]}}));
    let own = format!("{SANDBOX}/a.txt");
    for (access, path, expected) in [
        (Access::Read, "/home/me/clawd/a.txt", Verdict::Allow),
        (Access::Read, "/home/me/Documents/a.txt", Verdict::Allow),
        (Access::Write, &own, Verdict::Allow),
        (Access::Read, "/home/me/Documents/a.pdf", Verdict::Deny),
        (Access::Write, "/home/me/clawd/a.txt", Verdict::Deny),
        (Access::Read, "/home/me/clawd/memory.md", Verdict::Deny),
        (Access::Read, "/home/me/clawd/memory/2030-01-01.md", Verdict::Deny),
        (Access::Read, "/home/me/clawd/.git/index", Verdict::Deny),
    ] {
        assert_eq!(file(&subagent, access, path, &[]), expected, "{access:?} {path}");
    }
    assert_eq!(subagent.decide_session(SessionAccess::Spawn, "main", "main").verdict, Verdict::Deny);
}

#[test]
fn another_agent_is_reached_only_where_it_is_listed() {
    let colleagues = Colleagues { reachable: vec!["work".into()], spawnable: Vec::new() };
    let [owner, guest] = [Principal::Owner, Principal::Guest]
        .map(|principal| policy(principal, json!({}), &[]).unwrap().with_colleagues(colleagues.clone()));
    let allows = |policy: &Policy, access| {
        ["main", "work", "home"].map(|id| policy.decide_session(access, "main", id).verdict == Verdict::Allow)
    };
    assert_eq!(allows(&owner, SessionAccess::Reach), [true, true, false]);
    assert_eq!(allows(&owner, SessionAccess::Spawn), [true, false, false]);
    assert_eq!(allows(&guest, SessionAccess::Reach), [false; 3]);
}
