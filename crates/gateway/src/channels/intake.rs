//! Takes stored messages to their lanes: in order within a chat, and chats side by side.
//!
//! A message stays stored until its lane has it. Its run id comes from its key, so handling it again after a
//! crash starts nothing twice.

use std::collections::HashSet;
use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use moltbot_broker::TextOrigin;
use moltbot_channels::Incoming;
use moltbot_config::AccountKey;
use moltbot_store::pairings;
use moltbot_store::received::{self, Received};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::sync::Notify;
use tokio::time::sleep;

use super::access::{self, Speaker, Verdict};
use super::fetching::{self, Fetched};
use super::registry::State;
use super::{people, routing};
use crate::auth::new_code;
use crate::commands::Rights;
use crate::lanes::{self, Inbound, Origin, Refused};
use crate::outbox::{self, Destination, Letter};
use crate::{Shared, describe, now_ms};

/// Each may hold one message's attachments in memory.
const CHATS_AT_ONCE: u32 = 8;
const RETRY_PAUSE: Duration = Duration::from_secs(2);
const FULL_NOTICE: &str =
    "Too many messages are waiting here, so the latest were dropped. Send them again later.";

/// The form in which a message waits. New fields need a default.
#[derive(Serialize, Deserialize)]
pub struct Stored {
    #[serde(flatten)]
    pub message: Incoming,
    /// What its group said since the last mention.
    #[serde(default)]
    pub earlier: Vec<String>,
}

/// The message is left where it is.
#[derive(Debug, thiserror::Error)]
enum Postponed {
    #[error(transparent)]
    Store(#[from] moltbot_store::Error),
    #[error("the gateway is stopping")]
    Stopping,
}

pub async fn work(shared: &Arc<Shared>, account: &AccountKey, arrivals: &Notify) -> Infallible {
    let (mut busy, mut handling) = (HashSet::new(), FuturesUnordered::new());
    loop {
        let database = lanes::database(shared);
        match received::next_of_each_chat(&database, account.to_string(), CHATS_AT_ONCE).await {
            Ok(next) => {
                let next = next.into_iter().filter(|received| busy.insert(received.chat.clone()));
                handling.extend(next.map(|received| see_through(shared, account, received)));
            }
            Err(error) => {
                tracing::error!("the messages of {account} cannot be read: {error}");
                sleep(RETRY_PAUSE).await;
                continue;
            }
        }
        tokio::select! {
            Some(chat) = handling.next() => drop(busy.remove(&chat)),
            () = arrivals.notified() => {}
        }
    }
}

/// Returns the message's chat, once that may go on.
async fn see_through(shared: &Arc<Shared>, account: &AccountKey, received: Received) -> String {
    let handled = async {
        // Trying again would end alike, and keep the chat's later messages waiting.
        match AssertUnwindSafe(handle(shared, account, &received)).catch_unwind().await {
            Ok(handled) => handled?,
            Err(_) => tracing::error!("a message to {account} was lost to a bug in Moltbot"),
        }
        Ok(received::finish(&lanes::database(shared), account.to_string(), received.key.clone()).await?)
    };
    match handled.await {
        Ok(()) => {}
        Err(Postponed::Stopping) => std::future::pending().await,
        Err(Postponed::Store(error)) => {
            tracing::error!("a message to {account} has to wait: {}", describe(&error));
            sleep(RETRY_PAUSE).await;
        }
    }
    received.chat
}

async fn handle(shared: &Arc<Shared>, account: &AccountKey, received: &Received) -> Result<(), Postponed> {
    let Ok(stored) = serde_json::from_str::<Stored>(&received.message) else {
        tracing::error!("a stored message to {account} cannot be read, and is dropped");
        return Ok(());
    };
    let digest = Sha256::digest(format!("{account} {}", received.key));
    let run_id = format!("{}-{}", account.app, hex::encode(&digest[..16]));
    let message = &stored.message;
    // The sender may have lost their rights while the message waited.
    let known = people::look_up(shared, account, &message.sender.id).await?;
    match access::judge(&shared.config().channels, account, known, message) {
        Verdict::Pair => offer_code(shared, account, message, run_id).await,
        Verdict::Hear(speaker) if !stored.is_empty() => {
            submit(shared, account, speaker, &stored, run_id).await
        }
        Verdict::Hear(_) | Verdict::Overhear | Verdict::Ignore(_) => Ok(()),
    }
}

impl Stored {
    /// A forward has no text of its own, and neither has a bare mention that points at what was said before.
    fn is_empty(&self) -> bool {
        let Incoming { text, media, quoted, .. } = &self.message;
        text.trim().is_empty() && media.is_empty() && quoted.is_none() && self.earlier.is_empty()
    }
}

async fn offer_code(
    shared: &Arc<Shared>,
    account: &AccountKey,
    message: &Incoming,
    run_id: String,
) -> Result<(), Postponed> {
    let (id, name) = (&message.sender.id, message.sender.name.chars().take(routing::NAME_CHARS).collect());
    let (database, person) = (lanes::database(shared), people::person(account, id));
    let Some(code) = pairings::request(&database, person, name, new_code(), run_id.clone()).await? else {
        return Ok(());
    };
    let app = &account.app;
    tracing::info!("{id:?} asks to be paired on {account}; see `moltbot pairing list {app}`");
    let text = format!(
        "This assistant answers only people whom its owner has let in.\n\nYour id: {id}\nPairing code: {code}\n\n\
         Within an hour, the owner can run this, adding --owner if that is you:\nmoltbot pairing approve {app} {code}"
    );
    notify(shared, run_id, destination(account, message, false), text).await
}

async fn submit(
    shared: &Arc<Shared>,
    account: &AccountKey,
    speaker: Speaker,
    Stored { message, earlier }: &Stored,
    run_id: String,
) -> Result<(), Postponed> {
    let config = shared.config();
    let Ok(session) = routing::session(&config, account, speaker, message) else {
        tracing::warn!("{account} drops a message from a chat whose id cannot name a session");
        return Ok(());
    };
    let Fetched { attachments, notes } = fetching::fetch(shared, account, &message.media).await;
    let is_owner = speaker == Speaker::Owner;
    let origin = Origin {
        sender: Some(message.sender.id.clone()),
        is_guest: !is_owner,
        may_approve: is_owner,
        ..Origin::owner(&account.app)
    };
    let keeps_session = speaker != Speaker::Member;
    let is_marked = has_others_words(shared, account, message);
    let destination = destination(account, message, is_owner);
    let inbound = Inbound {
        attachments,
        rights: Some(Rights { is_admin: is_owner, answers_questions: is_owner, keeps_session }),
        extra_system_prompt: routing::system_prompt(&config, account, message),
        origins: is_marked.then(|| TextOrigin::chat(&account.app)).into_iter().collect(),
        destination: Some(destination.clone()),
        ..Inbound::new(run_id, session.clone(), routing::text(message, earlier, &notes), origin)
    };
    match lanes::submit(shared, inbound).await {
        // A conflict is this message from before a crash, when it was put in other words.
        Ok(_) | Err(Refused::Conflict) => {
            routing::remember_chat(shared, &session, &destination, message).await;
            Ok(())
        }
        Err(Refused::Full) => {
            let once_a_minute = format!("full-{account}-{}-{}", message.from.chat, now_ms() / 60_000);
            notify(shared, once_a_minute, destination, FULL_NOTICE.into()).await
        }
        Err(Refused::Stopping) => Err(Postponed::Stopping),
        Err(Refused::NotStored(error)) => Err(error.into()),
    }
}

fn destination(account: &AccountKey, message: &Incoming, is_owners: bool) -> Destination {
    let (address, answers) = (message.from.clone(), message.id.clone());
    Destination { account: account.clone(), address, kind: message.kind, is_owners, answers }
}

async fn notify(shared: &Arc<Shared>, key: String, to: Destination, text: String) -> Result<(), Postponed> {
    match outbox::post(shared, key, Letter::plain(to, text)).await {
        Ok(()) => {}
        Err(outbox::Refused::Store(error)) => return Err(error.into()),
        Err(refused) => tracing::warn!("a notice was not sent: {refused}"),
    }
    Ok(())
}

/// Whether it carries a file, or quotes somebody other than its sender and the assistant.
fn has_others_words(shared: &Shared, account: &AccountKey, message: &Incoming) -> bool {
    let is_us = |id: &str| matches!(shared.channels.registry.state(account), Some(State::Connected(us)) if us.id == id);
    let quoted = message.quoted.as_ref().map(|quoted| &quoted.sender.id);
    !message.media.is_empty() || quoted.is_some_and(|id| *id != message.sender.id && !is_us(id))
}
