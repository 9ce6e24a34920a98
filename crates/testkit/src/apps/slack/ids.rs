//! Slack's ids for the numbered users and chats.

use crate::apps::Chat;

pub const TEAM: &str = "T0FAKE";
pub const BOT: &str = "U0BOT";

/// The seconds in the `ts` of every numbered thread. Messages have later ones.
const THREAD_EPOCH: &str = "1600000000.";

pub fn user(number: u32) -> String {
    format!("U{number:08}")
}

pub fn user_number(id: &str) -> Option<u32> {
    number(id.strip_prefix('U')?)
}

pub fn channel(chat: Chat) -> String {
    match chat {
        Chat::Direct(user) => format!("D{user:08}"),
        Chat::Group(group) | Chat::Thread { group, .. } => format!("C{group:08}"),
    }
}

pub fn thread(chat: Chat) -> Option<String> {
    let Chat::Thread { thread, .. } = chat else { return None };
    Some(format!("{THREAD_EPOCH}{thread:06}"))
}

pub fn chat(channel: &str, thread_ts: Option<&str>) -> Option<Chat> {
    let thread = thread_ts.and_then(|ts| number(ts.strip_prefix(THREAD_EPOCH)?));
    match (channel.split_at_checked(1)?, thread) {
        (("D", user), _) => Some(Chat::Direct(number(user)?)),
        (("C", group), None) => Some(Chat::Group(number(group)?)),
        (("C", group), Some(thread)) => Some(Chat::Thread { group: number(group)?, thread }),
        _ => None,
    }
}

fn number(digits: &str) -> Option<u32> {
    digits.parse().ok().filter(|number| *number < 1000)
}
