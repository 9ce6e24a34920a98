//! Chats, for the broker. Whatever is sent here has been allowed.

use std::sync::{Arc, Weak};

use moltbot_broker::Error;
use moltbot_broker::messages::{Chat, Chats, File, Message, Receipt};
use moltbot_channels::MediaKind;
use moltbot_policy::message::{Recipient, Relation};
use moltbot_store::SessionKey;
use uuid::Uuid;

use super::destination::given;
use super::letter::Enclosure;
use super::{Destination, Letter, Refused, Wanted, post, receipt, resolve};
use crate::{Shared, limits};

/// Whatever the app takes, as a file waits in the database.
const MAX_FILE_BYTES: u64 = 100 << 20;
/// What every app shows in the chat.
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// The gateway owns the broker that owns this.
pub struct ForBroker(pub Weak<Shared>);

struct Found {
    shared: Arc<Shared>,
    from: SessionKey,
    to: Destination,
    relation: Relation,
}

#[async_trait::async_trait]
impl Chats for ForBroker {
    async fn find(&self, from: &SessionKey, wanted: &Wanted) -> Result<Box<dyn Chat>, Error> {
        let shared = self.0.upgrade().ok_or(Refused::NoGateway)?;
        let current = shared.lanes.running(from).and_then(|turn| turn.destination);
        let (to, relation) = match current.clone().filter(|current| is_implied(current, wanted)) {
            Some(current) => (current, Relation::CurrentChat),
            None => match (resolve(&shared, wanted, Some(from)).await?, current) {
                (named, Some(current)) if is_within(&named, &current) => (current, Relation::CurrentChat),
                (named, _) if named.is_owners => (named, Relation::Owner),
                (named, _) => (named, Relation::Other),
            },
        };
        if !to.is_open_to(&shared, from).await {
            return Err(Error::Denied(format!("sendPolicy does not let this session send to {}", to.line())));
        }
        Ok(Box::new(Found { shared, from: from.clone(), to: Destination { answers: None, ..to }, relation }))
    }
}

fn is_implied(current: &Destination, wanted: &Wanted) -> bool {
    let fits = |written, own: &str| given(written).is_none_or(|it| it.eq_ignore_ascii_case(own));
    given(&wanted.to).is_none()
        && fits(&wanted.channel, &current.account.app)
        && fits(&wanted.account, &current.account.id)
        && fits(&wanted.thread, current.address.thread.as_deref().unwrap_or_default())
}

fn is_within(named: &Destination, current: &Destination) -> bool {
    named.is_same_place(current) || (named.line() == current.line() && named.address.thread.is_none())
}

#[async_trait::async_trait]
impl Chat for Found {
    fn recipient(&self) -> Recipient {
        Recipient { name: self.to.line(), relation: self.relation }
    }

    fn max_file_bytes(&self) -> u64 {
        let channel = self.shared.channels.registry.channel(&self.to.account);
        channel.map_or(u64::MAX, |channel| channel.abilities().max_file_bytes).min(MAX_FILE_BYTES)
    }

    async fn send(
        &self,
        Message { text, file, is_voice, reply_to }: Message<File>,
    ) -> Result<Receipt, Error> {
        if text.len() > limits::SENT_TEXT_BYTES {
            let message = format!("the text is over {} bytes; send it as a file", limits::SENT_TEXT_BYTES);
            return Err(Error::Failed { code: "EMSGSIZE", message });
        }
        let letter = Letter {
            session: Some(self.from.clone()),
            enclosure: file.map(|file| enclosure(file, is_voice)),
            reply_to,
            ..Letter::markdown(self.to.clone(), text)
        };
        if letter.is_empty() {
            return Ok(Receipt::Withheld);
        }
        let key = format!("message-{}", Uuid::new_v4());
        post(&self.shared, key.clone(), letter).await?;
        let sent = receipt(&self.shared, key).await?;
        Ok(sent.map_or(Receipt::Queued, |message_id| Receipt::Sent { message_id }))
    }
}

fn enclosure(File { name, bytes }: File, is_voice: bool) -> Enclosure {
    let mime_type = mime_guess::from_path(&name).first_raw().unwrap_or("application/octet-stream");
    let kind = match mime_type {
        audio if is_voice && audio.starts_with("audio/") => MediaKind::Voice,
        image if IMAGE_TYPES.contains(&image) => MediaKind::Image,
        _ => MediaKind::File,
    };
    Enclosure { kind, name, mime_type: mime_type.into(), bytes }
}

impl From<Refused> for Error {
    fn from(refused: Refused) -> Self {
        let code = match refused {
            Refused::NoGateway => "ENOTCONN",
            Refused::NoSuchChat(_) => "EINVAL",
            Refused::Full => "EAGAIN",
            Refused::Failed(_) | Refused::Store(_) => "EIO",
        };
        Self::Failed { code, message: refused.to_string() }
    }
}
