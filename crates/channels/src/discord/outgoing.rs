//! The bodies of the messages that the bot sends.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use super::wire::{IS_VOICE_MESSAGE, SUPPRESS_EMBEDS};
use super::{FORMAT, fingerprint};
use crate::{Button, Content, Error, File, MediaKind, Outgoing, Result, markup};

const BUTTONS_IN_A_ROW: usize = 5;
const MAX_LABEL_CHARS: usize = 80;
const OPUS_SAMPLES_A_SECOND: f64 = 48_000.0;
/// Discord demands a picture of the sound. A true one would take a decoder, so it is a level line.
const WAVEFORM: [u8; 32] = [96; 32];

/// What an edit replaces.
pub(super) fn replacement(message: &Outgoing) -> Value {
    json!({
        "content": text(&message.content),
        "components": Vec::from_iter(message.buttons.chunks(BUTTONS_IN_A_ROW).map(row)),
        // Whatever a model writes, it pings nobody.
        "allowed_mentions": {"parse": [], "replied_user": false},
        // For a preview, Discord would fetch an address that the model composed, past the network policy.
        "flags": SUPPRESS_EMBEDS,
    })
}

pub(super) fn creation(message: &Outgoing) -> Value {
    let mut body = replacement(message);
    body["nonce"] = fingerprint(&message.key).into();
    body["enforce_nonce"] = true.into();
    if let Some(id) = &message.reply_to {
        body["message_reference"] = json!({"message_id": id, "fail_if_not_exists": false});
    }
    body
}

/// Audio that cannot be a voice message goes as a file, which Discord also gives a player.
pub(super) fn upload(mut body: Value, file: &File) -> Result<Form> {
    let mut attachment = json!({"id": 0, "filename": file.name});
    if file.kind == MediaKind::Voice
        && let Some(seconds) = opus_seconds(&file.bytes)
    {
        body["flags"] = IS_VOICE_MESSAGE.into();
        attachment["duration_secs"] = seconds.into();
        attachment["waveform"] = BASE64_STANDARD.encode(WAVEFORM).into();
    }
    body["attachments"] = json!([attachment]);
    let part = Part::stream_with_length(file.bytes.clone(), file.bytes.len() as u64)
        .file_name(file.name.clone())
        .mime_str(&file.mime_type)
        .map_err(|_| Error::Refused(format!("{:?} is not a media type", file.mime_type)))?;
    Ok(Form::new().text("payload_json", body.to_string()).part("files[0]", part))
}

fn text(content: &Content) -> String {
    match content {
        Content::Formatted(chunk) => chunk.markup.clone(),
        Content::Plain(text) => {
            // Discord has no plain mode, and escapes count towards its limit. Stray formatting beats a refusal.
            let escaped = markup::escape(text, FORMAT.dialect);
            if escaped.encode_utf16().count() <= FORMAT.limit { escaped } else { text.clone() }
        }
        Content::File(_) => String::new(),
    }
}

fn row(buttons: &[Button]) -> Value {
    let buttons = buttons.iter().map(|Button { label, command }| {
        let label = String::from_iter(label.chars().take(MAX_LABEL_CHARS));
        json!({"type": 2, "style": 2, "label": label, "custom_id": command})
    });
    json!({"type": 1, "components": Vec::from_iter(buttons)})
}

/// The length of Opus in Ogg, which its last page states in samples (RFC 7845).
fn opus_seconds(bytes: &[u8]) -> Option<f64> {
    const PAGE: &[u8] = b"OggS\0";
    const FIRST_PACKET: usize = 28;
    if !bytes.starts_with(PAGE) || !bytes.get(FIRST_PACKET..)?.starts_with(b"OpusHead") {
        return None;
    }
    let last_page = bytes.windows(PAGE.len()).rposition(|window| window == PAGE)?;
    let samples = i64::from_le_bytes(*bytes.get(last_page + PAGE.len() + 1..)?.first_chunk()?);
    (samples > 0).then(|| samples as f64 / OPUS_SAMPLES_A_SECOND)
}
