//! What the gateway knows of commands: which may be sent, by whom, and what the node's system must have granted.

use moltbot_config::Config;
use moltbot_policy::node::matches;
use moltbot_protocol::{NodeInfo, Scope};

use super::{Failure, clipped};

/// The commands that need no entry in the config, with the scope and the permission for each.
const USUAL: &[(&str, Scope, Option<&str>)] = &[
    ("browser.proxy", Scope::Admin, None),
    ("camera.clip", Scope::Write, Some("camera")),
    ("camera.list", Scope::Write, None),
    ("camera.snap", Scope::Write, Some("camera")),
    ("canvas.a2ui.push", Scope::Write, None),
    ("canvas.a2ui.pushJSONL", Scope::Write, None),
    ("canvas.a2ui.reset", Scope::Write, None),
    ("canvas.eval", Scope::Admin, None),
    ("canvas.hide", Scope::Write, None),
    ("canvas.navigate", Scope::Write, None),
    ("canvas.present", Scope::Write, None),
    ("canvas.snapshot", Scope::Write, None),
    ("desktop.click", Scope::Admin, Some("accessibility")),
    ("desktop.drag", Scope::Admin, Some("accessibility")),
    ("desktop.key", Scope::Admin, Some("accessibility")),
    ("desktop.scroll", Scope::Admin, Some("accessibility")),
    ("desktop.type", Scope::Admin, Some("accessibility")),
    ("location.get", Scope::Write, Some("location")),
    ("program.changes", Scope::Admin, None),
    ("program.run", Scope::Admin, None),
    ("program.stop", Scope::Admin, None),
    ("program.undo", Scope::Admin, None),
    ("screen.record", Scope::Write, Some("screenRecording")),
    ("screen.snapshot", Scope::Write, Some("screenRecording")),
    ("system.execApprovals.get", Scope::Admin, None),
    ("system.execApprovals.set", Scope::Admin, None),
    ("system.notify", Scope::Write, Some("notifications")),
    ("system.run", Scope::Admin, None),
    ("system.run.prepare", Scope::Admin, None),
    ("system.which", Scope::Write, None),
];

/// Refuses a command that `gateway.nodes` lets nobody send.
pub(super) fn check(config: &Config, command: &str) -> Result<(), Failure> {
    let covers = |pattern| matches(pattern, command);
    if config.denied_node_commands().any(covers) {
        Err(Failure::Denied(clipped(command)))
    } else if usual(command).is_some() || config.allowed_node_commands().any(covers) {
        Ok(())
    } else {
        Err(Failure::NotAllowed(clipped(command)))
    }
}

/// What an operator must hold to send `command`. One that is not known here may be as good as a shell.
pub fn scope_for(command: &str) -> &'static Scope {
    usual(command).map_or(&Scope::Admin, |(_, scope, _)| scope)
}

/// The permission that `node` says it lacks for `command`. Nodes name those by resource, or by the command itself.
pub(super) fn missing_permission(node: &NodeInfo, command: &str) -> Option<String> {
    let mut names = usual(command).and_then(|&(.., permission)| permission).into_iter().chain([command]);
    names.find(|name| node.permissions.get(*name) == Some(&false)).map(str::to_owned)
}

fn usual(command: &str) -> Option<&'static (&'static str, Scope, Option<&'static str>)> {
    USUAL.iter().find(|(name, ..)| *name == command)
}
