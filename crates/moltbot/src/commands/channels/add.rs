//! `add` and `login`. Nothing is saved until the app has accepted the credentials.

use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::ValueEnum;
use moltbot_channels::Identity;
use moltbot_config::{AccountKey, Config, DEFAULT_ACCOUNT};
use moltbot_gateway::Running;
use serde_json::json;

use super::apps::App;
use super::credentials::Flags;
use super::entry::Entry;
use super::{Choice, identify, whatsapp};
use crate::records::{one_line, print, print_json, show_path};
use crate::terminal::ask;

#[derive(Clone, clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// A name for the account, to show in lists
    #[arg(long)]
    name: Option<String>,
    /// Reach the app's API at this address
    #[arg(long, value_name = "URL")]
    api_root: Option<String>,
    #[command(flatten)]
    credentials: Flags,
}

impl Args {
    pub fn app(&self) -> Option<App> {
        self.choice.app()
    }
}

pub async fn add(args: Args, config: &Config, as_json: bool) -> anyhow::Result<ExitCode> {
    let app = args.choice.app().map_or_else(choose_app, Ok)?;
    set_up(app, args, config, as_json).await
}

pub async fn log_in(args: Args, config: &Config, as_json: bool) -> anyhow::Result<ExitCode> {
    let app = args.choice.app().unwrap_or(App::Whatsapp);
    ensure!(
        matches!(app, App::Whatsapp | App::Matrix),
        "{app} has no login; give it a token with `moltbot channels add {}`",
        app.name()
    );
    set_up(app, args, config, as_json).await
}

fn choose_app() -> anyhow::Result<App> {
    ensure!(ask::is_possible(), "name the app: telegram, whatsapp, discord, slack or matrix");
    let apps = App::value_variants();
    Ok(apps[dialoguer::Select::new().with_prompt("Which app").items(apps).default(0).interact()?])
}

async fn set_up(app: App, args: Args, config: &Config, as_json: bool) -> anyhow::Result<ExitCode> {
    let (key, identity) = connect(app, args, config).await?;
    if as_json {
        let Identity { id, name } = identity;
        return print_json(&json!({"channel": key.app, "accountId": key.id, "id": id, "name": name}));
    }
    explain_next_steps(app, &key, &identity, config).await?;
    Ok(ExitCode::SUCCESS)
}

/// Gathers an account's credentials, checks them with the app, and saves them.
pub async fn connect(app: App, args: Args, config: &Config) -> anyhow::Result<(AccountKey, Identity)> {
    let key = app.account(args.choice.account.as_deref());
    let mut keys = args.credentials.gather(app, &key, config).await?;
    for (name, value) in [("name", args.name), ("apiRoot", args.api_root)] {
        if let Some(value) = value {
            keys[name] = json!(value);
        }
    }

    let entry = Entry::find(config, &key)?;
    let trial = entry.with(keys.clone())?.config;
    let account = entry.account(&trial)?;
    ensure!(account.is_enabled, "channels.{}.enabled is false, which switches off all its accounts", key.app);
    let identity = match app {
        App::Whatsapp => whatsapp::link(&trial, account).await,
        _ => identify(&trial, account).await,
    };
    let identity = identity.with_context(|| format!("cannot use {app}, so nothing was saved"))?;
    // The file may have changed while the app, or somebody with a phone, was waited for.
    Entry::find(config, &key)?.with(keys)?.save()?;
    Ok((key, identity))
}

async fn explain_next_steps(
    app: App,
    key: &AccountKey,
    identity: &Identity,
    config: &Config,
) -> anyhow::Result<()> {
    let file = show_path(config, config.paths.config_file());
    let account = if key.id == DEFAULT_ACCOUNT { String::new() } else { format!(" as {key}") };
    print(one_line(&format!("{app} knows this account as {}. Saved{account} in {file}.", identity.name)))?;
    let start = match Running::find(config.paths.state_dir()).await? {
        Some(_) if config.reloads() => "See that the gateway has connected: moltbot channels status",
        Some(_) => "Restart the gateway, which is set not to reload its config.",
        None => "Start the gateway: moltbot gateway",
    };
    let contact = app.first_contact(&identity.id, &identity.name);
    print(format_args!("\nNext:\n  1. {start}\n  2. {contact}"))?;
    if config.channels.owners_on(&key.app).next().is_none() {
        print(format_args!(
            "  3. It answers with a code. Become its owner with: moltbot pairing approve {} CODE --owner",
            key.app
        ))?;
    }
    Ok(())
}
