//! Offering to bring over what Clawdbot or OpenClaw left in the home folder.

use std::env;
use std::process::Command;

use anyhow::Context;

use super::Wizard;
use crate::records::show_path;
use crate::terminal::{self, ask};

/// The newest first.
const PEERS: [(&str, &str); 2] = [("OpenClaw", "openclaw"), ("Clawdbot", "clawdbot")];

pub fn offer_import(wizard: &mut Wizard) -> anyhow::Result<()> {
    let paths = &wizard.config.paths;
    let suffix = paths.profile().map(|name| format!("-{name}")).unwrap_or_default();
    let found = PEERS.iter().find_map(|(product, name)| {
        let folder = paths.home().join(format!(".{name}{suffix}"));
        folder.join(format!("{name}.json")).is_file().then_some((product, folder))
    });
    let Some((product, folder)) = found else { return Ok(()) };
    let shown = show_path(&wizard.config, &folder);
    if !wizard.may_ask || paths.config_file().exists() {
        terminal::tell(format_args!("{product}'s folder can be brought over with: moltbot import {shown}"));
        return Ok(());
    }
    terminal::tell(format_args!(
        "\n{product}'s settings, keys and conversations are in {shown}, and stay as they are."
    ));
    if !ask::confirm("Bring over a copy?", true)? {
        return Ok(());
    }
    let mut import = Command::new(env::current_exe().context("cannot find this program's file")?);
    import.args(["--profile", paths.profile().unwrap_or("default"), "import"]).arg(&folder);
    if !import.status().context("cannot start the import")?.success() {
        terminal::tell(format_args!("Going on with what there is. To try again: moltbot import {shown}"));
    }
    wizard.reload()
}
