//! Whether the agents' workspaces are there, and whether another folder looks like one.

use std::collections::BTreeSet;
use std::path::Path;

use moltbot_config::{AgentSettings, Config};

use crate::commands::findings::Finding;
use crate::records::show_path;

/// What the workspace has been called in the home folder.
const USUAL_NAMES: [&str; 4] = ["clawd", "clawdbot", "moltbot", "openclaw"];
/// Not `AGENTS.md`, which many source trees have.
const SIGNS: [&str; 3] = ["SOUL.md", "IDENTITY.md", "MEMORY.md"];

pub fn check(config: &Config) -> Vec<Finding> {
    let mut found: Vec<_> = config.agents().iter().map(|agent| presence(config, agent)).collect();
    let mut seen: BTreeSet<_> =
        config.agents().iter().flat_map(|agent| agent.workspace.canonicalize()).collect();
    let suffix = config.paths.profile().map(|name| format!("-{name}")).unwrap_or_default();
    for folder in USUAL_NAMES.map(|name| config.paths.home().join(format!("{name}{suffix}"))) {
        if is_workspace(&folder) && folder.canonicalize().is_ok_and(|real| seen.insert(real)) {
            let shown = show_path(config, &folder);
            found.push(Finding::warning(
                "workspace.extra",
                format_args!("{shown} looks like a workspace, but no agent uses it or recalls its notes."),
                format_args!(
                    "Move what you want into {} and archive the rest, or `moltbot config set \
                     agents.defaults.workspace '{shown}'`.",
                    show_path(config, &config.default_agent().workspace)
                ),
            ));
        }
    }
    found
}

fn presence(config: &Config, AgentSettings { id, workspace, .. }: &AgentSettings) -> Finding {
    let subject = format!("The workspace of {id}, {},", show_path(config, workspace));
    if workspace.is_dir() {
        Finding::ok("workspace.present", format_args!("{subject} is there."))
    } else if workspace.symlink_metadata().is_ok() {
        let remedy = "Move it aside, or name another folder in the config.";
        Finding::problem("workspace.unusable", format_args!("{subject} is not a folder."), remedy)
    } else if config.paths.sessions_dir(id).exists() {
        // Making it would hide that its disk is not mounted, or that it has moved.
        let remedy = "Put it back or correct the config. Otherwise the next turn starts an empty one.";
        Finding::warning("workspace.missing", format_args!("{subject} is gone."), remedy)
    } else {
        Finding::ok("workspace.absent", format_args!("{subject} will be made at its first use."))
    }
}

fn is_workspace(folder: &Path) -> bool {
    SIGNS.iter().any(|name| folder.join(name).is_file())
}
