//! A child's environment, which starts from nothing.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use moltbot_policy::{Access, FileRequest, Policy, Shape};

use super::Command;
use super::admit::Stage;
use crate::vault::Locker;
use crate::{Error, Run, git};

/// Taken from Moltbot's own environment.
const INHERITED: &[&str] = &["LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "TZ", "USER"];

/// Nobody is at a terminal. And git runs no monitor, nor takes a folder that the agent made up for a repository,
/// whose config would name commands.
const FIXED: &[(&str, &str)] = &[
    ("TERM", "dumb"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_EDITOR", ":"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_CONFIG_COUNT", "2"),
    ("GIT_CONFIG_KEY_0", "core.fsmonitor"),
    ("GIT_CONFIG_VALUE_0", "false"),
    ("GIT_CONFIG_KEY_1", "safe.bareRepository"),
    ("GIT_CONFIG_VALUE_1", "explicit"),
];

/// It may add a file to the stage's jail.
pub(super) fn build(
    run: &Run,
    command: &Command,
    stage: &mut Stage,
    search_path: &[PathBuf],
    scratch: &mut Locker,
) -> Result<Vec<(OsString, OsString)>, Error> {
    let policy = run.policy();
    let search_path = policy.own_path(&stage.request.cwd).into_iter().chain(search_path);
    let mut all = BTreeMap::<OsString, OsString>::from([
        ("LANG".into(), "C.UTF-8".into()),
        ("HOME".into(), policy.places().home.clone().into()),
        ("PWD".into(), stage.request.cwd.clone().into()),
        ("PATH".into(), env::join_paths(search_path).map_err(io::Error::other)?),
    ]);
    all.extend(INHERITED.iter().filter_map(|name| Some((name.into(), env::var_os(name)?))));
    all.extend(FIXED.iter().map(|(name, value)| (name.into(), value.into())));
    if let Some(config) = git_stand_in(policy, stage) {
        let path = scratch.slot();
        fs::write(&path, config)?;
        stage.jail.read.push(path.clone());
        all.insert("GIT_CONFIG_GLOBAL".into(), path.into());
    }
    // The gate has passed the caller's variables. The owner's values come last, and replace any placeholder.
    let variables = command.env.iter().cloned().chain(run.real_variables(&stage.reach.env)?);
    all.extend(variables.map(|(name, value)| (name.into(), value.into())));
    Ok(all.into_iter().collect())
}

/// The owner's git config may hold tokens, so a child that may not read it gets only the name and address in it.
fn git_stand_in(policy: &Policy, stage: &Stage) -> Option<String> {
    let home = &policy.places().home;
    let configs = [home.join(".config/git/config"), home.join(".gitconfig")];
    let readable = |path: &Path| {
        policy.child_may(&stage.reach, FileRequest { access: Access::Read, path, shape: Shape::File })
    };
    if configs.iter().any(|path| readable(path)) {
        return None;
    }
    let mut stand_in = "[core]\nexcludesFile = /dev/null\nattributesFile = /dev/null\n[user]\n".to_owned();
    for text in configs.iter().filter_map(|path| fs::read_to_string(path).ok()) {
        for (section, key, value) in git::settings(&text) {
            if section == "user" && matches!(key.as_str(), "name" | "email") {
                stand_in.extend([&key, " = ", value, "\n"]);
            }
        }
    }
    Some(stand_in)
}
