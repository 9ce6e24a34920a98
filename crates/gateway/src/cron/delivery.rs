//! Where the result of unattended work goes. That is settled before the work begins, and never by who wrote last.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::Arc;

use moltbot_broker::TextOrigin;
use moltbot_config::Config;
use moltbot_models::{AssistantMessage, Block, Message, StopReason};
use moltbot_protocol::{Delivery, DeliveryMode, MAIN_SESSION};
use moltbot_store::SessionKey;
use serde::{Deserialize, Serialize};

use super::Error;
use crate::full_disk::Retry;
use crate::outbox::{self, Destination, Refused, Wanted};
use crate::{Shared, describe, lanes, now_ms};

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Recipient {
    Nobody,
    /// The main session, the connected clients, and the owner's direct chat if there is one.
    Owner {
        channel: Option<String>,
    },
    Chat {
        destination: Destination,
    },
}

pub struct Letter<'a> {
    pub agent: &'a str,
    /// A chat is sent one letter for each key.
    pub key: &'a str,
    pub text: &'a str,
    pub origins: &'a BTreeSet<TextOrigin>,
    /// The session in which a model wrote it.
    pub author: Option<&'a SessionKey>,
}

impl Letter<'_> {
    fn retry<'a>(&self, shared: &'a Shared) -> Retry<'a> {
        Retry::new(format!("the result of {}", self.key), &shared.closing)
    }
}

impl Recipient {
    pub const OWNER: Self = Self::Owner { channel: None };

    pub async fn of(shared: &Shared, delivery: Option<&Delivery>) -> Result<Self, Error> {
        match Self::or_chat(delivery) {
            ControlFlow::Break(recipient) => Ok(recipient),
            ControlFlow::Continue(chat) => Self::at(outbox::resolve(shared, &chat, None).await),
        }
    }

    /// As [`Self::of`], while no gateway runs.
    pub fn by_config(config: &Config, delivery: Option<&Delivery>) -> Result<Self, Error> {
        match Self::or_chat(delivery) {
            ControlFlow::Break(recipient) => Ok(recipient),
            ControlFlow::Continue(chat) => Self::at(outbox::resolve_named(config, &chat)),
        }
    }

    /// The recipient, or else the chat that has yet to be found.
    fn or_chat(delivery: Option<&Delivery>) -> ControlFlow<Self, Wanted> {
        let Some(Delivery { mode, channel, to }) = delivery else { return ControlFlow::Break(Self::OWNER) };
        let given =
            |text: &Option<String>| text.clone().filter(|text| !matches!(text.trim(), "" | "last" | "owner"));
        match (mode, given(channel), given(to)) {
            (DeliveryMode::None, ..) => ControlFlow::Break(Self::Nobody),
            (_, channel, None) => ControlFlow::Break(Self::Owner { channel }),
            (_, channel, to) => ControlFlow::Continue(Wanted { channel, to, ..Wanted::default() }),
        }
    }

    fn at(found: Result<Destination, Refused>) -> Result<Self, Error> {
        Ok(match found.map_err(Error::invalid)? {
            destination if destination.is_owners => {
                Self::Owner { channel: Some(destination.account.to_string()) }
            }
            destination => Self::Chat { destination },
        })
    }
}

/// A letter with no text is not sent, and one that a chat cannot be sent goes to the main session.
pub async fn send(shared: &Arc<Shared>, recipient: &Recipient, letter: Letter<'_>) {
    if letter.text.trim().is_empty() {
        return;
    }
    let Ok(main) = SessionKey::parse(MAIN_SESSION, letter.agent) else { return };
    let chat = match recipient {
        Recipient::Nobody => return,
        Recipient::Chat { destination } => Ok(destination.clone()),
        Recipient::Owner { channel } => {
            outbox::resolve(shared, &Wanted { channel: channel.clone(), ..Wanted::default() }, Some(&main))
                .await
        }
    };
    match async { post(shared, chat?, &letter).await }.await {
        Ok(()) if matches!(recipient, Recipient::Chat { .. }) => return,
        Ok(()) => {}
        // An owner need not have a chat app.
        Err(Refused::NoGateway | Refused::NoSuchChat(_))
            if matches!(recipient, Recipient::Owner { channel: None }) => {}
        Err(error) => tracing::warn!("the result of {} goes only to the main session: {error}", letter.key),
    }
    if letter.author != Some(&main)
        && let Err(error) = note(shared, &main, &letter).await
    {
        tracing::warn!("the result of {} is not in {main}: {}", letter.key, describe(&error));
    }
}

async fn post(shared: &Arc<Shared>, chat: Destination, letter: &Letter<'_>) -> Result<(), Refused> {
    let post =
        outbox::Letter { session: letter.author.cloned(), ..outbox::Letter::markdown(chat, letter.text) };
    if post.is_empty() {
        return Ok(());
    }
    let mut retry = letter.retry(shared);
    loop {
        match outbox::post(shared, letter.key.to_owned(), post.clone()).await {
            Err(Refused::Store(error)) if retry.after(&error).await => {}
            posted => return posted,
        }
    }
}

/// Shows the text to the clients, and adds it to the conversation, so that the owner can answer it.
async fn note(shared: &Shared, main: &SessionKey, letter: &Letter<'_>) -> Result<(), moltbot_agent::Error> {
    let agents = shared.agents();
    let text = agents.broker().masker().mask(letter.text).into_owned();
    // The transcript is locked for the length of a turn, and a reminder must not wait that long.
    let is_busy = shared.lanes.running(main).is_some();
    if is_busy {
        let early = AssistantMessage {
            content: vec![Block::text(text.clone())],
            stop_reason: StopReason::Injected,
            timestamp: now_ms(),
            ..AssistantMessage::default()
        };
        lanes::announce_note(shared, main, letter.key, &Message::Assistant(early));
    }
    let mut retry = letter.retry(shared);
    let (line_id, stored) = loop {
        let store = async {
            agents.mark_session(main, letter.origins.clone()).await?;
            agents.inject(main, text.clone()).await
        };
        match store.await {
            Err(moltbot_agent::Error::Store(error)) if retry.after(&error).await => {}
            stored => break stored?,
        }
    };
    if !is_busy {
        lanes::announce_note(shared, main, &line_id, &stored);
    }
    Ok(())
}
