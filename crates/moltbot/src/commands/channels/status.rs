//! `list`, which reads the config, and `status`, which asks the gateway and perhaps the apps.

use std::io;
use std::process::ExitCode;

use futures_util::future::join_all;
use moltbot_config::{AccountKey, ChannelAccount, Config};
use moltbot_protocol::{AccountStatus, ChannelsStatus, ChannelsStatusResult, OutboxList, Scope};
use serde::Serialize;
use serde_json::{Value, json};

use super::{failed, identify};
use crate::link::Target;
use crate::records::{one_line, print, print_json};

const NONE_YET: &str = "No chat app is set up. `moltbot channels add` walks you through it.";

#[derive(clap::Args)]
pub struct Args {
    /// Also check each account's credentials with its app
    #[arg(long, conflicts_with = "url")]
    probe: bool,
    #[command(flatten)]
    target: Target,
}

#[derive(Serialize)]
struct Row {
    channel: String,
    #[serde(flatten)]
    status: AccountStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    probe: Option<Probe>,
}

#[derive(Serialize)]
struct Probe {
    ok: bool,
    /// The account's name, or what is wrong.
    detail: String,
}

pub fn list(config: &Config, as_json: bool) -> anyhow::Result<ExitCode> {
    let accounts = &config.channels.accounts;
    if as_json {
        let row = |account: &ChannelAccount| {
            json!({
                "channel": account.key.app,
                "accountId": account.key.id,
                "name": account.json()["name"],
                "enabled": account.is_enabled,
                "problem": problem(config, account),
            })
        };
        return print_json(&json!({"accounts": accounts.iter().map(row).collect::<Value>()}));
    }
    let describe = |account: &ChannelAccount| {
        let name = account.json()["name"].as_str().map(|name| format!(" ({name})")).unwrap_or_default();
        match (account.is_enabled, problem(config, account)) {
            (false, _) => format!("off{name}"),
            (true, None) => format!("on{name}"),
            (true, Some(problem)) => format!("cannot start{name}: {problem}"),
        }
    };
    print_table(accounts.iter().map(|account| (account.key.to_string(), describe(account))).collect())?;
    Ok(ExitCode::SUCCESS)
}

pub async fn run(Args { probe, target }: Args, config: &Config, as_json: bool) -> anyhow::Result<ExitCode> {
    let (is_running, mut rows, outbox) = match target.find(config, &[Scope::Read]).await? {
        Some(mut client) => {
            (true, live(client.call(&ChannelsStatus {}).await?), client.call(&OutboxList {}).await?)
        }
        None => (false, idle(config), failed::stored(config).await?),
    };
    if probe {
        join_all(rows.iter_mut().map(|row| row.probe(config))).await;
    }
    if as_json {
        print_json(&json!({
            "gateway": {"running": is_running},
            "accounts": rows,
            "failed": outbox.failed,
            "waiting": outbox.waiting,
        }))?;
    } else {
        if !is_running {
            print("The gateway is not running; start it with `moltbot gateway`.")?;
        }
        print_table(rows.iter().map(|row| (row.key().to_string(), row.describe())).collect())?;
        failed::show(config, &outbox)?;
    }
    Ok(if rows.iter().all(|row| row.is_well(is_running)) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn live(report: ChannelsStatusResult) -> Vec<Row> {
    let rows = report.channel_accounts.into_iter().flat_map(|(app, accounts)| {
        accounts.into_iter().map(move |status| Row { channel: app.clone(), status, probe: None })
    });
    rows.collect()
}

fn idle(config: &Config) -> Vec<Row> {
    let row = |account: &ChannelAccount| {
        let last_error = problem(config, account);
        let status = AccountStatus {
            account_id: account.key.id.clone(),
            enabled: account.is_enabled,
            configured: last_error.is_none(),
            last_error,
            ..AccountStatus::default()
        };
        Row { channel: account.key.app.clone(), status, probe: None }
    };
    config.channels.accounts.iter().map(row).collect()
}

/// What can be seen to be wrong without asking the app.
fn problem(config: &Config, account: &ChannelAccount) -> Option<String> {
    super::open(config, account).err().map(|error| error.to_string())
}

fn print_table(rows: Vec<(String, String)>) -> io::Result<()> {
    let Some(width) = rows.iter().map(|(key, _)| key.len()).max() else { return print(NONE_YET) };
    rows.iter().try_for_each(|(key, state)| print(one_line(&format!("{key:width$}  {state}"))))
}

impl Row {
    fn key(&self) -> AccountKey {
        AccountKey::new(&self.channel, Some(&self.status.account_id))
    }

    async fn probe(&mut self, config: &Config) {
        if let Some(account) = config.channels.account(&self.key()).filter(|account| account.is_enabled) {
            self.probe = Some(match identify(config, account).await {
                Ok(identity) => Probe { ok: true, detail: identity.name },
                Err(error) => Probe { ok: false, detail: format!("{error:#}") },
            });
        }
    }

    fn is_well(&self, gateway_is_running: bool) -> bool {
        !self.status.enabled
            || match &self.probe {
                Some(probe) => probe.ok && (self.status.connected || !gateway_is_running),
                None => self.status.connected,
            }
    }

    fn describe(&self) -> String {
        let state = match &self.status {
            AccountStatus { enabled: false, .. } => "off".into(),
            AccountStatus { connected: true, name, .. } => {
                format!("connected as {}", name.as_deref().unwrap_or("itself"))
            }
            AccountStatus { running: true, last_error: Some(why), .. } => format!("will try again: {why}"),
            AccountStatus { running: true, .. } => "connecting".into(),
            AccountStatus { last_error: Some(why), .. } => format!("cannot start: {why}"),
            AccountStatus { .. } => "not connected".into(),
        };
        match &self.probe {
            None => state,
            Some(Probe { ok: true, detail }) => format!("{state}; the credentials work, for {detail}"),
            Some(Probe { ok: false, detail }) => format!("{state}; the probe failed: {detail}"),
        }
    }
}
