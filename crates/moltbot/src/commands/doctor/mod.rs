//! `moltbot doctor`: checks the installation, and says how to mend what is wrong.
//!
//! A check never fails: whatever keeps it from looking is one of its findings.

mod channels;
mod confinement;
mod database;
mod gateway;
mod models;
mod modes;
mod secrets;
mod workspaces;

use std::fs;
use std::process::ExitCode;

use moltbot_broker::net::Masker;
use moltbot_config::{Config, ConfigFile};
use serde_json::json;

use super::findings::{self, Finding};
use crate::records::{print, print_json, show_path};

#[derive(clap::Args)]
pub struct Args {
    /// Apply the remedies that can lose nothing, such as closing a file to other users
    #[arg(long, visible_alias = "repair")]
    fix: bool,
    /// Ask neither the models nor the chat apps
    #[arg(long)]
    offline: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// OpenClaw's scripts pass these. Nothing is ever asked here.
    #[arg(long, alias = "yes", hide = true)]
    non_interactive: bool,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let masker = masker_of(&config);
    let mut found = examine(&args, &config, &masker).await;
    found.iter_mut().for_each(|finding| finding.mask(&masker));
    if args.json {
        print_json(&json!({"ok": findings::is_well(&found), "findings": found}))?;
    } else {
        found.iter().try_for_each(Finding::show)?;
        print(format_args!("\n{}", findings::tally(&found)))?;
        match found.iter().filter(|finding| finding.fixable).count() {
            0 => {}
            count => print(format_args!("`moltbot doctor --fix` mends {count} of them."))?,
        }
    }
    Ok(findings::exit_status(&found))
}

async fn examine(args: &Args, config: &Config, masker: &Masker) -> Vec<Finding> {
    // With a broken file `config` may hold the defaults, which say nothing of the owner's setup.
    let checked = ConfigFile::read(config).and_then(|file| file.check());
    let mut found = match &checked {
        Ok(config) => config_warnings(config),
        Err(error) => vec![Finding::problem(
            "config.invalid",
            format_args!("The config does not load: {error}"),
            "Mend that, and run this again: models, chat apps, ports and workspaces were not checked.",
        )],
    };
    // Before anything opens the database, which also closes the state folder.
    found.extend(modes::check(config, args.fix));
    let database = database::check(config);
    let may_open_database = findings::is_well(std::slice::from_ref(&database));
    found.push(database);
    found.extend(gateway::check_token(config, args.fix));

    let (gateway, live) = gateway::check(config, checked.is_ok()).await;
    found.extend(gateway);
    // A remote gateway has its own model, chat apps and workspace.
    if checked.is_ok() && !config.gateway_is_remote() {
        let (models, channels) = tokio::join!(
            models::check(config, live.as_deref(), !args.offline && may_open_database),
            channels::check(config, live.as_deref(), !args.offline, may_open_database),
        );
        found.extend(models.into_iter().chain(channels).chain(workspaces::check(config)));
        found.extend(config.agents().iter().flat_map(|agent| secrets::check(config, agent, masker)));
    }
    found.extend(confinement::check(config).await);
    found
}

fn config_warnings(config: &Config) -> Vec<Finding> {
    let file = config.paths.config_file();
    let state = if file.exists() { "loads" } else { "does not exist, so the defaults apply" };
    let loads = Finding::ok("config.valid", format_args!("The config {} {state}.", show_path(config, file)));
    let warnings = config.warnings.iter().map(|warning| {
        let remedy = match &warning.key {
            Some(key) => format!("Correct it, or take it out with `moltbot config unset {key}`."),
            None => format!("Review {}.", show_path(config, &warning.file)),
        };
        Finding::warning("config.warning", warning, remedy)
    });
    [loads].into_iter().chain(warnings).collect()
}

/// Knows every key of this installation, without opening anything for writing.
fn masker_of(config: &Config) -> Masker {
    let masker = Masker::default();
    moltbot_agent::learn_keys(&masker, config);
    let layers = config.agents().iter().flat_map(|agent| &agent.policy);
    for name in layers.flat_map(|rules| rules.secrets.keys()) {
        if let Ok(value) = fs::read_to_string(config.paths.credentials_dir().join(name)) {
            masker.add(name, value.trim_start_matches('\u{feff}'));
        }
    }
    masker
}
