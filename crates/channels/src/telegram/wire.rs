//! The parts of the Bot API's objects that are read.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

/// Its content is read apart from its id, so that one that makes no sense cannot hold up the others.
#[derive(Deserialize)]
pub(super) struct Update {
    pub update_id: i64,
    pub message: Option<Value>,
    pub callback_query: Option<Value>,
}

#[derive(Deserialize)]
pub(super) struct Message {
    pub message_id: i64,
    pub message_thread_id: Option<i64>,
    #[serde(default)]
    pub is_topic_message: bool,
    pub chat: Chat,
    pub from: Option<User>,
    pub sender_chat: Option<Chat>,
    #[serde(alias = "caption", default)]
    pub text: String,
    #[serde(alias = "caption_entities", default)]
    pub entities: Vec<Entity>,
    pub reply_to_message: Option<Box<Message>>,
    pub quote: Option<Quote>,
    /// The bot that wrote it, when its sender picked one of that bot's inline results.
    pub via_bot: Option<User>,
    pub forward_origin: Option<Origin>,
    pub media_group_id: Option<String>,
    #[serde(default)]
    pub photo: Vec<File>,
    pub voice: Option<File>,
    pub audio: Option<File>,
    pub document: Option<File>,
    pub video: Option<File>,
    pub video_note: Option<File>,
    pub sticker: Option<Sticker>,
    pub location: Option<Location>,
    pub contact: Option<Contact>,
    pub forum_topic_created: Option<IgnoredAny>,
    pub migrate_to_chat_id: Option<i64>,
}

#[derive(Deserialize)]
pub(super) struct CallbackQuery {
    pub id: String,
    pub from: User,
    pub message: Message,
    pub data: String,
}

#[derive(Deserialize)]
pub(super) struct User {
    pub id: i64,
    pub is_bot: bool,
    pub first_name: String,
    pub last_name: Option<String>,
    pub username: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Chat {
    pub id: i64,
    #[serde(rename = "type")]
    pub kind: String,
    pub title: Option<String>,
}

/// Its place in the text is counted in UTF-16 units.
#[derive(Deserialize)]
pub(super) struct Entity {
    #[serde(rename = "type")]
    pub kind: String,
    pub offset: usize,
    pub length: usize,
    pub url: Option<String>,
    pub user: Option<User>,
}

#[derive(Deserialize)]
pub(super) struct Quote {
    pub text: String,
}

#[derive(Deserialize)]
pub(super) struct Origin {
    pub sender_user: Option<User>,
    pub sender_user_name: Option<String>,
    #[serde(alias = "sender_chat")]
    pub chat: Option<Chat>,
}

#[derive(Deserialize)]
pub(super) struct File {
    pub file_id: String,
    pub file_name: Option<String>,
    pub file_path: Option<String>,
    pub file_size: Option<u64>,
    pub mime_type: Option<String>,
    #[serde(default)]
    pub width: u64,
}

#[derive(Deserialize)]
pub(super) struct Sticker {
    pub emoji: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Location {
    pub latitude: f64,
    pub longitude: f64,
}

#[derive(Deserialize)]
pub(super) struct Contact {
    pub first_name: String,
    pub phone_number: String,
}

#[derive(Deserialize)]
pub(super) struct Sent {
    pub message_id: i64,
}
