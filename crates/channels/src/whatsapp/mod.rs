//! WhatsApp, as a linked device. The protocol is in a program of its own, `moltbot-whatsapp`, because its library
//! links another version of SQLite than we do.

mod companion;
mod ids;
mod incoming;
mod link;
mod wire;

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use serde::Deserialize;
use serde_json::Value;

use self::companion::{Calls, Companion};
use self::link::Link;
pub use self::link::{log_in, log_out};
use self::wire::{Body, Call, Failure, Kind, Report};
use crate::markup::{self, Dialect, Format};
use crate::{
    Abilities, Address, Channel, Content, Error, Identity, Media, MediaKind, MessageId, Outgoing, Port,
    Result, http, locked,
};

/// To be shown before a login.
pub const WARNING: &str = "Moltbot links to WhatsApp through an unofficial client, and WhatsApp may ban a number that \
                           uses one. A spare number is safest. For your own, first set channels.whatsapp.selfChatMode \
                           to true, or people who write to you will be sent pairing codes.";

const MAX_FILE_BYTES: u64 = 50 << 20;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// The number is the owner's own, who writes to the assistant in the chat with themselves.
    pub self_chat_mode: bool,
    pub allow_from: Vec<Value>,
    pub companion_path: Option<PathBuf>,
    /// A `ws://` or `wss://` address in place of WhatsApp's.
    pub api_root: Option<String>,
}

pub fn open(settings: Settings, state_dir: &Path) -> Result<Arc<dyn Channel>> {
    Ok(Arc::new(WhatsApp { settings, state_dir: state_dir.into(), calls: Mutex::default() }))
}

struct WhatsApp {
    settings: Settings,
    state_dir: PathBuf,
    /// Those of the companion that `listen` is running.
    calls: Mutex<Weak<Calls>>,
}

#[async_trait]
impl Channel for WhatsApp {
    fn abilities(&self) -> Abilities {
        Abilities {
            format: Format { dialect: Dialect::WhatsApp, limit: 4000 },
            edits: true,
            buttons: false,
            deduplicates: false,
            typing_lasts: Some(Duration::from_secs(10)),
            max_file_bytes: MAX_FILE_BYTES,
            // WhatsApp publishes no rates, and bans what is faster than people are.
            direct_pace: Duration::from_secs(1),
            group_pace: Duration::from_secs(1),
            account_pace: Duration::from_millis(250),
        }
    }

    async fn identify(&self) -> Result<Identity> {
        companion::locate(&self.settings)?;
        Ok(ids::identity(&link::account(&self.state_dir)?))
    }

    async fn listen(&self, port: &dyn Port) -> Result<Infallible> {
        companion::locate(&self.settings)?;
        let mut account = link::account(&self.state_dir)?;
        let link = Link::take(&self.state_dir)?;
        let mut companion = Companion::start(&self.settings, "listen", &link.keys()).await?;
        *locked(&self.calls) = Arc::downgrade(&companion.calls);
        loop {
            match companion.next().await? {
                Report::Connected { account: current } => {
                    account = current;
                    link.remember(&account)?;
                    port.connected(ids::identity(&account));
                }
                Report::Message { receipt, message } => {
                    if let Some(message) = incoming::read(*message, &account, &self.settings) {
                        port.receive(message).await?;
                    }
                    companion.calls.confirm(receipt);
                }
                Report::Ended { failure } => {
                    companion.stop().await;
                    return Err(link.ended(failure));
                }
                Report::Hello { .. } | Report::Qr { .. } | Report::Answer { .. } => {}
            }
        }
    }

    async fn send(&self, to: &Address, message: &Outgoing) -> Result<MessageId> {
        let (chat, reply_to) = (ids::to_jid(&to.chat)?, message.reply_to.clone());
        self.call(Call::Send { chat, body: body(&message.content), reply_to }).await
    }

    async fn edit(&self, to: &Address, id: &MessageId, message: &Outgoing) -> Result<()> {
        let Body::Text(text) = body(&message.content) else {
            return Err(Error::Refused("WhatsApp cannot turn a message into a file".into()));
        };
        self.call(Call::Edit { chat: ids::to_jid(&to.chat)?, id: id.clone(), text }).await.map(drop)
    }

    async fn delete(&self, to: &Address, id: &MessageId) -> Result<()> {
        self.call(Call::Delete { chat: ids::to_jid(&to.chat)?, id: id.clone() }).await.map(drop)
    }

    async fn show_typing(&self, to: &Address) -> Result<()> {
        self.call(Call::Typing { chat: ids::to_jid(&to.chat)? }).await.map(drop)
    }

    async fn download(&self, media: &Media, max_bytes: u64) -> Result<Bytes> {
        let max_bytes = max_bytes.min(MAX_FILE_BYTES);
        if media.size.is_some_and(|size| size > max_bytes) {
            return Err(http::too_large(max_bytes));
        }
        let call = Call::Download { handle: media.handle.clone(), max_bytes };
        let encoded = self.call(call).await.map_err(http::repeatable)?;
        BASE64_STANDARD
            .decode(encoded)
            .map(Bytes::from)
            .map_err(|_| Error::Refused("the file is damaged".into()))
    }
}

impl WhatsApp {
    async fn call(&self, call: Call) -> Result<String> {
        let calls = locked(&self.calls).upgrade().ok_or_else(companion::not_connected)?;
        calls.make(call).await
    }
}

fn body(content: &Content) -> Body {
    match content {
        Content::Formatted(chunk) => Body::Text(chunk.markup.clone()),
        Content::Plain(text) => Body::Text(markup::escape(text, Dialect::WhatsApp)),
        Content::File(file) => {
            // Phones play only Opus as a voice note, and show only these two as a photo.
            let kind = match (file.kind, file.mime_type.split(';').next().unwrap_or_default()) {
                (MediaKind::Image, "image/jpeg" | "image/png") => Kind::Image,
                (MediaKind::Voice, "audio/ogg" | "audio/opus") => Kind::Voice,
                _ => Kind::File,
            };
            let (name, mime_type) = (file.name.clone(), file.mime_type.clone());
            Body::File { kind, name, mime_type, bytes: BASE64_STANDARD.encode(&file.bytes) }
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Unlinked => {
                Self::Credentials("no phone is linked; run `moltbot channels login whatsapp`".into())
            }
            Failure::Replaced => Self::Conflict {
                reason: "a copy of this link has connected to WhatsApp".into(),
                wait: Duration::from_secs(300),
            },
            Failure::Pause { seconds } => {
                Self::RateLimited { wait: Duration::from_secs(seconds), whole_account: true }
            }
            Failure::Refused(why) => Self::Refused(why),
            Failure::Unavailable(why) => Self::Unavailable(why),
            Failure::Unknown(why) => Self::Unknown(why),
        }
    }
}
