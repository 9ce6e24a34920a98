//! Users, channels and messages as Discord writes them. An id's first digit says what it names.

use serde_json::{Value, json};

use crate::apps::{Chat, User};

pub const GUILD: &str = "500000000000000001";
pub const IS_VOICE_MESSAGE: u64 = 1 << 13;
const KIND: u64 = 100_000_000_000_000_000;

pub fn user_id(number: u32) -> String {
    (KIND + u64::from(number)).to_string()
}

pub fn user_number(id: &str) -> Option<u32> {
    id.parse::<u64>().ok()?.checked_sub(KIND)?.try_into().ok()
}

pub fn channel_id(chat: Chat) -> String {
    let (kind, number) = match chat {
        Chat::Direct(user) => (2, user),
        Chat::Group(group) => (3, group),
        Chat::Thread { group, thread } => (4, group * 1000 + thread),
    };
    (kind * KIND + u64::from(number)).to_string()
}

pub fn chat(channel_id: &str) -> Option<Chat> {
    let id: u64 = channel_id.parse().ok()?;
    let number = u32::try_from(id % KIND).ok()?;
    match id / KIND {
        2 => Some(Chat::Direct(number)),
        3 => Some(Chat::Group(number)),
        4 => Some(Chat::Thread { group: number / 1000, thread: number % 1000 }),
        _ => None,
    }
}

pub fn user(user: User) -> Value {
    let mut object = json!({
        "id": user_id(user.number),
        "username": format!("user{}", user.number),
        "global_name": user.name,
        "discriminator": "0",
    });
    if user.is_bot {
        object["bot"] = true.into();
    }
    object
}

/// The parent of an ordinary channel is its category, which must not be taken for a thread's channel.
pub fn channel(chat: Chat) -> Value {
    let id = channel_id(chat);
    let (kind, name, parent) = match chat {
        Chat::Direct(_) => return json!({"id": id, "type": 1}),
        Chat::Group(group) => (0, format!("group-{group}"), (8 * KIND).to_string()),
        Chat::Thread { group, thread } => (11, format!("thread-{thread}"), channel_id(Chat::Group(group))),
    };
    json!({"id": id, "type": kind, "guild_id": GUILD, "name": name, "parent_id": parent})
}

pub fn message(id: &str, chat: Chat, author: Value, content: &str) -> Value {
    let mut message = json!({
        "id": id, "channel_id": channel_id(chat), "type": 0, "author": author, "content": content,
        "timestamp": "2026-01-01T00:00:00.000000+00:00", "edited_timestamp": null, "tts": false, "pinned": false,
        "mention_everyone": false, "mentions": [], "mention_roles": [], "attachments": [], "embeds": [], "flags": 0,
    });
    if !matches!(chat, Chat::Direct(_)) {
        message["guild_id"] = GUILD.into();
        message["member"] = json!({"nick": null, "roles": []});
    }
    message
}
