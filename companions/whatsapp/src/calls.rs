//! Doing what Moltbot asks.

use std::time::Duration;

use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;
use whatsapp_rust::prelude::*;
use whatsapp_rust::proto_helpers::build_quote_context;
use whatsapp_rust::types::events::ServerAck;
use whatsapp_rust::wacore::iq::devices::RemoveCompanionDeviceSpec;
use whatsapp_rust::{ErrorChainExt, RevokeType};

use crate::device::Device;
use crate::media;
use crate::wire::{Body, Call, Failure};

const TIME_FOR_AN_ACK: Duration = Duration::from_secs(45);
const DEFAULT_PAUSE_SECONDS: u64 = 60;

impl Device {
    pub async fn perform(&self, call: Call) -> Result<String, Failure> {
        let client = &self.client;
        if !client.is_logged_in() {
            return Err(not_connected());
        }
        match call {
            Call::Send { chat, body, reply_to } => return self.send(&chat, body, reply_to.as_deref()).await,
            Call::Download { handle, max_bytes } => return media::download(client, &handle, max_bytes).await,
            Call::Edit { chat, id, text } => {
                // The library does not tell the id under which an edit travels, so its ack cannot be awaited.
                client.edit_message(jid(&chat)?, id, wa::Message::text(text)).await.map_err(failure)?;
            }
            Call::Delete { chat, id } => {
                client.revoke_message(jid(&chat)?, id, RevokeType::Sender).await.map_err(failure)?;
            }
            Call::Typing { chat } => {
                client.chatstate().send_composing(&jid(&chat)?).await.map_err(unavailable)?
            }
            // `Client::logout` would hide a failure, and the keys would be deleted with the link still on the phone.
            Call::LogOut => {
                let device = client.pn().ok_or(Failure::Unlinked)?;
                client.execute(RemoveCompanionDeviceSpec::new(&device)).await.map_err(unavailable)?;
            }
        }
        Ok(String::new())
    }

    async fn send(&self, chat: &str, body: Body, reply_to: Option<&str>) -> Result<String, Failure> {
        let to = jid(chat)?;
        let mut message = match body {
            Body::Text(text) => wa::Message::text(text),
            Body::File { kind, name, mime_type, bytes } => {
                media::upload(&self.client, kind, name, mime_type, &bytes).await?
            }
        };
        if let Some(InboundMessage { message: original, info, .. }) =
            reply_to.and_then(|id| self.inbox.recent(chat, Some(id)))
        {
            message.set_context_info(build_quote_context(
                &*info.id,
                info.source.sender.to_non_ad_string(),
                &original,
            ));
        }
        let mut options = SendOptions::default();
        // Where the other side's messages disappear, so do ours.
        options.ephemeral_expiration =
            self.inbox.recent(chat, None).and_then(|latest| latest.info.ephemeral_expiration);

        // The library returns once it has written to the socket, which proves nothing.
        let acks = self.acks.subscribe();
        let id =
            self.client.send_message_with_options(to, message, options).await.map_err(failure)?.message_id;
        let ack = tokio::time::timeout(TIME_FOR_AN_ACK, ack_of(&id, acks)).await.ok().flatten();
        match ack
            .ok_or_else(|| Failure::Unknown("WhatsApp did not confirm the message".into()))?
            .error
            .as_deref()
        {
            None => Ok(id),
            Some("429") => Err(Failure::Pause { seconds: DEFAULT_PAUSE_SECONDS }),
            Some(code) => Err(Failure::Refused(format!("WhatsApp refused the message with error {code}"))),
        }
    }
}

async fn ack_of(id: &str, mut acks: Receiver<ServerAck>) -> Option<ServerAck> {
    loop {
        match acks.recv().await {
            Ok(ack) if ack.id == id && ack.class.as_deref() == Some("message") => return Some(ack),
            Ok(_) | Err(RecvError::Lagged(_)) => {}
            Err(RecvError::Closed) => return None,
        }
    }
}

fn jid(chat: &str) -> Result<Jid, Failure> {
    chat.parse().map_err(|_| Failure::Refused(format!("{chat:?} is not a WhatsApp chat")))
}

fn failure(error: SendError) -> Failure {
    match (error.server_rejection().map(|rejection| rejection.code), &error) {
        (Some(429), _) => Failure::Pause { seconds: DEFAULT_PAUSE_SECONDS },
        (Some(400..500), _) | (_, SendError::InvalidRequest(_)) => Failure::Refused(error.to_string()),
        // Questions about devices and keys come before the message itself.
        (Some(_), _) | (_, SendError::Iq(_)) => unavailable(error),
        (_, SendError::NotLoggedIn | SendError::Client(ClientError::NotConnected)) => not_connected(),
        _ => Failure::Unknown(error.to_string()),
    }
}

fn unavailable(error: impl ToString) -> Failure {
    Failure::Unavailable(error.to_string())
}

fn not_connected() -> Failure {
    unavailable("WhatsApp is not connected")
}
