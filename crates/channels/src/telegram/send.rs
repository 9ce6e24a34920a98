//! Sending, editing and deleting.

use reqwest::RequestBuilder;
use reqwest::multipart::{Form, Part};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::Telegram;
use super::api::Refusal;
use super::wire::Sent;
use crate::{Address, Button, Content, Error, File, MediaKind, MessageId, Outgoing, Result, http};

const MAX_PHOTO_BYTES: usize = 10_000_000;
const BUTTONS_IN_A_ROW: usize = 3;
/// A forum's first topic, which Telegram refuses to be told by its id.
const GENERAL_TOPIC: i64 = 1;

/// A method that sends a file, and its argument for the file.
type Upload = (&'static str, &'static str);
const DOCUMENT: Upload = ("sendDocument", "document");

impl Telegram {
    /// A group that has become a supergroup is followed to its new id, which the message's id then includes.
    pub(super) async fn send_message(&self, to: &Address, message: &Outgoing) -> Result<MessageId> {
        let mut arguments = destination(to)?;
        if let Some(id) = message.reply_to.as_deref().and_then(|id| id.parse::<i64>().ok()) {
            arguments["reply_parameters"] = json!({"message_id": id, "allow_sending_without_reply": true});
        }
        if !message.buttons.is_empty() {
            arguments["reply_markup"] = keyboard(&message.buttons);
        }
        let answer = self.send_content(arguments.clone(), &message.content).await?;
        let Some(chat) = answer.as_ref().err().and_then(Refusal::moved_to) else {
            return Ok(answer?.message_id.to_string());
        };
        arguments["chat_id"] = chat.into();
        if let Some(arguments) = arguments.as_object_mut() {
            // The supergroup numbers its messages afresh.
            arguments.remove("reply_parameters");
        }
        Ok(format!("{chat}/{}", self.send_content(arguments, &message.content).await??.message_id))
    }

    pub(super) async fn edit_message(&self, to: &Address, id: &str, message: &Outgoing) -> Result<()> {
        let mut arguments = self.with_text(existing(to, id)?, &message.content)?;
        arguments["reply_markup"] = keyboard(&message.buttons);
        self.change("editMessageText", &arguments, "message is not modified").await
    }

    pub(super) async fn delete_message(&self, to: &Address, id: &str) -> Result<()> {
        self.change("deleteMessage", &existing(to, id)?, "message to delete not found").await
    }

    /// A refusal that says `already_so` is a success.
    async fn change(&self, method: &str, arguments: &Value, already_so: &str) -> Result<()> {
        match self.api.attempt::<IgnoredAny>(self.api.post(method).json(arguments)).await? {
            Err(refusal) if !refusal.says(already_so) => Err(refusal.into()),
            _ => Ok(()),
        }
    }

    async fn send_content(&self, arguments: Value, content: &Content) -> Result<Result<Sent, Refusal>> {
        let Content::File(file) = content else {
            let arguments = self.with_text(arguments, content)?;
            return self.api.attempt(self.api.post("sendMessage").json(&arguments)).await;
        };
        match self.api.attempt(self.upload(best_upload(file), &arguments, file)?).await? {
            // A picture of an odd shape, or a reader who takes no voice notes.
            Err(refusal) if ["PHOTO_", "IMAGE_", "VOICE_"].iter().any(|code| refusal.says(code)) => {
                self.api.attempt(self.upload(DOCUMENT, &arguments, file)?).await
            }
            answer => Ok(answer),
        }
    }

    fn with_text(&self, mut arguments: Value, content: &Content) -> Result<Value> {
        match content {
            Content::Formatted(chunk) => {
                arguments["text"] = chunk.markup.as_str().into();
                arguments["parse_mode"] = "HTML".into();
            }
            Content::Plain(text) => arguments["text"] = text.as_str().into(),
            Content::File(_) => return Err(Error::Refused("a message cannot be edited into a file".into())),
        }
        arguments["link_preview_options"] = json!({"is_disabled": !self.link_preview});
        Ok(arguments)
    }

    fn upload(&self, (method, field): Upload, arguments: &Value, file: &File) -> Result<RequestBuilder> {
        let mut form = Form::new().percent_encode_noop();
        for (name, value) in arguments.as_object().into_iter().flatten() {
            form = form.text(name.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        }
        let part = Part::stream_with_length(file.bytes.clone(), file.bytes.len() as u64)
            .file_name(file.name.replace(|c: char| c.is_control() || matches!(c, '"' | '\\'), "_"))
            .mime_str(&file.mime_type)
            .map_err(http::failure)?;
        Ok(self.api.post(method).multipart(form.part(field, part)).timeout(http::TRANSFER_TIMEOUT))
    }
}

/// The arguments that name a chat and its topic.
pub(super) fn destination(to: &Address) -> Result<Value> {
    let mut arguments = json!({"chat_id": chat_id(&to.chat)});
    let topic = to.thread.as_deref().map(number).transpose()?;
    if let Some(topic) = topic.filter(|topic| *topic != GENERAL_TOPIC || !to.chat.starts_with('-')) {
        arguments["message_thread_id"] = topic.into();
    }
    Ok(arguments)
}

/// The arguments that name a message of ours.
fn existing(to: &Address, id: &str) -> Result<Value> {
    let (chat, id) = id.split_once('/').unwrap_or((&to.chat, id));
    Ok(json!({"chat_id": chat_id(chat), "message_id": number(id)?}))
}

/// A direct chat has its user's id. A public group or channel can also be named `@name`.
fn chat_id(chat: &str) -> Value {
    let chat = chat.strip_prefix("user:").unwrap_or(chat);
    chat.parse::<i64>().map_or_else(|_| chat.into(), Value::from)
}

fn number(id: &str) -> Result<i64> {
    id.parse().map_err(|_| Error::Refused(format!("Telegram's topics and messages have numbers, not {id:?}")))
}

fn keyboard(buttons: &[Button]) -> Value {
    let key = |button: &Button| json!({"text": button.label, "callback_data": button.command});
    let rows: Vec<Value> =
        buttons.chunks(BUTTONS_IN_A_ROW).map(|row| row.iter().map(key).collect()).collect();
    json!({"inline_keyboard": rows})
}

fn best_upload(file: &File) -> Upload {
    match (file.kind, file.mime_type.split(';').next().unwrap_or_default()) {
        (MediaKind::Image, "image/jpeg" | "image/png" | "image/webp")
            if file.bytes.len() <= MAX_PHOTO_BYTES =>
        {
            ("sendPhoto", "photo")
        }
        (MediaKind::Voice, "audio/ogg" | "audio/opus" | "audio/mpeg" | "audio/mp4" | "audio/m4a") => {
            ("sendVoice", "voice")
        }
        _ => DOCUMENT,
    }
}
