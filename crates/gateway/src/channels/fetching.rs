//! Fetches what is attached to a message. The turn saves it in its own workspace, through the broker.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use moltbot_agent::Attachment;
use moltbot_channels::{Error, Media, MediaKind};
use moltbot_config::AccountKey;
use tokio::time::sleep;

use super::routing::quoted;
use crate::speech::{SpeechError, transcribe_note};
use crate::{Shared, describe, limits};

const RETRY_PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];
/// The chat's later messages wait meanwhile.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const NAME_CHARS: usize = 100;
const TRANSCRIPT_CHARS: usize = 20_000;

#[derive(Default)]
pub struct Fetched {
    pub attachments: Vec<Attachment>,
    /// Lines for the model. A file that cannot be had does not cost the message.
    pub notes: Vec<String>,
}

pub async fn fetch(shared: &Shared, account: &AccountKey, all: &[Media]) -> Fetched {
    let mut room = shared.config().channels.account(account).map_or(0, |it| it.rules.max_media_bytes);
    let mut fetched = Fetched::default();
    for media in all.iter().take(limits::ATTACHMENTS) {
        let name = media.name.clone().unwrap_or_else(|| default_name(media));
        match download(shared, account, media, room).await {
            Ok(bytes) => {
                room = room.saturating_sub(bytes.len() as u64);
                if media.kind == MediaKind::Voice {
                    fetched.notes.push(transcript(shared, media, &bytes).await);
                }
                fetched.add(media, &name, &bytes);
            }
            Err(error) => fetched.miss(&name, &error.to_string()),
        }
    }
    if let more @ 1.. = all.len().saturating_sub(limits::ATTACHMENTS) {
        fetched.notes.push(format!("[{more} more attached files were not fetched]"));
    }
    fetched
}

impl Fetched {
    fn add(&mut self, media: &Media, name: &str, bytes: &[u8]) {
        match Attachment::new(Some(name), media.mime_type.as_deref(), &BASE64_STANDARD.encode(bytes)) {
            Ok(attachment) => self.attachments.push(attachment.always_saved()),
            Err(_) => self.miss(name, "it is empty"),
        }
    }

    fn miss(&mut self, name: &str, reason: &str) {
        let name = quoted(name, NAME_CHARS);
        self.notes.push(format!("[The attached file {name} could not be fetched: {reason}]"));
    }
}

async fn transcript(shared: &Shared, media: &Media, bytes: &[u8]) -> String {
    match transcribe_note(shared.config(), media.mime_type.as_deref(), bytes).await {
        Ok(words) => {
            return format!("[A voice note is attached. Transcript: {}]", quoted(&words, TRANSCRIPT_CHARS));
        }
        Err(SpeechError::NoTranscriber) => {}
        // The cause may tell of the owner's setup, and the sender may be a guest.
        Err(error) => tracing::warn!("a voice note was not transcribed: {}", describe(&error)),
    }
    "[A voice note is attached. It has not been transcribed.]".into()
}

async fn download(shared: &Shared, account: &AccountKey, media: &Media, room: u64) -> Result<Vec<u8>, Error> {
    if media.size.is_some_and(|size| size > room) {
        return Err(Error::Refused("the message's files are larger than mediaMaxMb allows".into()));
    }
    let mut pauses = RETRY_PAUSES.into_iter();
    loop {
        let outcome = shared.channels.registry.connected(account).await.download(media, room).await;
        match (outcome, pauses.next()) {
            (Err(Error::RateLimited { wait, .. }), Some(_)) if wait <= LONGEST_PAUSE => sleep(wait).await,
            (Err(Error::Unavailable(_) | Error::Unknown(_)), Some(pause)) => sleep(pause).await,
            (outcome, _) => return outcome.map(Vec::from),
        }
    }
}

/// Photos and voice notes come without a name, and programs go by the extension.
fn default_name(media: &Media) -> String {
    let stem = match media.kind {
        MediaKind::Image => "image",
        MediaKind::Voice => "voice",
        MediaKind::File => "file",
    };
    match media.mime_type.as_ref().and_then(|mime_type| mime_type.split(['/', ';']).nth(1)) {
        Some(subtype) => format!("{stem}.{subtype}"),
        None => stem.to_owned(),
    }
}
