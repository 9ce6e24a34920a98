//! Long polling. Telegram keeps an update until a later poll's offset passes it, so it holds the cursor, and an
//! offset is sent only once everything before it is stored.

use std::convert::Infallible;
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::wire::{CallbackQuery, Message, Update, User};
use super::{Telegram, identity, incoming};
use crate::{Error, Incoming, Port, Result, http};

/// An album comes as one update for each picture, with nothing to mark the last.
const ALBUM_PAUSE: Duration = Duration::from_millis(600);
const MAX_ALBUM_PAUSES: usize = 10;
/// How long after its own timeout a poll counts as lost.
const POLL_GRACE: Duration = Duration::from_secs(15);
/// A relay that answers at once must not make the loop spin.
const SHORTEST_EMPTY_POLL: Duration = Duration::from_secs(1);
const PRESS_ANSWER_TIMEOUT: Duration = Duration::from_secs(5);

impl Telegram {
    pub(super) async fn poll(&self, port: &dyn Port) -> Result<Infallible> {
        let me = self.me().await?;
        // The first poll does not wait, so that "connected" means that polling works.
        let mut updates = self.updates(None, 0).await?;
        port.connected(identity(&me));
        loop {
            updates = self.with_whole_albums(updates).await?;
            self.hand_over(&updates, &me, port).await?;
            // No offset outlives its batch: after a quiet week Telegram restarts its ids at random, and an
            // old offset would confirm new updates unseen.
            updates = match updates.last() {
                Some(last) => self.updates(Some(last.update_id + 1), 0).await?,
                None => self.next_updates().await?,
            };
        }
    }

    async fn next_updates(&self) -> Result<Vec<Update>> {
        let floor = tokio::time::sleep(SHORTEST_EMPTY_POLL);
        let updates = self.updates(None, self.poll_seconds).await?;
        if updates.is_empty() {
            floor.await;
        }
        Ok(updates)
    }

    async fn updates(&self, offset: Option<i64>, seconds: u64) -> Result<Vec<Update>> {
        let mut arguments = json!({"timeout": seconds, "allowed_updates": ["message", "callback_query"]});
        if let Some(offset) = offset {
            arguments["offset"] = offset.into();
        }
        let ask = || {
            let request = self.api.post("getUpdates").json(&arguments);
            self.api.attempt(request.timeout(Duration::from_secs(seconds) + POLL_GRACE))
        };
        let mut answer = ask().await?;
        if answer.as_ref().is_err_and(|refusal| refusal.says("webhook is active")) {
            tracing::warn!("removing the Telegram bot's webhook, since polling cannot work beside it");
            self.api.call::<IgnoredAny>("deleteWebhook", &json!({})).await?;
            answer = ask().await?;
        }
        answer.map_err(|refusal| {
            if refusal.is_conflict() {
                let reason = "it polls with the same bot token; stop it, or give this one a bot of its own";
                // If the other poll is a stale one of ours, it has ended by then.
                Error::Conflict { reason: reason.into(), wait: Duration::from_secs(self.poll_seconds + 1) }
            } else {
                refusal.into()
            }
        })
    }

    /// Asks again, confirming nothing, until no album in the batch grows.
    async fn with_whole_albums(&self, mut updates: Vec<Update>) -> Result<Vec<Update>> {
        let mut known_parts = 0;
        for _ in 0..MAX_ALBUM_PAUSES {
            let messages = updates.iter().filter_map(|update| update.message.as_ref());
            let parts = messages.filter(|message| message.get("media_group_id").is_some()).count();
            if parts == known_parts {
                break;
            }
            known_parts = parts;
            tokio::time::sleep(ALBUM_PAUSE).await;
            updates = self.updates(None, 0).await?;
        }
        Ok(updates)
    }

    async fn hand_over(&self, updates: &[Update], me: &User, port: &dyn Port) -> Result<()> {
        for Arrival { message, press, .. } in arrivals(updates, me) {
            port.receive(message).await?;
            if let Some(press) = press {
                // This only stops the button's spinner, and Telegram refuses it for an old press.
                let request = self.api.post("answerCallbackQuery").json(&json!({"callback_query_id": press}));
                let _ = self.api.attempt::<IgnoredAny>(request.timeout(PRESS_ANSWER_TIMEOUT)).await;
            }
        }
        Ok(())
    }

    pub(super) async fn me(&self) -> Result<User> {
        self.api.call("getMe", &json!({})).await.map_err(http::repeatable)
    }
}

struct Arrival {
    message: Incoming,
    album: Option<(i64, String)>,
    press: Option<String>,
}

fn arrivals(updates: &[Update], me: &User) -> Vec<Arrival> {
    let mut arrivals: Vec<Arrival> = Vec::new();
    for update in updates {
        let arrival = read(update, me).unwrap_or_else(|_| {
            tracing::warn!(update.update_id, "skipped a Telegram update that cannot be read");
            None
        });
        let Some(arrival) = arrival else { continue };
        match arrivals.iter_mut().find(|earlier| earlier.album.is_some() && earlier.album == arrival.album) {
            Some(first) => incoming::add_to_album(&mut first.message, arrival.message),
            None => arrivals.push(arrival),
        }
    }
    arrivals
}

fn read(update: &Update, me: &User) -> serde_json::Result<Option<Arrival>> {
    if let Some(query) = &update.callback_query {
        let query = CallbackQuery::deserialize(query)?;
        return Ok(Some(Arrival { message: incoming::press(&query), album: None, press: Some(query.id) }));
    }
    let Some(message) = update.message.as_ref().map(Message::deserialize).transpose()? else {
        return Ok(None);
    };
    if let Some(new) = message.migrate_to_chat_id {
        let old = message.chat.id;
        tracing::warn!("the Telegram group {old} is now {new}: change its id wherever the config names it");
    }
    let album = message.media_group_id.clone().map(|album| (message.chat.id, album));
    Ok(incoming::message(&message, me).map(|message| Arrival { message, album, press: None }))
}
