//! The Bot API's objects for the shared people and chats. Every group is a forum.

use serde_json::{Value, json};

use crate::apps::{Attachment, Chat, FileKind, Said, User};

const FIRST_USER: i64 = 5_000_000_000;
const FIRST_GROUP: i64 = -1_001_000_000_000;
/// Topic 1 is a forum's General topic.
const FIRST_TOPIC: i64 = 1_000_000;
pub const BOT_NAME: &str = "molt_test_bot";

pub fn user_id(number: u32) -> i64 {
    FIRST_USER + i64::from(number)
}

pub fn chat_id(chat: Chat) -> i64 {
    match chat {
        Chat::Direct(number) => user_id(number),
        Chat::Group(group) | Chat::Thread { group, .. } => FIRST_GROUP - i64::from(group),
    }
}

pub fn find_chat(id: i64, topic: Option<i64>) -> Result<Chat, &'static str> {
    let small = |number: i64| u32::try_from(number).ok().filter(|number| *number < 1000);
    match (small(id - FIRST_USER), small(FIRST_GROUP - id), topic.map(|topic| small(topic - FIRST_TOPIC))) {
        (None, None, _) => Err("chat not found"),
        (Some(user), _, None) => Ok(Chat::Direct(user)),
        (_, Some(group), None) => Ok(Chat::Group(group)),
        (_, Some(group), Some(Some(thread))) => Ok(Chat::Thread { group, thread }),
        _ => Err("message thread not found"),
    }
}

pub fn user(user: User) -> Value {
    json!({"id": user_id(user.number), "is_bot": user.is_bot, "first_name": user.name})
}

pub fn bot(id: u64) -> Value {
    json!({"id": id, "is_bot": true, "first_name": "Molt", "username": BOT_NAME})
}

/// A message with no content.
pub fn envelope(id: i64, chat: Chat, from: Value) -> Value {
    let about = match chat {
        Chat::Direct(_) => json!({"id": chat_id(chat), "type": "private"}),
        Chat::Group(group) | Chat::Thread { group, .. } => {
            json!({"id": chat_id(chat), "type": "supergroup", "title": format!("Group {group}"), "is_forum": true})
        }
    };
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let mut message = json!({"message_id": id, "date": now, "chat": about, "from": from});
    if let Chat::Thread { thread, .. } = chat {
        message["message_thread_id"] = (FIRST_TOPIC + i64::from(thread)).into();
        message["is_topic_message"] = true.into();
    }
    message
}

/// Its file, if it has one, has the message's id for its own.
pub fn message(id: i64, said: &Said, bot_id: u64) -> Value {
    let mut message = envelope(id, said.chat, user(said.from));
    if let Some(topic) = message["message_thread_id"].as_i64() {
        message["reply_to_message"] = envelope(topic, said.chat, bot(bot_id));
        message["reply_to_message"]["forum_topic_created"] =
            json!({"name": "Topic", "icon_color": 7_322_096});
    }
    let mention = if said.mentions_bot { format!("@{BOT_NAME} ") } else { String::new() };
    let text = format!("{mention}{}", said.text).trim().to_owned();
    let (text_key, entities_key) = match &said.file {
        Some(file) => {
            let (key, object) = attachment(id, file);
            message[key] = object;
            ("caption", "caption_entities")
        }
        None => ("text", "entities"),
    };
    if !text.is_empty() {
        message[entities_key] = entities(&text);
        message[text_key] = text.into();
    }
    message
}

fn entities(text: &str) -> Value {
    let mut offset = 0;
    let entities = text.split([' ', '\n']).filter_map(|word| {
        let (start, length) = (offset, word.encode_utf16().count());
        offset += length + 1;
        let kind = match word.chars().next()? {
            '@' => "mention",
            '/' => "bot_command",
            _ => return None,
        };
        Some(json!({"type": kind, "offset": start, "length": length}))
    });
    entities.collect()
}

fn attachment(id: i64, file: &Attachment) -> (&'static str, Value) {
    let mut object =
        json!({"file_id": id.to_string(), "file_unique_id": id.to_string(), "file_size": file.bytes.len()});
    match file.kind {
        FileKind::Image => {
            (object["width"], object["height"]) = (1280.into(), 960.into());
            let thumbnail = json!({"file_id": "thumbnail", "file_unique_id": "t", "width": 90, "height": 68});
            ("photo", json!([thumbnail, object]))
        }
        FileKind::Voice => {
            (object["duration"], object["mime_type"]) = (2.into(), json!(file.mime_type));
            ("voice", object)
        }
        FileKind::File => {
            (object["file_name"], object["mime_type"]) = (json!(file.name), json!(file.mime_type));
            ("document", object)
        }
    }
}
