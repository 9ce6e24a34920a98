//! Which commands start, how wide a yes is, and what a child's jail opens.
#![allow(clippy::unwrap_used)]

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use moltbot_policy::spawn::{Call, Folders, Layout, Pin, SpawnRequest};
use moltbot_policy::{Access, FileRequest, Grant, Places, Policy, Principal, Shape, Verdict};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

const WORKSPACE: &str = "/home/me/clawd";

fn policy_of(principal: Principal, rules: Value) -> Policy {
    let places = Places {
        home: "/home/me".into(),
        workspace: WORKSPACE.into(),
        protected: vec!["/home/me/.moltbot".into()],
    };
    Policy::new(principal, places, &[&serde_json::from_value(rules).unwrap()], &|_| None).unwrap()
}

fn allowing(rules: Value) -> Policy {
    policy_of(Principal::Owner, json!({"spawn": {"allow": rules}}))
}

/// An installed program, from words separated by spaces. Those like `NAME=` before it are variables.
fn command(line: &str) -> SpawnRequest {
    let env: Vec<String> = line.split(' ').map_while(|word| word.strip_suffix('=')).map(Into::into).collect();
    let mut words = line.split(' ').skip(env.len()).map(String::from);
    let program = Path::new("/usr/bin").join(words.next().unwrap());
    let mut request = SpawnRequest {
        target: program.clone(),
        program,
        installed: true,
        args: words.collect(),
        cwd: WORKSPACE.into(),
        env,
        pins: Vec::new(),
        caveats: Vec::new(),
        call: Call { serial: 1, text: line.to_owned() },
    };
    request.pins.extend(request.script().map(|script| Pin { path: script.into(), sha256: "a".into() }));
    request
}

fn allows(policy: &Policy, request: &SpawnRequest, grants: &[Grant]) -> bool {
    policy.decide_spawn(request, grants).verdict == Verdict::Allow
}

fn asked(policy: &Policy, request: &SpawnRequest) -> Grant {
    policy.decide_spawn(request, &[]).grant.unwrap_or_else(|| panic!("no question for {request:?}"))
}

#[test]
fn common_readers_need_no_question() {
    for line in [
        "ls -la",
        "grep -r $HOME;* .",
        "find . -name *.md",
        "sort -u",
        "sha256sum a",
        "base64 a",
        "LC_ALL= jq .",
        "git status --short",
        "git -C app --no-pager log -c",
        "git diff --exit-code",
        "git branch -a",
        "git config user.name",
        "git config --get user.name",
        "git worktree list",
        "which jq",
        "python3 --version",
        "sed -n 1,5p a",
        "sed s/a/b/g a",
        "awk -F, {print$1}",
    ] {
        assert!(allows(&allowing(json!([])), &command(line), &[]), "{line}");
    }
}

#[test]
fn what_starts_other_programs_is_approved_one_call_at_a_time() {
    let policy = allowing(json!([{"argv": ["sh", "-c"]}, {"argv": ["env"]}, {"argv": ["timeout", "5"]}]));
    for line in [
        "sh -c ls",
        "bash",
        "env git status",
        "timeout 5 sh -c ls",
        "xargs rm",
        "find . -exec ls ;",
        "git -c core.pager=x log",
        "git --git-dir=made-up status",
        "git grep -nOx word",
        "git grep --open=x word",
        "git rebase -x x",
        "rg --pre x word",
        "sort --compress=x",
        "sed 1eid",
        "sed s/a/id/e",
        "awk BEGIN{system(1)}",
        "python3.12 -c 1",
        "LD_PRELOAD= ls",
        "PATH= ls",
        "GIT_EXTERNAL_DIFF= git diff",
    ] {
        let mut request = command(line);
        let grant = asked(&policy, &request);
        assert!(!grant.may_last() && grant.describe(policy.places()).contains(line), "{line}");
        let grants = [grant];
        assert!(allows(&policy, &request, &grants), "{line}");
        request.call.serial += 1;
        assert!(!allows(&policy, &request, &grants), "{line}");
    }
}

#[test]
fn a_lasting_grant_covers_like_commands_only() {
    let policy = allowing(json!([]));
    for (approved, like, unlike) in [
        ("git commit -m one", "git commit -am two", "git push"),
        ("git commit", "git commit --amend", "git -c core.editor=x commit"),
        ("npm run build", "npm run build -- --watch", "npm run deploy"),
        ("make", "make", "make install"),
        ("rm a", "rm -r b", "env rm a"),
        ("find . -delete", "find a -delete", "find . -exec rm ;"),
        ("python3 a.py", "python3 a.py --all", "python3 -c 1"),
        ("DEBUG= npm test", "npm test", "OTHER= npm test"),
    ] {
        let stored = serde_json::to_string(&asked(&policy, &command(approved))).unwrap();
        let grants: [Grant; 1] = [serde_json::from_str(&stored).unwrap()];
        assert!(allows(&policy, &command(like), &grants), "{like}");
        assert!(!allows(&policy, &command(unlike), &grants), "{unlike}");
    }
}

#[test]
fn a_grant_for_a_script_ends_when_the_script_changes() {
    let (policy, mut request) = (allowing(json!([])), command("python3 a.py"));
    let grants = [asked(&policy, &request)];
    request.pins[0].sha256 = "b".into();
    assert!(!allows(&policy, &request, &grants));
}

#[test]
fn rules_match_whole_arguments_of_the_installed_program() {
    let policy = allowing(json!([
        {"argv": ["npm", "test"], "env": ["TOKEN", "NODE_OPTIONS"]}, {"argv": ["bash", "deploy.sh"]}, {"argv": ["git"]},
    ]));
    for (line, allowed) in [
        ("npm test --all", true),
        ("npm testing", false),
        ("TOKEN= npm test", true),
        ("NODE_OPTIONS= npm test", false),
        ("bash deploy.sh now", true),
        ("git push", true),
        ("git -c alias.x=!id x", false),
    ] {
        assert_eq!(allows(&policy, &command(line), &[]), allowed, "{line}");
    }
    for line in ["npm test", "ls"] {
        assert!(!allows(&policy, &SpawnRequest { installed: false, ..command(line) }, &[]), "{line}");
    }
    assert!(!asked(&policy, &SpawnRequest { target: "/usr/bin/bash".into(), ..command("ls") }).may_last());
}

#[test]
fn what_cannot_be_enforced_is_asked_in_those_words() {
    let (policy, mut request) = (allowing(json!([{"argv": ["make"]}])), command("make"));
    request.caveats.push("it runs unconfined".into());
    assert!(asked(&policy, &request).describe(policy.places()).ends_with("although it runs unconfined"));
}

#[test]
fn guests_start_nothing() {
    let policy = policy_of(Principal::Guest, json!({"spawn": {"allow": [{"argv": ["ls"]}]}}));
    assert_eq!(policy.decide_spawn(&command("ls"), &[]).verdict, Verdict::Deny);
}

/// A disk that counts how often it is listed.
struct Tree(BTreeMap<PathBuf, Shape>, Cell<usize>);

impl Tree {
    fn of(files: &[&str]) -> Self {
        let mut all = BTreeMap::new();
        for file in files.iter().map(|file| Path::new("/home/me").join(file)) {
            all.extend(file.ancestors().skip(1).map(|folder| (folder.to_owned(), Shape::Folder)));
            all.insert(file, Shape::File);
        }
        Self(all, Cell::new(0))
    }
}

impl Folders for Tree {
    fn shape(&self, path: &Path) -> Option<Shape> {
        self.0.get(path).copied()
    }

    fn list(&self, folder: &Path) -> Option<Vec<(OsString, Shape)>> {
        self.1.set(self.1.get() + 1);
        let inside = self.0.iter().filter(|(path, _)| path.parent() == Some(folder));
        Some(inside.map(|(path, shape)| (path.file_name().unwrap().to_owned(), *shape)).collect())
    }
}

const FILES: &[&str] = &[
    "clawd/note.md",
    "clawd/.env",
    "clawd/app/.ENV",
    "clawd/app/key.pem",
    "clawd/app/.git/config",
    "clawd/app/.git/index",
    "clawd/app/.git/hooks/pre-commit",
    "clawd/app/.git/modules/lib/config",
    "clawd2/other.md",
    "docs/a.md",
    "docs/a.txt",
    "docs/Private/b.md",
    ".bashrc",
    ".ssh/config",
    ".ssh/id_ed25519",
    ".config/gh/hosts.yml",
    ".moltbot/moltbot.json",
    ".moltbot-work/moltbot.json",
];

#[test]
fn a_reader_under_plain_rules_costs_no_search() {
    let (policy, tree) = (allowing(json!([])), Tree::of(FILES));
    let layout = policy.layout(&policy.reach(&command("ls"), &[], None, &[]), &tree, None, 0).unwrap();
    assert_eq!(layout, Layout { read: vec![WORKSPACE.into()], ..Layout::default() });
    assert_eq!(tree.1.get(), 1);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_jail_opens_what_the_policy_or_the_childs_own_rule_does_and_no_more(
        read in subsequence(vec!["/", "~", "~/docs", "~/docs/*.md", "~/.ssh/config", "~/.moltbot"], 0..3),
        write in subsequence(vec!["~", "~/docs", "~/clawd2"], 0..2),
        deny in subsequence(vec!["**/.env", "*.pem", "~/docs/private", "~/clawd/app", "~/docs/*.txt"], 0..4),
        own in subsequence(vec!["~", "~/clawd", "~/clawd/app", "~/docs", "~/.moltbot", "~/.bashrc"], 0..3),
        granted in subsequence(vec!["/home/me", "/home/me/docs", "/home/me/clawd2"], 0..2),
        line in select(vec!["ls", "make", "rm"]),
    ) {
        let rules = |write: &[&str]| json!({
            "fs": {"read": read, "write": write, "deny": deny},
            "spawn": {"allow": [{"argv": ["make"], "write": own}]},
        });
        let policy = policy_of(Principal::Owner, rules(&write));
        let grants: Vec<Grant> = granted.iter().map(|path| Grant::Read { path: path.into() }).collect();
        let own = if line == "make" { own.clone() } else { Vec::new() };
        // The oracle is the policy for files, with the rule's folders added to it.
        let oracle = policy_of(Principal::Owner, rules(&[write.clone(), own.clone()].concat()));
        let tree = Tree::of(FILES);
        let layout = policy.layout(&policy.reach(&command(line), &[], None, &grants), &tree, None, 1000).unwrap();

        for path in FILES.iter().map(|file| Path::new("/home/me").join(file)) {
            let depth = |roots: &[PathBuf]| roots.iter().filter(|root| path.starts_with(root)).map(|root| root.iter().count()).max();
            let readable = depth(&layout.read).max(depth(&layout.write)) > depth(&layout.hide);
            let writable = depth(&layout.write) > depth(&layout.hide).max(depth(&layout.freeze));
            let may = |access| {
                oracle.decide_file(FileRequest { access, path: &path, shape: Shape::File }, &grants).verdict == Verdict::Allow
            };
            let in_own_folders = line == "rm" && path.starts_with(WORKSPACE)
                || own.iter().any(|root| path.starts_with(policy.places().absolute(root.as_ref())));
            prop_assert_eq!(readable, may(Access::Read), "reading {:?} in {:?}", path, layout);
            prop_assert_eq!(writable, in_own_folders && may(Access::Write), "writing {:?} in {:?}", path, layout);
        }
    }
}
