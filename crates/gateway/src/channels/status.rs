//! How the accounts are doing, for `channels.status`, `status` and `health`.

use moltbot_config::{ChannelAccount, Config};
use moltbot_protocol::{AccountStatus, ChannelsStatusResult, visible};

use super::registry::{Registry, State};
use crate::now_ms;

pub fn report(config: &Config, registry: &Registry) -> ChannelsStatusResult {
    let mut report = ChannelsStatusResult { ts: now_ms(), ..ChannelsStatusResult::default() };
    for account in &config.channels.accounts {
        let (app, status) = (&account.key.app, status(account, registry));
        if !report.channel_order.contains(app) {
            report.channel_order.push(app.clone());
            report.channel_labels.insert(app.clone(), moltbot_channels::label(app).into());
            report.channel_default_account_id.insert(app.clone(), status.account_id.clone());
            report.channels.insert(app.clone(), status.clone());
        }
        report.channel_accounts.entry(app.clone()).or_default().push(status);
    }
    report
}

/// A line for each account.
pub fn summary(config: &Config, registry: &Registry) -> Vec<String> {
    let line = |account: &ChannelAccount| {
        let state = match registry.state(&account.key) {
            _ if !account.is_enabled => "disabled".into(),
            Some(State::Connected(identity)) => format!("connected as {}", visible(&identity.name)),
            Some(State::Connecting) => "connecting".into(),
            Some(State::Waiting(_)) => "waiting to connect again".into(),
            Some(State::Stopped(_)) | None => "not running".into(),
        };
        format!("{}: {state}", account.key)
    };
    config.channels.accounts.iter().map(line).collect()
}

pub fn problems(config: &Config, registry: &Registry) -> Vec<String> {
    let enabled = config.channels.accounts.iter().filter(|account| account.is_enabled);
    enabled.filter_map(|it| Some(format!("{}: {}", it.key, status(it, registry).last_error?))).collect()
}

fn status(account: &ChannelAccount, registry: &Registry) -> AccountStatus {
    let idle = AccountStatus {
        account_id: account.key.id.clone(),
        enabled: account.is_enabled,
        configured: account.problem.is_none(),
        last_error: account.problem.clone(),
        ..AccountStatus::default()
    };
    match registry.state(&account.key) {
        None => idle,
        Some(State::Connecting) => AccountStatus { running: true, ..idle },
        Some(State::Connected(identity)) => {
            AccountStatus { running: true, connected: true, name: Some(identity.name), ..idle }
        }
        Some(State::Waiting(reason)) => AccountStatus { running: true, last_error: Some(reason), ..idle },
        Some(State::Stopped(reason)) => AccountStatus { configured: false, last_error: Some(reason), ..idle },
    }
}
