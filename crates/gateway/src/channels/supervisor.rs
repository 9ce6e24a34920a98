//! Keeps one task running for each account that the config enables. The tasks share nothing, so an account that
//! fails or hangs holds up no other.

use std::collections::HashMap;
use std::sync::Arc;

use moltbot_config::{AccountKey, ChannelAccount, Config};
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use super::listener::Listener;
use super::registry::{Live, State};
use crate::Shared;

struct Started {
    settings: Value,
    task: Option<AbortOnDropHandle<()>>,
}

/// Runs until it is dropped. Only the holder of the state folder's claim may.
pub async fn supervise(shared: Arc<Shared>) {
    let mut reloads = shared.reloads();
    let mut started = HashMap::new();
    loop {
        let config = reloads.borrow_and_update().config.clone();
        follow(&shared, &config, &mut started).await;
        if reloads.changed().await.is_err() {
            return;
        }
    }
}

async fn follow(shared: &Arc<Shared>, config: &Config, started: &mut HashMap<AccountKey, Started>) {
    let registry = &shared.channels.registry;
    let is_skipped = config.env.get("MOLTBOT_SKIP_CHANNELS").is_some_and(|value| value != "0");
    let wanted: Vec<_> = config.channels.accounts.iter().filter(|it| it.is_enabled && !is_skipped).collect();
    let plan = |key: &AccountKey| wanted.iter().find(|account| account.key == *key);
    // A reload is also how the owner says that a failing account is worth another try.
    let stays = |key: &AccountKey, old: &Started| {
        plan(key).is_some_and(|new| *new.json() == old.settings && obstacle(new, &wanted).is_none())
            && matches!(registry.state(key), Some(State::Connecting | State::Connected(_)))
    };
    let ended: Vec<_> = started.extract_if(|key, old| !stays(key, old)).collect();
    for (key, Started { task, .. }) in ended {
        if let Some(task) = task {
            // Its connection must be closed before another is opened with the same token.
            task.abort();
            let _ = task.await;
        }
        if plan(&key).is_none() {
            registry.remove(&key);
        }
    }
    for account in &wanted {
        started.entry(account.key.clone()).or_insert_with(|| start(shared, config, account, &wanted));
    }
}

fn start(
    shared: &Arc<Shared>,
    config: &Config,
    account: &ChannelAccount,
    all: &[&ChannelAccount],
) -> Started {
    let (key, settings) = (&account.key, account.json().clone());
    let opened = match obstacle(account, all) {
        Some(obstacle) => Err(moltbot_channels::Error::Settings(obstacle)),
        None => match super::plugin::open(shared, key) {
            Some(channel) => Ok(channel),
            None => moltbot_channels::open(&key.app, settings.clone(), &config.channel_dir(key)),
        },
    };
    let task = match opened {
        Ok(channel) => Some(Listener::new(shared.clone(), account).start(channel)),
        Err(error) => {
            tracing::warn!("{key} does not start: {error}");
            let state = State::Stopped(error.to_string());
            shared.channels.registry.insert(key.clone(), Live { channel: None, state });
            None
        }
    };
    Started { settings, task }
}

/// Two listeners with one token would take turns at losing each other's messages, so the first has it.
fn obstacle(account: &ChannelAccount, all: &[&ChannelAccount]) -> Option<String> {
    let has_its_token = |other: &&&ChannelAccount| {
        other.key.app == account.key.app
            && other.problem.is_none()
            && ["apiRoot", "homeserver", "userId"].iter().all(|key| other.json()[key] == account.json()[key])
            && other.secrets().any(|secret| account.secrets().any(|own| own == secret))
    };
    let earlier = all.iter().take_while(|other| other.key != account.key).find(has_its_token);
    account.problem.clone().or_else(|| Some(format!("it has the same token as {}", earlier?.key)))
}
