//! The accounts that run in this gateway, and how each is doing.

use std::collections::BTreeMap;
use std::sync::Arc;

use moltbot_channels::{Channel, Identity};
use moltbot_config::AccountKey;
use tokio::sync::watch;

/// An account that is not here is not configured, is disabled, or belongs to a gateway that does not listen.
#[derive(Default)]
pub struct Registry(watch::Sender<BTreeMap<AccountKey, Live>>);

#[derive(Clone)]
pub struct Live {
    /// Absent if the account's settings cannot work.
    pub channel: Option<Arc<dyn Channel>>,
    pub state: State,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum State {
    Connecting,
    Connected(Identity),
    /// It will connect again, after this failure.
    Waiting(String),
    /// Nothing will be tried until the config is reloaded.
    Stopped(String),
}

impl Registry {
    /// The account's adapter, connected or not. Ask again for each call: a reload may replace it.
    pub fn channel(&self, key: &AccountKey) -> Option<Arc<dyn Channel>> {
        self.0.borrow().get(key)?.channel.clone()
    }

    /// Waits, however long it takes, until the account is connected.
    pub async fn connected(&self, key: &AccountKey) -> Arc<dyn Channel> {
        let mut changes = self.0.subscribe();
        loop {
            let live = changes.borrow_and_update().get(key).cloned();
            if let Some(Live { channel: Some(channel), state: State::Connected(_) }) = live {
                return channel;
            }
            // The sender is `self`, so it outlives this wait.
            let _ = changes.changed().await;
        }
    }

    pub fn state(&self, key: &AccountKey) -> Option<State> {
        Some(self.0.borrow().get(key)?.state.clone())
    }

    /// Waits until an account that the config has dropped is no longer running.
    pub async fn gone(&self, key: &AccountKey) {
        let _ = self.0.subscribe().wait_for(|accounts| !accounts.contains_key(key)).await;
    }

    pub(super) fn insert(&self, key: AccountKey, live: Live) {
        self.0.send_modify(|accounts| drop(accounts.insert(key, live)));
    }

    pub(super) fn set_state(&self, key: &AccountKey, state: State) {
        self.0.send_modify(|accounts| {
            if let Some(live) = accounts.get_mut(key) {
                live.state = state;
            }
        });
    }

    pub(super) fn remove(&self, key: &AccountKey) {
        self.0.send_modify(|accounts| drop(accounts.remove(key)));
    }
}
