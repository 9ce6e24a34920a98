use std::path::Path;

use moltbot_policy::Access::{self, Look, Read, Remove, Write};
use moltbot_policy::Principal::{Guest, Owner};
use moltbot_policy::Verdict::{self, Allow, Ask, Deny};
use moltbot_policy::{Decision, FileRequest, Grant, Policy, Shape};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use crate::{policy, seeded};

fn decide(policy: &Policy, access: Access, path: &str, shape: Shape, grants: &[Grant]) -> Decision {
    policy
        .decide_file(FileRequest { access, path: &policy.places().absolute(Path::new(path)), shape }, grants)
}

#[track_caller]
fn check(policy: &Policy, cases: &[(Access, &str, Verdict)]) {
    for &(access, path, expected) in cases {
        assert_eq!(decide(policy, access, path, Shape::File, &[]).verdict, expected, "{access:?} {path}");
    }
}

#[test]
fn a_fresh_install_has_its_workspace_and_asks_about_the_rest() {
    check(
        &policy(Owner, json!({}), &[]).unwrap(),
        &[
            (Write, "notes/今天.md", Allow),
            (Look, "/home", Allow),
            (Read, "~", Ask),
            (Read, "~/clawd2/a", Ask),
            (Write, ".git/hooks/pre-commit", Ask),
            (Write, ".git/refs/heads/config", Allow),
            (Read, ".git/config", Allow),
            (Read, "~/.moltbot/credentials/token", Deny),
            (Read, "~/.moltbot-work/moltbot.json", Deny),
            (Read, "/proc/self/environ", Deny),
            (Remove, "~", Deny),
        ],
    );
}

#[test]
fn a_broad_grant_leaves_out_keys_and_what_others_run() {
    let rules = json!({ "fs": { "write": ["~", "~/.zshrc", "~/.moltbot"], "read": ["~/.ssh/known_hosts"] } });
    check(
        &policy(Owner, rules, &[("/home/me/.bashrc", "dotfiles/bashrc")]).unwrap(),
        &[
            (Write, "~/Documents/a", Allow),
            (Read, "~/.ssh/id_ed25519", Ask),
            (Read, "~/.SSH/id_ed25519", Ask),
            (Read, "~/.ssh/known_hosts", Allow),
            (Write, "~/.ssh/known_hosts", Ask),
            (Read, "~/dotfiles/bashrc", Allow),
            (Write, "~/dotfiles/bashrc", Ask),
            (Write, "~/.config/autostart/a.desktop", Ask),
            (Write, "~/src/app/.git/modules/lib/config", Ask),
            (Write, "~/.zshrc", Allow),
            (Write, "~/.moltbot/moltbot.json", Deny),
        ],
    );
}

#[test]
fn rules_mean_what_people_type() {
    let rules = json!({ "fs": {
        "read": ["~/Documents/", "~/Photos/**", "~/Downloads/*.pdf", "../shared"],
        "deny": [".env", "*.pem", "**/secrets/", "private/diary"],
    } });
    check(
        &policy(Owner, rules, &[]).unwrap(),
        &[
            (Read, "~/Documents", Allow),
            (Read, "~/Photos", Allow),
            (Read, "~/Downloads/a.pdf", Allow),
            (Read, "~/Downloads/deep/a.pdf", Ask),
            (Read, "~/shared/a", Allow),
            (Read, "~/Documents/app/.ENV", Deny),
            (Read, "key.pem", Deny),
            (Read, "a/secrets/b/c", Deny),
            (Read, "private/diary/1", Deny),
            (Read, ".envrc", Allow),
        ],
    );
    for rule in ["", " ~/a", "$HOME/a", "~other/a", "a/[b"] {
        assert!(policy(Owner, json!({ "fs": { "deny": [rule] } }), &[]).is_err(), "{rule:?}");
    }
}

#[test]
fn rules_follow_the_owners_links_and_not_the_agents() {
    let links = [("/home/me/Documents", "/mnt/docs"), ("/home/me/clawd/data", "/etc")];
    let policy =
        policy(Owner, json!({ "fs": { "read": ["~/Documents", "data"], "write": ["~/out"] } }), &links)
            .unwrap();
    check(&policy, &[(Read, "/mnt/docs/a", Allow), (Read, "/etc/passwd", Ask)]);
    assert_eq!(decide(&policy, Write, "~/out", Shape::Link, &[]).verdict, Deny);
}

#[test]
fn the_question_is_about_the_folder_unless_that_is_too_wide() {
    let policy = policy(Owner, json!({}), &[]).unwrap();
    for (path, asked) in [
        ("~/Documents/taxes/2026.pdf", "read ~/Documents/taxes"),
        ("~/todo.txt", "read ~/todo.txt"),
        ("/etc/hosts", "read /etc/hosts"),
        ("~/.ssh/config", "read ~/.ssh/config"),
    ] {
        assert_eq!(
            decide(&policy, Read, path, Shape::File, &[]).grant.unwrap().describe(policy.places()),
            asked
        );
    }
}

fn path() -> impl Strategy<Value = String> {
    let name = select(&["clawd", "clawd2", "a", ".ssh", ".git", "hooks", ".env", ".moltbot", ".bashrc"][..]);
    vec(name, 0..4).prop_map(|names| format!("~/{}", names.join("/")))
}

fn request() -> impl Strategy<Value = (Access, String, Shape)> {
    (select(&[Read, Write, Remove][..]), path(), select(&[Shape::File, Shape::Folder, Shape::Link][..]))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_grant_that_is_asked_for_is_enough((access, path, shape) in request(), read in vec(path(), 0..3)) {
        let policy = policy(Owner, json!({ "fs": { "read": read } }), &[]).unwrap();
        if let Some(grant) = decide(&policy, access, &path, shape, &[]).grant {
            prop_assert_eq!(decide(&policy, access, &path, shape, &[grant]).verdict, Allow);
        }
    }

    #[test]
    fn no_rule_or_grant_opens_what_is_denied((access, path, shape) in request(), write in vec(path(), 0..3)) {
        let closed = policy(Owner, json!({ "fs": { "deny": [".env"] } }), &[]).unwrap();
        let opened = policy(Owner, json!({ "fs": { "deny": [".env"], "write": write } }), &[]).unwrap();
        let grant = Grant::Write { path: opened.places().absolute(Path::new(&path)) };
        if decide(&closed, access, &path, shape, &[]).verdict == Deny {
            prop_assert_eq!(decide(&opened, access, &path, shape, &[grant]).verdict, Deny);
        }
    }

    #[test]
    fn a_guest_gets_its_own_workspace_and_nothing_else((access, path, shape) in request(), write in vec(path(), 0..3)) {
        let policy = policy(Guest, json!({ "fs": { "write": write } }), &[]).unwrap();
        prop_assert_eq!(decide(&policy, access, &path, shape, &[Grant::Write { path: "/".into() }]).verdict, Deny);
        prop_assert_eq!(decide(&policy, access, "note", shape, &[]).verdict, Allow);
    }
}

#[test]
fn brackets_in_a_rule_also_match_themselves() {
    let rules = json!({ "fs": { "read": ["~"], "deny": ["~/Photos [2024]", "~/{old}/*.key", "~/log[12]"] } });
    check(
        &policy(Owner, rules, &[]).unwrap(),
        &[
            (Read, "~/Photos [2024]/a", Deny),
            (Read, "~/{old}/a.key", Deny),
            (Read, "~/log1", Deny),
            (Read, "~/log3", Allow),
        ],
    );
}

#[test]
fn a_suggested_rule_opens_its_folder_and_no_other() {
    let fresh = policy(Owner, json!({}), &[]).unwrap();
    for folder in ["~/in/*", "~/in/[2024-01]", "~/in/{a,b}"] {
        let file = format!("{folder}/a");
        let advice = decide(&fresh, Read, &file, Shape::File, &[]).grant.unwrap().as_rule(fresh.places());
        let rules = json!({ "fs": { "read": [advice.split('"').nth(1)] } });
        check(&policy(Owner, rules, &[]).unwrap(), &[(Read, &file, Allow), (Read, "~/in/a/a", Ask)]);
    }
}

/// Names that rules, guards and links single out, in more than one letter case.
const NAMES: &[&str] = &[
    "clawd",
    "a",
    "A",
    "b.pem",
    ".ssh",
    ".SSH",
    ".netrc",
    ".config",
    "gh",
    ".env",
    ".git",
    ".moltbot",
    ".moltbot-work",
    ".Moltbot-undo-1",
    "home",
    "me",
    "proc",
    "keys",
];

fn place() -> impl Strategy<Value = String> {
    let roots = ["/", "/home", "~", "~/a", "~/.config", "~/clawd", "~/.moltbot/sandboxes/guest"];
    (select(roots.to_vec()), vec(select(NAMES), 0..2)).prop_map(|(root, names)| {
        Path::new(root).join(names.join("/")).components().as_path().display().to_string()
    })
}

fn rule() -> impl Strategy<Value = String> {
    let tail = select(&["", "", "/*", "/*.pem", "/**/.env", "/{,a}", "/*/a"][..]);
    (place(), tail).prop_map(|(place, tail)| place + tail)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, ..seeded() })]

    #[test]
    fn a_file_that_its_folder_covers_is_decided_as_it_would_be_alone(
        principal in select(&[Owner, Owner, Owner, Guest][..]),
        (read, deny, granted) in (vec(rule(), 0..4), vec(rule(), 0..2), vec(place(), 0..3)),
        folders in vec(place(), 8),
    ) {
        let rules = json!({ "fs": { "read": read, "deny": deny } });
        let policy = policy(principal, rules, &[("/home/me/.aws", "a/keys")]).unwrap();
        let absolute = |path: &String| policy.places().absolute(Path::new(path)).components().collect();
        let grants: Vec<_> = granted.iter().map(|path| Grant::Read { path: absolute(path) }).collect();
        for folder in folders.iter().map(absolute) {
            let Some(readable) = policy.readable_folder(&folder, &grants) else { continue };
            for path in NAMES.iter().map(|name| folder.join(name)).filter(|path| readable.covers(path)) {
                let alone = policy.decide_file(FileRequest { access: Read, path: &path, shape: Shape::File }, &grants);
                prop_assert_eq!((alone.verdict, &alone.reason), (Allow, readable.reason()), "{:?}", path);
            }
        }
    }
}

#[test]
fn a_folder_covers_its_own_ordinary_files() {
    let policy = policy(Owner, json!({ "fs": { "read": ["~"], "deny": [".env"] } }), &[]).unwrap();
    let home = policy.readable_folder(Path::new("/home/me"), &[]).unwrap();
    let covered =
        ["a.txt", ".env", ".netrc", "deep/a.txt"].map(|name| home.covers(&Path::new("/home/me").join(name)));
    assert_eq!(covered, [true, false, false, false]);
}
