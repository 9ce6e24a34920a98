//! One account's connection, kept up for ever, and the [`Port`] through which it hands in messages.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::FutureExt;
use moltbot_channels::{Channel, Error, Identity, Incoming, Port, Result};
use moltbot_config::{AccountKey, ChannelAccount};
use moltbot_protocol::visible;
use moltbot_store::received::{self, Received};
use sha2::{Digest, Sha256};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::access::{self, Verdict};
use super::history::{self, History};
use super::intake::Stored;
use super::registry::{Live, State};
use super::{intake, people};
use crate::{Shared, commands, describe, lanes, locked};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Apps ban those who keep trying a refused token.
const REFUSED_PAUSE: Duration = Duration::from_secs(5 * 60);
/// A connection that lasts this long clears the count of failures.
const STEADY_TIME: Duration = Duration::from_secs(30);

pub struct Listener {
    shared: Arc<Shared>,
    account: AccountKey,
    /// A digest of the credentials. Another bot under the same name numbers its messages afresh.
    login: String,
    arrivals: Notify,
    history: Mutex<History>,
}

impl Listener {
    pub fn new(shared: Arc<Shared>, account: &ChannelAccount) -> Self {
        let digest = account.secrets().fold(Sha256::new(), |hash, (_, secret)| hash.chain_update(secret));
        let login = hex::encode(&digest.finalize()[..6]);
        Self {
            shared,
            account: account.key.clone(),
            login,
            arrivals: Notify::new(),
            history: Mutex::default(),
        }
    }

    /// Enters any channel in the registry, and listens on it until the handle is dropped.
    pub fn start(self, channel: Arc<dyn Channel>) -> AbortOnDropHandle<()> {
        let live = Live { channel: Some(channel.clone()), state: State::Connecting };
        self.shared.channels.registry.insert(self.account.clone(), live);
        AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::select! {
                never = self.stay_connected(&*channel) => match never {},
                never = intake::work(&self.shared, &self.account, &self.arrivals) => match never {},
            }
        }))
    }

    async fn stay_connected(&self, channel: &dyn Channel) -> Infallible {
        let (registry, mut failures) = (&self.shared.channels.registry, 0);
        loop {
            let began = Instant::now();
            let error = match AssertUnwindSafe(channel.listen(self)).catch_unwind().await {
                Ok(Err(error)) => error,
                Err(_) => Error::Unavailable("the connection was ended by a bug in Moltbot".into()),
            };
            failures = if began.elapsed() < STEADY_TIME { failures + 1 } else { 1 };
            let reason = self.shared.agents().broker().masker().mask(&error.to_string()).into_owned();
            let state = State::Waiting(reason.clone());
            if registry.state(&self.account).as_ref() != Some(&state) {
                tracing::warn!("{} is not connected, and will try again: {reason}", self.account);
            }
            registry.set_state(&self.account, state);
            let jitter = f64::from(Uuid::new_v4().as_bytes()[0]) / f64::from(u8::MAX);
            sleep(pause(&error, failures, jitter)).await;
        }
    }
}

/// Never less than the app asked for. `jitter`, from 0 to 1, keeps accounts that failed together apart.
fn pause(error: &Error, failures: u32, jitter: f64) -> Duration {
    let backoff = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(failures - 1)).min(LONGEST_PAUSE);
    let least = match error {
        Error::RateLimited { wait, .. } | Error::Conflict { wait, .. } => *wait,
        Error::Credentials(_) | Error::Settings(_) => REFUSED_PAUSE,
        _ => Duration::ZERO,
    };
    least.saturating_add(backoff.mul_f64((1.0 + jitter) / 2.0))
}

#[async_trait]
impl Port for Listener {
    fn connected(&self, identity: Identity) {
        let (registry, name) = (&self.shared.channels.registry, visible(&identity.name));
        let state = State::Connected(identity);
        if registry.state(&self.account).as_ref() != Some(&state) {
            tracing::info!("{} is connected as {name}", self.account);
            registry.set_state(&self.account, state);
        }
    }

    async fn receive(&self, mut message: Incoming) -> Result<()> {
        let Self { shared, account, login, .. } = self;
        let known = people::look_up(shared, account, &message.sender.id).await.map_err(not_stored)?;
        let (config, place) = (shared.config(), history::place(&account.app, &message));
        message.text = shared.agents().broker().masker().mask(&message.text).into_owned();
        match access::judge(&config.channels, account, known, &message) {
            Verdict::Hear(_) => {}
            Verdict::Overhear => {
                locked(&self.history).note(place, &message, config.channels.history_limit(account));
                return Ok(());
            }
            // What a stranger wrote is not kept, so no later approval can let it through.
            Verdict::Pair => (message.text, message.quoted, message.media) = Default::default(),
            Verdict::Ignore(reason) => {
                let (sender, chat) = (&message.sender.id, &message.from.chat);
                // The owner finds a group's id here. Its members' talk among themselves is no news.
                if message.mentions_us || message.kind == moltbot_channels::ChatKind::Direct {
                    tracing::info!("{account} ignores a message from {sender:?} in {chat:?}: {reason}");
                }
                return Ok(());
            }
        }
        // The model does not read a command, so the talk is kept for the next message.
        let earlier =
            if commands::is_command(&message.text) { Vec::new() } else { locked(&self.history).take(&place) };
        let received = Received {
            key: format!("{login}:{}", message.key),
            chat: message.from.chat.clone(),
            message: serde_json::to_string(&Stored { message, earlier }).map_err(not_stored)?,
        };
        let stored = received::add(&lanes::database(shared), account.to_string(), received).await;
        self.arrivals.notify_one();
        stored.map_err(not_stored)
    }

    async fn cursor(&self) -> Result<Option<String>> {
        let database = lanes::database(&self.shared);
        received::cursor(&database, self.account.to_string(), self.login.clone()).await.map_err(not_stored)
    }

    async fn save_cursor(&self, cursor: &str) -> Result<()> {
        let (database, account) = (lanes::database(&self.shared), self.account.to_string());
        received::save_cursor(&database, account, self.login.clone(), cursor.into()).await.map_err(not_stored)
    }
}

fn not_stored(error: impl std::error::Error) -> Error {
    Error::Unavailable(format!("the database failed: {}", describe(&error)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_a_limit_and_respect_what_the_app_asked_for() {
        let range = |error: &Error, failures| [0.0, 1.0].map(|it| pause(error, failures, it).as_millis());
        let down = Error::Unavailable(String::new());
        assert_eq!(range(&down, 1), [250, 500]);
        assert_eq!(range(&down, 4), [2_000, 4_000]);
        assert_eq!(range(&down, u32::MAX), [30_000, 60_000]);
        let conflict = Error::Conflict { reason: String::new(), wait: Duration::from_secs(35) };
        assert_eq!(range(&conflict, 1), [35_250, 35_500]);
        assert_eq!(range(&Error::Credentials(String::new()), 1), [300_250, 300_500]);
    }
}
