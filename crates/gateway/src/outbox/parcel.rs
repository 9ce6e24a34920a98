//! What a chat shows of one letter, and the single calls that bring it up to date.
//!
//! A part is stored as doubtful before it is sent, and as shown once the app has confirmed it. Whatever happens
//! in between, a crash included, leaves it doubtful. A preview is a parcel too, which the reply takes over.

use std::mem;
use std::time::Duration;

use moltbot_channels::{Abilities, Channel, Error, MessageId};
use moltbot_store::outbox as stored;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::Destination;
use super::letter::Part;
use crate::lanes::database;
use crate::{Shared, now_ms};

/// How long an app that drops repeats can be trusted to remember a send. Discord's memory is the shortest.
const DEDUPLICATION_MS: u64 = 120_000;
/// Long enough for the largest file on a slow link.
const CALL_TIME: Duration = Duration::from_secs(5 * 60);
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);

/// This is the stored form.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Progress {
    parts: Vec<State>,
    /// The end of a pause that the app asked for, in Unix milliseconds.
    not_before: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum State {
    #[default]
    Unsent,
    Doubtful {
        digest: String,
        since: u64,
    },
    Shown {
        digest: String,
        id: MessageId,
    },
}

pub(super) struct Parcel<'a> {
    pub shared: &'a Shared,
    pub key: &'a str,
    pub to: &'a Destination,
    pub progress: Progress,
}

pub(super) enum Trouble {
    App(Error),
    /// The owner has dropped the letter.
    Withdrawn,
    Store(moltbot_store::Error),
}

impl Progress {
    pub fn read(stored: Option<String>) -> moltbot_store::Result<Self> {
        Ok(stored.map(|json| serde_json::from_str(&json)).transpose()?.unwrap_or_default())
    }

    pub fn to_json(&self) -> moltbot_store::Result<String> {
        Ok(serde_json::to_string(self)?)
    }

    pub fn is_untouched(&self) -> bool {
        self.parts.is_empty()
    }

    pub fn last_id(&self) -> Option<MessageId> {
        self.shown_from(0).last().cloned()
    }

    /// The messages that stand for the parts from `index` on.
    pub fn shown_from(&self, index: usize) -> impl Iterator<Item = &MessageId> {
        let states = self.parts.iter().skip(index);
        states.filter_map(|state| if let State::Shown { id, .. } = state { Some(id) } else { None })
    }

    /// The indexes of the parts that may or may not have arrived.
    pub fn doubts(&self) -> Vec<usize> {
        (0..self.parts.len()).filter(|&index| matches!(self.parts[index], State::Doubtful { .. })).collect()
    }

    /// Has the next attempt send the doubtful parts again.
    pub fn forget_doubts(&mut self) {
        self.doubts().into_iter().for_each(|index| self.parts[index] = State::Unsent);
    }

    /// What remains of a pause that an earlier gateway was asked for.
    pub fn pause_left(&self) -> Duration {
        Duration::from_millis(self.not_before.saturating_sub(now_ms()))
    }

    /// Whether a call should be made for `part`.
    pub fn lacks(&self, part: &Part, abilities: &Abilities) -> bool {
        match self.parts.get(part.index) {
            None | Some(State::Unsent) => true,
            Some(State::Shown { digest, .. }) => *digest != part.digest && abilities.edits,
            Some(State::Doubtful { digest, since }) => {
                *digest != part.digest || (abilities.deduplicates && now_ms() < since + DEDUPLICATION_MS)
            }
        }
    }

    fn replace(&mut self, part: &Part, state: State) -> State {
        self.parts.resize(self.parts.len().max(part.index + 1), State::Unsent);
        mem::replace(&mut self.parts[part.index], state)
    }
}

impl Parcel<'_> {
    /// Makes one call for `part`. The caller holds the chat's floor, and has waited for its pace.
    pub async fn attempt(&mut self, channel: &dyn Channel, part: &Part) -> Result<(), Trouble> {
        let shown = self.progress.parts.get(part.index).cloned();
        let outcome = match shown.unwrap_or_default() {
            State::Shown { id, .. } => self.edit(channel, part, id).await,
            earlier => self.send(channel, part, earlier).await?,
        };
        let pace = &self.shared.outbox.pace;
        pace.rest(self.to, &channel.abilities());
        if let Err(Error::RateLimited { wait, whole_account }) = outcome {
            pace.pause(self.to, wait.max(SHORTEST_PAUSE), whole_account);
            self.progress.not_before = now_ms().saturating_add(wait.as_millis() as u64);
        }
        self.save().await?;
        outcome.map_err(Trouble::App)
    }

    async fn send(
        &mut self,
        channel: &dyn Channel,
        part: &Part,
        earlier: State,
    ) -> Result<Result<(), Error>, Trouble> {
        let digest = part.digest.clone();
        // An app's memory of a send runs from the first attempt.
        if !matches!(&earlier, State::Doubtful { digest: doubted, .. } if *doubted == digest) {
            self.progress.replace(part, State::Doubtful { digest: digest.clone(), since: now_ms() });
        }
        self.save().await?;
        let outcome = in_time(channel.send(&self.to.address, &part.message)).await;
        match &outcome {
            Ok(id) => drop(self.progress.replace(part, State::Shown { digest, id: id.clone() })),
            Err(Error::Unknown(_)) => {}
            Err(_) => drop(self.progress.replace(part, earlier)),
        }
        Ok(outcome.map(drop))
    }

    /// An edit can be repeated without harm, so it is never in doubt.
    async fn edit(&mut self, channel: &dyn Channel, part: &Part, id: MessageId) -> Result<(), Error> {
        match in_time(channel.edit(&self.to.address, &id, &part.message)).await {
            Ok(()) => {
                self.progress.replace(part, State::Shown { digest: part.digest.clone(), id });
                Ok(())
            }
            // Somebody has deleted the message, or it is too old to edit, so a new one must do.
            Err(Error::Refused(reason)) => {
                self.progress.replace(part, State::Unsent);
                Err(Error::Unavailable(reason))
            }
            Err(error) => Err(error),
        }
    }

    async fn save(&self) -> Result<(), Trouble> {
        let json = self.progress.to_json().map_err(Trouble::Store)?;
        let saved = stored::save_progress(&database(self.shared), self.key.to_owned(), json).await;
        saved.map_err(Trouble::Store)?.then_some(()).ok_or(Trouble::Withdrawn)
    }
}

pub(super) async fn in_time<T>(call: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    timeout(CALL_TIME, call).await.unwrap_or_else(|_| Err(Error::Unknown("the app did not answer".into())))
}
