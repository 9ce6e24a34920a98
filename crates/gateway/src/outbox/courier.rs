//! Takes one chat's letters to the app, in order, and decides what follows from each failure.

use std::sync::Arc;
use std::time::Duration;

use moltbot_agent::plugins::{Outgoing, Withheld};
use moltbot_channels::{Channel, Error};
use moltbot_store::outbox::{self as stored, Queued};
use tokio::time::{sleep, timeout};

use super::Letter;
use super::letter::Part;
use super::parcel::{Parcel, Progress, Trouble, in_time};
use super::style::Style;
use crate::full_disk::Retry;
use crate::lanes::database;
use crate::{Shared, now_ms};

/// An answer that is later than this confuses more than it helps.
const FRESH_HOURS: u64 = 12;
/// For one part. The waits between them double, and add up to eight and a half minutes.
const ATTEMPTS: u32 = 10;
const FIRST_WAIT: Duration = Duration::from_secs(1);

struct Courier<'a> {
    parcel: Parcel<'a>,
    /// Unix milliseconds.
    stale_at: u64,
}

/// Why a letter was not sent in full.
enum Halt {
    /// It goes on the failed list, for this reason.
    Failed(String),
    Withdrawn,
    Stopping,
    Store(moltbot_store::Error),
}

/// Ends when the line is empty. Several may be started for one line, and take turns.
pub(super) async fn work(shared: Arc<Shared>, line: String) {
    let mut retry = Retry::new(format!("a message for {line}"), &shared.outbox.stopping);
    while let Err(error) = settle_all(&shared, &line).await {
        if !retry.after(&error).await {
            tracing::error!(
                "the messages for {line} wait until there is another, or the next start: {error}"
            );
            return;
        }
    }
}

async fn settle_all(shared: &Shared, line: &str) -> moltbot_store::Result<()> {
    let outbox = &shared.outbox;
    while let Some(_floor) = outbox.stopping.run_until_cancelled(outbox.floor(line)).await
        && let Some(queued) = stored::first_in(&database(shared), line.to_owned()).await?
    {
        settle(shared, line, queued).await?;
        outbox.settled.notify_waiters();
    }
    Ok(())
}

async fn settle(shared: &Shared, line: &str, mut queued: Queued) -> moltbot_store::Result<()> {
    let (database, key) = (database(shared), queued.key.clone());
    let (outcome, mut progress) =
        match (serde_json::from_str(&queued.letter), Progress::read(queued.progress.take())) {
            (Ok(letter), Ok(progress)) => deliver(shared, &letter, queued, progress).await,
            _ => (Err(Halt::Failed("what was stored of it cannot be read".into())), Progress::default()),
        };
    match outcome {
        Ok(()) => stored::mark_sent(&database, key).await,
        Err(Halt::Failed(reason)) => {
            let reason = shared.agents().broker().masker().mask(&reason).into_owned();
            tracing::warn!("a message for {line} failed, as `moltbot channels status` shows: {reason}");
            // Only the owner can have it sent again, and then knows the risk.
            progress.forget_doubts();
            stored::mark_failed(&database, key, reason, progress.to_json()?).await
        }
        Err(Halt::Withdrawn | Halt::Stopping) => Ok(()),
        Err(Halt::Store(error)) => Err(error),
    }
}

async fn deliver(
    shared: &Shared,
    letter: &Letter,
    Queued { key, queued_at, file, .. }: Queued,
    progress: Progress,
) -> (Result<(), Halt>, Progress) {
    let (to, queued_at) = (&letter.destination, queued_at as u64);
    let is_obsolete = letter.is_fleeting && Some(&queued_at) < shared.outbox.opened_at.get();
    if is_obsolete || (letter.is_empty() && progress.is_untouched()) {
        return (Ok(()), progress);
    }
    if let Some(session) = &letter.session
        && !to.is_open_to(shared, session).await
    {
        tracing::info!("sendPolicy keeps a message of {session} from {}", to.line());
        return (Ok(()), progress);
    }
    let letter = &match revised(shared, letter).await {
        Ok(letter) => letter,
        Err(Withheld::Cancelled(plugin)) => {
            tracing::info!("the plugin {plugin} keeps a message from {}", to.line());
            return (Ok(()), progress);
        }
        Err(Withheld::Failed(reason)) => return (Err(Halt::Failed(reason)), progress),
    };
    shared.outbox.pace.pause(to, progress.pause_left(), false);
    let parcel = Parcel { shared, key: &key, to, progress };
    let mut courier = Courier { parcel, stale_at: queued_at + FRESH_HOURS * 60 * 60 * 1000 };
    (courier.deliver(letter, file).await, courier.parcel.progress)
}

/// Plugins see the agent's words, and never the gateway's own, such as a question or a pairing code.
async fn revised(shared: &Shared, letter: &Letter) -> Result<Letter, Withheld> {
    let Letter { destination: to, session, text, .. } = letter;
    if letter.is_plain || letter.is_empty() {
        return Ok(letter.clone());
    }
    let (channel, chat, session) = (&to.account.app, &to.address.chat, session.as_ref());
    let reply = Outgoing { text: text.clone(), channel, chat, session, is_owners: to.is_owners };
    Ok(Letter { text: shared.agents().revise_reply(reply).await?, ..letter.clone() })
}

impl Courier<'_> {
    async fn deliver(&mut self, letter: &Letter, file: Option<Vec<u8>>) -> Result<(), Halt> {
        let Parcel { shared, key, to, .. } = self.parcel;
        let format = self.channel().await?.abilities().format;
        let parts = letter.parts(key, file, format, &Style::of(shared, to));
        let count = parts.len();
        for part in parts {
            self.deliver_part(part).await?;
        }
        // A preview may have been longer than the reply, or have come to nothing.
        for id in self.parcel.progress.shown_from(count) {
            let channel = self.channel().await?;
            self.wait(shared.outbox.pace.wait(to, &channel.abilities())).await?;
            if let Err(error) = in_time(channel.delete(&to.address, id)).await {
                tracing::warn!("a preview stays in {}: {error}", to.line());
            }
            shared.outbox.pace.rest(to, &channel.abilities());
        }
        let doubts = self.parcel.progress.doubts().into_iter().filter(|&index| index < count);
        match doubts.map(|index| (index + 1).to_string()).collect::<Vec<_>>().join(", ") {
            numbers if numbers.is_empty() => Ok(()),
            numbers => Err(Halt::Failed(format!(
                "part {numbers} of {count} may not have arrived: the outcome is unknown, so it was not sent again"
            ))),
        }
    }

    async fn deliver_part(&mut self, mut part: Part) -> Result<(), Halt> {
        let Parcel { shared, to, .. } = self.parcel;
        let mut failures = 0;
        loop {
            let channel = self.channel().await?;
            let abilities = channel.abilities();
            if !self.parcel.progress.lacks(&part, &abilities) {
                return Ok(());
            }
            self.wait(shared.outbox.pace.wait(to, &abilities)).await?;
            let error = match self.parcel.attempt(&*channel, &part).await {
                Ok(()) => return Ok(()),
                Err(Trouble::App(error)) => error,
                Err(Trouble::Withdrawn) => return Err(Halt::Withdrawn),
                Err(Trouble::Store(error)) => return Err(Halt::Store(error)),
            };
            match error {
                Error::RateLimited { .. } => {}
                Error::Markup(_) if part.make_plain() => {}
                Error::Unknown(_) if !self.parcel.progress.lacks(&part, &abilities) => return Ok(()),
                Error::Markup(_) | Error::Refused(_) | Error::Settings(_) => {
                    return Err(Halt::Failed(error.to_string()));
                }
                Error::Unknown(_)
                | Error::Unavailable(_)
                | Error::Credentials(_)
                | Error::Conflict { .. } => {
                    failures += 1;
                    if failures == ATTEMPTS {
                        return Err(Halt::Failed(format!("{ATTEMPTS} attempts failed; the last: {error}")));
                    }
                    self.wait(sleep(FIRST_WAIT * (1 << (failures - 1)))).await?;
                }
            }
        }
    }

    async fn channel(&self) -> Result<Arc<dyn Channel>, Halt> {
        let Parcel { shared, to, .. } = self.parcel;
        if !shared.config().channels.account(&to.account).is_some_and(|account| account.is_enabled) {
            return Err(Halt::Failed(format!("the account {} is disabled or has been removed", to.account)));
        }
        self.wait(shared.channels.registry.connected(&to.account)).await
    }

    /// Every wait ends when the gateway stops or the letter goes stale. A call to the app does not.
    async fn wait<T>(&self, ready: impl Future<Output = T>) -> Result<T, Halt> {
        let left = Duration::from_millis(self.stale_at.saturating_sub(now_ms()));
        let outcome = self.parcel.shared.outbox.stopping.run_until_cancelled(timeout(left, ready)).await;
        // Timers stand still while the machine sleeps, so the clock has the last word.
        let fresh = outcome.ok_or(Halt::Stopping)?.ok().filter(|_| now_ms() < self.stale_at);
        fresh.ok_or_else(|| {
            Halt::Failed(format!("it is too old: it could not be sent within {FRESH_HOURS} hours"))
        })
    }
}
