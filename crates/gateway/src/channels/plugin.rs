//! A chat app that a plugin speaks to, by polling. All else about it is as for the built-in ones.

use std::convert::Infallible;
use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use moltbot_agent::plugins::{ChannelFailure, ChannelSpec, Inquiry, Plugin};
use moltbot_channels::markup::{Dialect, Format};
use moltbot_channels::{
    Abilities, Address, Channel, ChatKind, Content, Error, Identity, Incoming, Media, MessageId, Outgoing,
    Port, Result, Sender,
};
use moltbot_config::AccountKey;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::Shared;

const TEXT_LIMIT: usize = 4000;
const LEAST_TEXT_LIMIT: usize = 100;
const PACE: Duration = Duration::from_millis(200);
const MAX_MESSAGES: usize = 1000;
const MAX_ID_BYTES: usize = 200;

struct PluginChannel {
    /// The registry, which holds this, is a part of it.
    shared: Weak<Shared>,
    account: AccountKey,
    text_limit: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Polled {
    messages: Vec<Message>,
    cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Message {
    id: String,
    sender: String,
    sender_name: Option<String>,
    /// Absent in a direct chat.
    group: Option<String>,
    #[serde(default)]
    mentions_us: bool,
    text: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Sent {
    id: Option<String>,
    /// Why nothing was sent, if a later attempt may work.
    retry: Option<String>,
    refused: Option<String>,
}

/// `None` if the account's app is not a plugin. A built-in app keeps its name.
pub fn open(shared: &Arc<Shared>, account: &AccountKey) -> Option<Arc<dyn Channel>> {
    let (config, app) = (shared.config(), account.app.as_str());
    if moltbot_channels::APPS.contains(&app) || !Plugin::is_installed(&config, app) {
        return None;
    }
    let limit = spec(shared, app).ok().and_then(|spec| spec.text_limit);
    let text_limit = limit.unwrap_or(TEXT_LIMIT).max(LEAST_TEXT_LIMIT);
    Some(Arc::new(PluginChannel { shared: Arc::downgrade(shared), account: account.clone(), text_limit }))
}

fn spec(shared: &Shared, id: &str) -> Result<ChannelSpec> {
    Plugin::load_channel(&shared.config(), id)
        .map_err(Error::Unavailable)?
        .manifest
        .channel
        .ok_or_else(unable)
}

impl PluginChannel {
    fn shared(&self) -> Result<Arc<Shared>> {
        self.shared.upgrade().ok_or_else(|| Error::Unavailable("the gateway has stopped".into()))
    }

    async fn call(&self, inquiry: Inquiry, mut input: Value) -> Result<Value> {
        input["account"] = self.account.id.as_str().into();
        let outcome = self.shared()?.agents().call_channel(&self.account.app, inquiry, input).await;
        outcome.map_err(|ChannelFailure { reason, has_sent }| match inquiry {
            Inquiry::Send if has_sent => Error::Unknown(reason),
            _ => Error::Unavailable(reason),
        })
    }

    async fn poll(&self, cursor: Option<&str>) -> Result<Polled> {
        let unfit =
            |problem: String| Error::Unavailable(format!("what poll returned is not understood: {problem}"));
        let polled = self.call(Inquiry::Poll, json!({ "cursor": cursor })).await?;
        let polled: Polled = serde_json::from_value(polled).map_err(|error| unfit(error.to_string()))?;
        if polled.messages.len() > MAX_MESSAGES {
            return Err(unfit(format!("it has more than {MAX_MESSAGES} messages")));
        }
        Ok(polled)
    }
}

#[async_trait]
impl Channel for PluginChannel {
    fn abilities(&self) -> Abilities {
        Abilities {
            // Only each chunk's plain form is sent.
            format: Format { dialect: Dialect::WhatsApp, limit: self.text_limit },
            edits: false,
            buttons: false,
            deduplicates: false,
            typing_lasts: None,
            max_file_bytes: 0,
            direct_pace: PACE,
            group_pace: PACE,
            account_pace: Duration::ZERO,
        }
    }

    async fn identify(&self) -> Result<Identity> {
        spec(&*self.shared()?, &self.account.app)?;
        Ok(Identity { id: self.account.to_string(), name: format!("the plugin {}", self.account.app) })
    }

    async fn listen(&self, port: &dyn Port) -> Result<Infallible> {
        let (identity, mut cursor) = (self.identify().await?, port.cursor().await?);
        loop {
            let polled = self.poll(cursor.as_deref()).await?;
            port.connected(identity.clone());
            for message in polled.messages {
                match message.into_incoming() {
                    Some(message) => port.receive(message).await?,
                    None => tracing::warn!(
                        "{} drops a message with an id that is empty or too long",
                        self.account
                    ),
                }
            }
            if let Some(next) = polled.cursor.filter(|next| cursor.as_ref() != Some(next)) {
                port.save_cursor(&next).await?;
                cursor = Some(next);
            }
            let pause = spec(&*self.shared()?, &self.account.app)?.poll_seconds;
            sleep(Duration::from_secs(pause.get().into())).await;
        }
    }

    async fn send(&self, to: &Address, message: &Outgoing) -> Result<MessageId> {
        let text = match &message.content {
            Content::Formatted(chunk) => &chunk.plain,
            Content::Plain(text) => text,
            Content::File(_) => return Err(unable()),
        };
        let to = match to.chat.strip_prefix("user:") {
            Some(user) => json!({ "user": user }),
            None => json!({ "group": to.chat }),
        };
        let input = json!({ "to": to, "text": text, "key": message.key, "replyTo": message.reply_to });
        let sent = serde_json::from_value::<Option<Sent>>(self.call(Inquiry::Send, input).await?);
        let unfit = |error| Error::Unknown(format!("what send returned is not understood: {error}"));
        match sent.map_err(unfit)?.unwrap_or_default() {
            Sent { refused: Some(reason), .. } => Err(Error::Refused(reason)),
            Sent { retry: Some(reason), .. } => Err(Error::Unavailable(reason)),
            Sent { id, .. } => Ok(id.unwrap_or_else(|| message.key.clone())),
        }
    }

    async fn edit(&self, _: &Address, _: &MessageId, _: &Outgoing) -> Result<()> {
        Err(unable())
    }

    async fn delete(&self, _: &Address, _: &MessageId) -> Result<()> {
        Err(unable())
    }

    async fn show_typing(&self, _: &Address) -> Result<()> {
        Err(unable())
    }

    async fn download(&self, _: &Media, _: u64) -> Result<Bytes> {
        Err(unable())
    }
}

impl Message {
    fn into_incoming(self) -> Option<Incoming> {
        let Self { id, sender, sender_name, group, mentions_us, text } = self;
        if ![&id, &sender].into_iter().chain(&group).all(|id| (1..=MAX_ID_BYTES).contains(&id.len())) {
            return None;
        }
        let kind = if group.is_some() { ChatKind::Group } else { ChatKind::Direct };
        let chat = group.unwrap_or_else(|| format!("user:{sender}"));
        Some(Incoming {
            key: json!([chat, id]).to_string(),
            id: Some(id),
            from: Address { chat, thread: None },
            kind,
            space: None,
            roles: Vec::new(),
            chat_name: None,
            sender: Sender { name: sender_name.unwrap_or_else(|| sender.clone()), id: sender, is_bot: false },
            text,
            mentions_us,
            quoted: None,
            media: Vec::new(),
        })
    }
}

fn unable() -> Error {
    Error::Refused("a plugin's channel can only send and receive text".into())
}
