//! Hands messages to Moltbot. The library acknowledges one to WhatsApp only after Moltbot has stored it.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, ensure};
use tokio::sync::oneshot;
use whatsapp_rust::prelude::*;
use whatsapp_rust::{InboundDurabilityHook, async_trait};

use crate::wire::{Message, Report};
use crate::{message, report};

const RECENT_MESSAGES: usize = 256;
const MAX_GROUP_NAMES: usize = 1024;
const TIME_FOR_A_NAME: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Inbox {
    /// During a login nobody stores messages, so they are left with WhatsApp.
    is_open: bool,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    receipts: u64,
    unconfirmed: HashMap<u64, oneshot::Sender<()>>,
    /// By the chat that Moltbot knows them under. A reply has to carry a copy of what it quotes.
    recent: VecDeque<(String, InboundMessage)>,
    group_names: HashMap<String, Option<String>>,
}

#[async_trait]
impl InboundDurabilityHook for Inbox {
    async fn on_messages(&self, client: Arc<Client>, batch: &[InboundMessage]) -> Result<()> {
        self.hand_over(&client, batch).await
    }
}

impl Inbox {
    pub fn new(is_open: bool) -> Self {
        Self { is_open, state: Arc::default() }
    }

    pub async fn hand_over(&self, client: &Client, batch: &[InboundMessage]) -> Result<()> {
        for inbound in batch {
            let Some(mut message) = message::read(&inbound.message, &inbound.info) else { continue };
            ensure!(self.is_open, "nobody is listening");
            reveal_numbers(client, &mut message).await?;
            if inbound.info.source.is_group {
                message.chat_name = self.group_name(client, &inbound.info.source.chat).await;
            }
            let (receipt, confirmation) = self.expect(&message.chat, inbound);
            report(&Report::Message { receipt, message: Box::new(message) });
            confirmation.await?;
        }
        Ok(())
    }

    pub fn confirm(&self, receipt: u64) {
        if let Some(confirmation) = self.state().unconfirmed.remove(&receipt) {
            let _ = confirmation.send(());
        }
    }

    /// The chat's message with this id, or without one its latest.
    pub fn recent(&self, chat: &str, id: Option<&str>) -> Option<InboundMessage> {
        let state = self.state();
        let mut found =
            state.recent.iter().filter(|(known_as, _)| known_as == chat).map(|(_, message)| message);
        found.rfind(|message| id.is_none_or(|id| message.info.id == id)).cloned()
    }

    fn expect(&self, chat: &str, message: &InboundMessage) -> (u64, oneshot::Receiver<()>) {
        let mut state = self.state();
        if state.recent.len() == RECENT_MESSAGES {
            state.recent.pop_front();
        }
        state.recent.push_back((chat.into(), message.clone()));
        state.receipts += 1;
        let (receipt, (sender, receiver)) = (state.receipts, oneshot::channel());
        state.unconfirmed.insert(receipt, sender);
        (receipt, receiver)
    }

    /// Asked for once a connection, and not worth holding messages up for.
    async fn group_name(&self, client: &Client, group: &Jid) -> Option<String> {
        let id = group.to_string();
        if let Some(known) = self.state().group_names.get(&id) {
            return known.clone();
        }
        let metadata = tokio::time::timeout(TIME_FOR_A_NAME, client.groups().get_metadata(group)).await;
        let name = metadata.ok().and_then(Result::ok).map(|group| group.subject);
        let mut state = self.state();
        if state.group_names.len() == MAX_GROUP_NAMES {
            state.group_names.clear();
        }
        state.group_names.insert(id, name.clone());
        name
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Allow-lists go by phone number, so each LID whose number the library has learned gives way to it.
async fn reveal_numbers(client: &Client, message: &mut Message) -> Result<()> {
    let quoted = message.quoted.as_mut().map(|quote| &mut quote.sender);
    for id in [&mut message.chat, &mut message.sender].into_iter().chain(quoted) {
        if let Some(lid) = id.parse::<Jid>().ok().filter(Jid::is_lid)
            && let Some(entry) = client.get_lid_pn_entry(&lid).await?
        {
            *id = Jid::pn(&*entry.phone_number).to_string();
        }
    }
    Ok(())
}
