//! Keys that lie in a workspace, where the agent can read them and a backup or `git push` may carry them off.
//!
//! A finding names the file, the line and the kind of key, and holds nothing of its text.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use moltbot_broker::net::Masker;
use moltbot_broker::{explain_file, load_policy};
use moltbot_config::{AgentSettings, Config};
use moltbot_policy::{Access, Places, Principal, Verdict};

use crate::commands::findings::Finding;
use crate::records::show_path;

const MAX_ENTRIES: usize = 20_000;
const MAX_FILE_BYTES: u64 = 1 << 20;
const SKIPPED_FOLDERS: [&str; 3] = [".git", "node_modules", ".venv"];
/// How a kind of key begins, and its least length.
const SHAPES: [(&str, usize, &str); 9] = [
    ("sk-", 35, "a model provider's key"),
    ("ghp_", 40, "a GitHub token"),
    ("gho_", 40, "a GitHub token"),
    ("github_pat_", 60, "a GitHub token"),
    ("xoxb-", 40, "a Slack token"),
    ("xoxp-", 40, "a Slack token"),
    ("xapp-", 40, "a Slack token"),
    ("AKIA", 20, "an AWS key"),
    ("AIza", 39, "a Google key"),
];

pub fn check(config: &Config, agent: &AgentSettings, masker: &Masker) -> Vec<Finding> {
    let (home, workspace) = (config.paths.home().to_owned(), agent.workspace.clone());
    let places = Places { home, workspace, protected: config.protected() };
    // Loading the config has compiled these rules once already.
    let Ok(policy) = load_policy(Principal::Owner, places, &agent.policy.each_ref()) else {
        return Vec::new();
    };
    let is_readable =
        |path: &Path| explain_file(&policy, Access::Read, path, &[]).1.verdict == Verdict::Allow;

    let (files, is_complete) = files_in(&agent.workspace, is_readable);
    let mut found: Vec<_> = files.iter().filter_map(|file| scan(config, file, masker)).collect();
    let shown = show_path(config, &agent.workspace);
    if !is_complete {
        let message = format!("Only the first {MAX_ENTRIES} entries of {shown} were searched for keys.");
        found.push(Finding::warning(
            "secrets.unsearched",
            message,
            "Keep large trees outside the workspace.",
        ));
    } else if found.is_empty() && !files.is_empty() {
        found.push(Finding::ok("secrets.none", format_args!("No key was found in {shown}.")));
    }
    found
}

/// The shallowest first, following no link, and whether those are all.
fn files_in(root: &Path, is_readable: impl Fn(&Path) -> bool) -> (Vec<PathBuf>, bool) {
    let (mut files, mut folders, mut entries) = (Vec::new(), VecDeque::from([root.to_owned()]), 0);
    while let Some(folder) = folders.pop_front() {
        let mut listed: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
        listed.sort_by_key(fs::DirEntry::file_name);
        for entry in listed {
            entries += 1;
            if entries > MAX_ENTRIES {
                return (files, false);
            }
            let path = entry.path();
            let Some(metadata) = entry.metadata().ok().filter(|_| is_readable(&path)) else { continue };
            if metadata.is_dir() && !SKIPPED_FOLDERS.iter().any(|name| entry.file_name() == *name) {
                folders.push_back(path);
            } else if metadata.is_file() && metadata.len() <= MAX_FILE_BYTES {
                files.push(path);
            }
        }
    }
    (files, true)
}

fn scan(config: &Config, file: &Path, masker: &Masker) -> Option<Finding> {
    // Without its zero bytes, a key in UTF-16 reads like any other.
    let text = String::from_utf8_lossy(&fs::read(file).ok()?).replace('\0', "");
    let place = |index: usize| format!("{}:{}", show_path(config, file), index + 1);
    if let Some(index) = text.lines().position(|line| masker.mask(line) != line) {
        return Some(Finding::problem(
            "secrets.own",
            format_args!("{} holds one of the keys that Moltbot uses.", place(index)),
            "Take it out. If the workspace was ever pushed or shared, replace the key.",
        ));
    }
    let (index, kind) =
        text.lines().enumerate().find_map(|(index, line)| Some((index, kind_of_key(line)?)))?;
    Some(Finding::warning(
        "secrets.likely",
        format_args!("{} seems to hold {kind}, which the agent can read.", place(index)),
        "Move it to the state folder's credentials and name it in policy.secrets, or add the file to policy.fs.deny.",
    ))
}

fn kind_of_key(line: &str) -> Option<&'static str> {
    if line.contains("-----BEGIN ") && line.contains("PRIVATE KEY") {
        return Some("a private key");
    }
    // Placeholders such as `sk-xxxx…` have no digit.
    let words = line.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_'));
    words.filter(|word| word.contains(|c: char| c.is_ascii_digit())).find_map(|word| {
        let shape = SHAPES.iter().find(|(start, least, _)| word.starts_with(start) && word.len() >= *least);
        shape.map(|&(.., kind)| kind)
    })
}
