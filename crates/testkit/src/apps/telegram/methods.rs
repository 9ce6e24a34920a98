//! The Bot API's methods for messages and files.

use serde_json::{Value, json};

use super::objects::{bot, chat_id, envelope, find_chat};
use super::routes::{Answer, Refusal, Request};
use super::{Bot, html};
use crate::apps::{Attachment, Button, Call, Chat, FileKind, Shown};

const MAX_DOWNLOAD_BYTES: usize = 20 << 20;

impl Bot {
    pub fn send(&self, request: &mut Request, kind: Option<FileKind>) -> Answer {
        let chat = self.chat(request)?;
        let (text, markup, file) = match kind {
            Some(kind) => (String::new(), String::new(), Some(upload(request, kind)?)),
            None => text(request).map(|(text, markup)| (text, markup, None))?,
        };
        let buttons = buttons(request)?;
        let reply = &request.arguments["reply_parameters"];
        let replied = reply["message_id"].as_i64().and_then(|id| self.state().messages.get(&id).cloned());
        let replied = replied.filter(|message| message["chat"]["id"] == chat_id(chat));
        if !reply.is_null() && replied.is_none() && reply["allow_sending_without_reply"] != true {
            return Err(Refusal::bad("message to be replied not found"));
        }
        self.admit(request, Call::Send, Some(chat))?;
        let id = self.state().next_id();
        let mut message = envelope(id, chat, bot(self.id));
        message["text"] = json!(text);
        self.state().messages.insert(id, message.clone());
        let reply_to = replied.map(|message| message["message_id"].to_string());
        self.stage.show(Shown { reply_to, buttons, file, ..Shown::new(id.to_string(), chat, text, markup) });
        Ok(message)
    }

    pub fn edit(&self, request: &mut Request) -> Answer {
        let shown = self.own_message(request)?.ok_or_else(|| Refusal::bad("message to edit not found"))?;
        let ((text, markup), buttons) = (text(request)?, buttons(request)?);
        if shown.file.is_some() {
            return Err(Refusal::breach("there is no text in the message to edit"));
        }
        self.admit(request, Call::Edit, Some(shown.chat))?;
        if (&text, &markup, &buttons) == (&shown.text, &shown.markup, &shown.buttons) {
            return Err(Refusal::bad(
                "message is not modified: specified new message content and reply markup are exactly the same",
            ));
        }
        self.stage.edit(&shown.id, text.clone(), markup, buttons);
        let mut state = self.state();
        let message = state.messages.get_mut(&shown.id.parse().unwrap()).unwrap();
        message["text"] = text.into();
        Ok(message.clone())
    }

    pub fn delete(&self, request: &mut Request) -> Answer {
        let shown = self.own_message(request)?.ok_or_else(|| Refusal::bad("message to delete not found"))?;
        self.admit(request, Call::Delete, Some(shown.chat))?;
        Ok(self.stage.delete(&shown.id).into())
    }

    pub fn show_action(&self, request: &mut Request) -> Answer {
        let chat = self.chat(request)?;
        if request.arguments["action"] != "typing" {
            return Err(Refusal::breach("wrong parameter action in request"));
        }
        self.admit(request, Call::Typing, Some(chat)).map(|()| true.into())
    }

    pub fn answer_press(&self, request: &Request) -> Answer {
        let id = request.arguments["callback_query_id"].as_str().unwrap_or_default();
        let was_waiting = self.state().unanswered_presses.remove(id);
        let too_old = "query is too old and response timeout expired or query ID is invalid";
        was_waiting.then_some(true.into()).ok_or_else(|| Refusal::bad(too_old))
    }

    pub fn locate_file(&self, request: &Request) -> Answer {
        let id = request.arguments["file_id"].as_str().unwrap_or_default();
        match self.state().files.get(id).map(Vec::len) {
            None => Err(Refusal::breach("invalid file_id")),
            Some(size) if size > MAX_DOWNLOAD_BYTES => Err(Refusal::bad("file is too big")),
            Some(size) => Ok(
                json!({"file_id": id, "file_unique_id": id, "file_size": size, "file_path": format!("files/{id}")}),
            ),
        }
    }

    fn chat(&self, request: &Request) -> Result<Chat, Refusal> {
        let id = request.integer("chat_id").ok_or_else(|| Refusal::bad("chat not found"))?;
        if let Some(new) = self.state().migrations.get(&id) {
            let refusal = Refusal::bad("group chat was upgraded to a supergroup chat");
            return Err(refusal.with(json!({"migrate_to_chat_id": new})));
        }
        find_chat(id, request.integer("message_thread_id")).map_err(Refusal::bad)
    }

    fn own_message(&self, request: &Request) -> Result<Option<Shown>, Refusal> {
        let chat = self.chat(request)?;
        let id = request
            .integer("message_id")
            .ok_or_else(|| Refusal::breach("message identifier is not specified"))?;
        Ok(self.stage.find(&id.to_string()).filter(|shown| chat_id(shown.chat) == chat_id(chat)))
    }
}

/// What a reader sees, and what was sent.
fn text(request: &Request) -> Result<(String, String), Refusal> {
    let markup = request.arguments["text"].as_str().unwrap_or_default();
    let text = match request.arguments["parse_mode"].as_str() {
        None => markup.to_owned(),
        Some("HTML") => {
            html::read(markup).map_err(|why| Refusal::breach(&format!("can't parse entities: {why}")))?
        }
        Some(_) => return Err(Refusal::breach("unsupported parse_mode")),
    };
    match text.trim().encode_utf16().count() {
        0 => Err(Refusal::breach("message text is empty")),
        4097.. => Err(Refusal::breach("message is too long")),
        _ => Ok((text.trim().into(), markup.into())),
    }
}

fn buttons(request: &Request) -> Result<Vec<Button>, Refusal> {
    let markup = &request.arguments["reply_markup"];
    if markup.is_null() {
        return Ok(Vec::new());
    }
    let rows: Vec<Vec<Value>> = serde_json::from_value(markup["inline_keyboard"].clone())
        .map_err(|_| Refusal::breach("can't parse reply keyboard markup JSON object"))?;
    let button = |key: &Value| match (key["text"].as_str(), key["callback_data"].as_str()) {
        (Some(label), Some(data)) if !label.is_empty() && (1..=64).contains(&data.len()) => {
            Ok(Button { label: label.into(), data: data.into() })
        }
        _ => Err(Refusal::breach("BUTTON_DATA_INVALID")),
    };
    rows.iter().flatten().map(button).collect()
}

fn upload(request: &mut Request, kind: FileKind) -> Result<Attachment, Refusal> {
    let file = request.file.take().ok_or_else(|| Refusal::breach("there is no file in the request"))?;
    let is_playable = ["audio/ogg", "audio/opus", "audio/mpeg", "audio/mp4", "audio/m4a"]
        .iter()
        .any(|playable| file.mime_type.starts_with(playable));
    match (kind, file.bytes.len()) {
        (_, 0) => Err(Refusal::bad("file must be non-empty")),
        (_, size) if size > 50 << 20 => Err(Refusal::breach("Request Entity Too Large")),
        (FileKind::Image, size) if size > 10 << 20 => Err(Refusal::breach("the file is too big for a photo")),
        (FileKind::Image, _) if has_odd_shape(&file.bytes) => Err(Refusal::bad("PHOTO_INVALID_DIMENSIONS")),
        (FileKind::Voice, _) if !is_playable => Err(Refusal::breach("a voice note must be OGG, MP3 or M4A")),
        _ => Ok(Attachment { kind, ..file }),
    }
}

/// Whether a PNG's sides add up to over 10,000, or one is over 20 times the other.
fn has_odd_shape(picture: &[u8]) -> bool {
    let side = |at: usize| Some(u64::from(u32::from_be_bytes(*picture.get(at..)?.first_chunk()?)));
    let sides = side(16).zip(side(20)).filter(|_| picture.get(12..16) == Some(b"IHDR"));
    sides.is_some_and(|(width, height)| width + height > 10_000 || width.max(height) > 20 * width.min(height))
}
