//! `moltbot channels`: adding, checking and removing accounts on chat apps.

mod add;
mod apps;
mod credentials;
mod entry;
mod failed;
mod remove;
mod status;
mod whatsapp;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use moltbot_channels::{Channel, Identity};
use moltbot_config::{ChannelAccount, Config};

pub use self::add::{Args as AddArgs, connect};
pub use self::apps::App;

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Walk through getting a token, check it with the app, and save it
    Add(Box<add::Args>),
    /// Link WhatsApp by QR code, or sign in to Matrix with a password
    Login(Box<add::Args>),
    /// List the accounts in the config
    List,
    /// Show each account's connection, and what could not be sent; exit 1 if an account is not working
    Status(Box<status::Args>),
    /// Send failed messages again
    Retry(Box<failed::Args>),
    /// Forget failed messages
    Drop(Box<failed::Args>),
    /// Switch an account off, or delete it
    Remove(remove::Args),
}

/// Which account a command is about.
#[derive(Clone, clap::Args)]
struct Choice {
    /// The chat app
    #[arg(ignore_case = true)]
    app: Option<App>,
    /// The same as APP
    #[arg(long, value_name = "APP", ignore_case = true, conflicts_with = "app")]
    channel: Option<App>,
    /// One of several accounts on that app [default: default]
    #[arg(long, value_name = "ID", value_parser = account_id)]
    account: Option<String>,
}

pub async fn run(Args { action, json }: Args, config: Config) -> anyhow::Result<ExitCode> {
    match action.unwrap_or(Action::List) {
        Action::Add(args) => add::add(*args, &config, json).await,
        Action::Login(args) => add::log_in(*args, &config, json).await,
        Action::List => status::list(&config, json),
        Action::Status(args) => status::run(*args, &config, json).await,
        Action::Retry(args) => failed::retry(*args, &config, json).await,
        Action::Drop(args) => failed::forget(*args, &config, json).await,
        Action::Remove(args) => remove::run(args, &config, json).await,
    }
}

impl Choice {
    fn app(&self) -> Option<App> {
        self.app.or(self.channel)
    }
}

fn account_id(text: &str) -> Result<String, &'static str> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    (is_plain && (1..=64).contains(&text.len()))
        .then(|| text.into())
        .ok_or("use up to 64 letters, digits, - and _")
}

/// Makes the account's adapter as the gateway would. That alone contacts nobody.
pub fn open(config: &Config, account: &ChannelAccount) -> anyhow::Result<Arc<dyn Channel>> {
    if let Some(problem) = &account.problem {
        bail!("{problem}");
    }
    Ok(moltbot_channels::open(&account.key.app, account.json().clone(), &config.channel_dir(&account.key))?)
}

pub async fn identify(config: &Config, account: &ChannelAccount) -> anyhow::Result<Identity> {
    let answer = tokio::time::timeout(PATIENCE, open(config, account)?.identify()).await;
    Ok(answer.ok().context("the app did not answer in time")??)
}
