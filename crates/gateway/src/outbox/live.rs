//! What a chat sees while its turn runs: that the account is typing, and the reply so far.
//!
//! Neither is retried. Whatever a preview misses, the reply makes good.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use moltbot_channels::Error;
use moltbot_store::{SessionKey, outbox as stored};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::internal::settled;
use super::parcel::{self, Parcel, Trouble};
use super::style::Style;
use super::{Destination, Letter, Reply};
use crate::Shared;
use crate::lanes::{Following, Progress, database};

/// Before the first preview too, so that a quick reply arrives as one message, whole in its notification.
const PREVIEW_INTERVAL: Duration = Duration::from_secs(1);

/// Shows the run's progress until `is_over` fires, which must be before its reply is stored.
pub fn attend(shared: &Arc<Shared>, reply: Reply, run: Following, is_over: CancellationToken) {
    let owned = shared.clone();
    shared.outbox.tasks.spawn(async move {
        let Reply { key, destination: to, session, .. } = &reply;
        if to.is_open_to(&owned, session).await {
            let preview = Preview { shared: &owned, key, to, session, is_over: &is_over };
            tokio::join!(is_over.run_until_cancelled(keep_typing(&owned, to)), preview.follow(run));
        }
    });
}

async fn keep_typing(shared: &Shared, to: &Destination) {
    loop {
        let channel = shared.channels.registry.connected(&to.account).await;
        let (abilities, pace) = (channel.abilities(), &shared.outbox.pace);
        let Some(lasts) = abilities.typing_lasts else { return };
        if !pace.is_paused(to, &abilities) {
            match channel.show_typing(&to.address).await {
                Err(Error::RateLimited { wait, whole_account }) => pace.pause(to, wait, whole_account),
                Err(Error::Refused(_)) => return,
                _ => {}
            }
        }
        sleep(lasts.mul_f32(0.8)).await;
    }
}

struct Preview<'a> {
    shared: &'a Shared,
    key: &'a str,
    to: &'a Destination,
    session: &'a SessionKey,
    is_over: &'a CancellationToken,
}

impl Preview<'_> {
    /// `None` is just the end of it.
    async fn follow(&self, mut run: Following) -> Option<()> {
        let style = Some(Style::of(self.shared, self.to)).filter(|style| style.streams)?;
        if self.shared.agents().revises_replies() {
            return None;
        }
        let (mut text, mut parcel) = (String::new(), None);
        loop {
            let Progress::Text(piece) = self.wait(run.next()).await? else { return None };
            text.push_str(&piece);
            self.wait(sleep(PREVIEW_INTERVAL)).await?;
            let _floor = self.wait(self.shared.outbox.floor(&self.to.line())).await?;
            if let Some(Progress::Text(piece)) = run.next().now_or_never() {
                text.push_str(&piece);
            }
            let letter = Letter::markdown(self.to.clone(), settled(&text)).masked(self.shared);
            if !letter.is_empty() && self.to.is_open_to(self.shared, self.session).await {
                let parcel = match &mut parcel {
                    Some(parcel) => parcel,
                    none => none.insert(self.begin().await.ok()?),
                };
                self.show(parcel, &letter, &style).await?;
            }
        }
    }

    /// A turn that carries on after a restart finds its preview again.
    async fn begin(&self) -> moltbot_store::Result<Parcel<'_>> {
        let Self { shared, key, to, .. } = *self;
        let progress =
            parcel::Progress::read(stored::draft(&database(shared), key.to_owned(), to.line()).await?)?;
        shared.outbox.pace.pause(to, progress.pause_left(), false);
        Ok(Parcel { shared, key, to, progress })
    }

    async fn show(&self, parcel: &mut Parcel<'_>, letter: &Letter, style: &Style) -> Option<()> {
        let channel = self.shared.channels.registry.channel(&self.to.account)?;
        let abilities = channel.abilities();
        // After a doubtful preview, another could stand beside it.
        if !abilities.edits || !parcel.progress.doubts().is_empty() {
            return None;
        }
        for part in letter.parts(self.key, None, abilities.format, style) {
            if parcel.progress.lacks(&part, &abilities) {
                self.wait(self.shared.outbox.pace.wait(self.to, &abilities)).await?;
                match parcel.attempt(&*channel, &part).await {
                    Ok(()) => {}
                    Err(Trouble::App(Error::RateLimited { .. })) => break,
                    Err(_) => return None,
                }
            }
        }
        Some(())
    }

    /// The end of the run cuts a wait short, and never a call, whose message the reply must know of.
    async fn wait<T>(&self, ready: impl Future<Output = T>) -> Option<T> {
        self.is_over.run_until_cancelled(ready).await.filter(|_| !self.is_over.is_cancelled())
    }
}
