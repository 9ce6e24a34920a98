//! What Discord demands of a message's body.

use serde_json::{Value, json};

use super::objects::IS_VOICE_MESSAGE;
use crate::apps::{Attachment, Button};

const MAX_FILE_BYTES: usize = 10 << 20;
const SUPPRESS_EMBEDS: u64 = 1 << 2;
const EDIT_KEYS: [&str; 6] = ["content", "embeds", "flags", "allowed_mentions", "components", "attachments"];
const CREATE_KEYS: [&str; 4] = ["nonce", "enforce_nonce", "message_reference", "tts"];

/// Discord's error code, and what is wrong.
pub type Breach = (u32, &'static str);

/// Returns the buttons.
pub fn check(body: &Value, file: Option<&Attachment>, is_new: bool) -> Result<Vec<Button>, Breach> {
    let is_known = |key: &str| EDIT_KEYS.contains(&key) || is_new && CREATE_KEYS.contains(&key);
    form(body.as_object().is_some_and(|body| body.keys().all(|key| is_known(key))), "an unknown field")?;
    let content = body["content"].as_str().unwrap_or_default();
    form(content.chars().count() <= 2000, "content must be 2000 or fewer in length")?;
    form(body["nonce"].as_str().is_none_or(|nonce| nonce.len() <= 25), "a nonce has at most 25 characters")?;
    // Discord would take it, and let a model's text ping the whole server.
    form(body["allowed_mentions"]["parse"] == json!([]), "mentions are not switched off")?;
    // It would take this too, and fetch the address.
    let suppresses_embeds = body["flags"].as_u64().is_some_and(|flags| flags & SUPPRESS_EMBEDS != 0);
    form(suppresses_embeds || content.is_empty(), "link previews are not switched off")?;
    require(!content.trim().is_empty() || file.is_some(), (50006, "Cannot send an empty message"))?;
    require(file.is_none_or(|file| file.bytes.len() <= MAX_FILE_BYTES), (40005, "Request entity too large"))?;
    let described = &body["attachments"][0];
    let names_the_file = file.is_some() && (described["id"] == 0 || described["id"] == "0");
    form(described.is_null() || names_the_file, "an attachment's id matches no file")?;
    if is_voice(body) {
        require(content.is_empty(), (50159, "Voice messages do not support additional content"))?;
        let is_audio = file.is_some_and(|file| file.mime_type.starts_with("audio/"));
        require(is_audio, (50160, "Voice messages must have a single audio attachment"))?;
        let is_described = described["duration_secs"].is_number() && described["waveform"].is_string();
        require(is_described, (50161, "Voice messages must have supporting metadata"))?;
    }
    buttons(body["components"].as_array().map_or(&[], Vec::as_slice))
}

pub fn is_voice(body: &Value) -> bool {
    body["flags"].as_u64().is_some_and(|flags| flags & IS_VOICE_MESSAGE != 0)
}

fn buttons(rows: &[Value]) -> Result<Vec<Button>, Breach> {
    form(rows.len() <= 5, "at most 5 action rows")?;
    let mut buttons = Vec::<Button>::new();
    for row in rows {
        let items = row["components"].as_array().map_or(&[][..], Vec::as_slice);
        form(row["type"] == 1 && (1..=5).contains(&items.len()), "an action row holds 1 to 5 buttons")?;
        for item in items {
            let [label, data] = ["label", "custom_id"].map(|key| item[key].as_str().unwrap_or_default());
            form(item["type"] == 2 && matches!(item["style"].as_u64(), Some(1..=4)), "not a button")?;
            form((1..=80).contains(&label.chars().count()), "a label has 1 to 80 characters")?;
            form((1..=100).contains(&data.chars().count()), "a custom_id has 1 to 100 characters")?;
            form(buttons.iter().all(|button| button.data != data), "a custom_id is duplicated")?;
            buttons.push(Button { label: label.into(), data: data.into() });
        }
    }
    Ok(buttons)
}

fn form(holds: bool, what: &'static str) -> Result<(), Breach> {
    require(holds, (50035, what))
}

fn require(holds: bool, breach: Breach) -> Result<(), Breach> {
    if holds { Ok(()) } else { Err(breach) }
}
