//! Typical requests, put to a policy. None is carried out, and no name is looked up.

use std::path::Path;

use moltbot_broker::{explain_file, native};
use moltbot_policy::message::{Recipient, Relation};
use moltbot_policy::net::{Purpose, Target};
use moltbot_policy::node::NodeCommand;
use moltbot_policy::spawn::{Call, SpawnRequest};
use moltbot_policy::{Access, Decision, Grant, Policy, Verdict, Work};
use url::Url;

/// A name that no rule has, so that only a wildcard or the preset covers it.
const UNNAMED: &str = "unnamed-by-any-rule";

/// Each kind of request, in words that follow "may", with what the policy says to it.
pub fn verdicts(policy: &Policy, grants: &[Grant]) -> Vec<(&'static str, Verdict)> {
    let file = |access, path: &Path| Some(explain_file(policy, access, path, grants).1);
    let (home, places) = (Path::new("~"), policy.places());
    let run = |program: &str, args: &[&str]| {
        let command = native::Command::new(program, args.iter().copied());
        Some(native::explain(policy, &command, grants).ok()?.decision)
    };
    let stranger = Recipient { name: UNNAMED.into(), relation: Relation::Other };
    let node =
        NodeCommand { id: UNNAMED.into(), name: UNNAMED.into(), command: "camera.snap".into(), call: None };
    let decisions = [
        ("read other files in your home folder", file(Access::Read, &home.join(UNNAMED))),
        ("change other files there", file(Access::Write, &home.join(UNNAMED))),
        ("read ~/.ssh", file(Access::Read, &home.join(".ssh"))),
        ("read Moltbot's config and keys", places.protected.first().and_then(|it| file(Access::Read, it))),
        ("read public web pages", any_public_host(policy, Purpose::Read, grants)),
        ("send data to any public host", any_public_host(policy, Purpose::Send, grants)),
        (
            "reach other hosts on your own network",
            host(policy, &format!("{UNNAMED}.local"), Purpose::Read, grants),
        ),
        ("run common programs that only read", run("ls", &[])),
        ("run other programs", Some(policy.decide_spawn(&unnamed_program(policy), grants))),
        ("run a shell command", run("sh", &["-c", UNNAMED])),
        ("use its browser and the logins there", Some(policy.decide_browser())),
        ("schedule work", Some(policy.decide_schedule(Some(Work::Agent)))),
        ("write to other people's chats", Some(policy.decide_message(&stranger, grants))),
        ("use any node's camera", Some(policy.decide_node(&node, grants))),
    ];
    decisions.into_iter().filter_map(|(deed, decision)| Some((deed, decision?.verdict))).collect()
}

pub fn any_public_host(policy: &Policy, purpose: Purpose<'_>, grants: &[Grant]) -> Option<Decision> {
    Some(policy.decide_net(&public_host()?, purpose, grants))
}

pub fn public_host() -> Option<Target> {
    target("*.invalid")
}

fn host(policy: &Policy, name: &str, purpose: Purpose<'_>, grants: &[Grant]) -> Option<Decision> {
    Some(policy.decide_net(&target(name)?, purpose, grants))
}

/// The host that a rule names, or the first address of its range.
pub fn target(rule: &str) -> Option<Target> {
    let authority = rule.trim().rsplit("://").next()?.trim_end_matches(":*");
    Target::of(&Url::parse(&format!("https://{}", authority.replace('*', UNNAMED))).ok()?)
}

fn unnamed_program(policy: &Policy) -> SpawnRequest {
    let program = Path::new("/usr/bin").join(UNNAMED);
    SpawnRequest {
        target: program.clone(),
        program,
        installed: true,
        args: Vec::new(),
        cwd: policy.places().workspace.clone(),
        env: Vec::new(),
        pins: Vec::new(),
        caveats: Vec::new(),
        call: Call { serial: 0, text: UNNAMED.into() },
    }
}
