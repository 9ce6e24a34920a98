//! What groups have said since they last addressed an account, so that "what do you think?" makes sense.
//!
//! It was not meant for the assistant, so it stays in memory, and reaches the disk only with a mention.

use std::collections::VecDeque;

use moltbot_channels::{Address, Incoming};

use super::routing::{NAME_CHARS, quoted};

const CHATS: usize = 100;
const TEXT_CHARS: usize = 1000;

/// The chat that has been quiet for longest comes first.
#[derive(Default)]
pub struct History(VecDeque<(Address, VecDeque<Remark>)>);

struct Remark {
    key: String,
    line: String,
}

/// Where a message was written. On Slack, its address may be the thread that a reply would begin under it.
pub fn place(app: &str, Incoming { from, id, .. }: &Incoming) -> Address {
    let is_to_be_begun = app == "slack" && from.thread == *id;
    Address { chat: from.chat.clone(), thread: from.thread.clone().filter(|_| !is_to_be_begun) }
}

impl History {
    /// Keeps the last `limit` messages of each chat or thread.
    pub fn note(&mut self, chat: Address, message: &Incoming, limit: usize) {
        let mut remarks = self.remove(&chat);
        if !message.text.is_empty() && remarks.iter().all(|remark| remark.key != message.key) {
            let (name, text) = (quoted(&message.sender.name, NAME_CHARS), quoted(&message.text, TEXT_CHARS));
            let line = format!("[Earlier, and not to you, {name}, id {}, wrote: {text}]", message.sender.id);
            remarks.push_back(Remark { key: message.key.clone(), line });
        }
        remarks.drain(..remarks.len().saturating_sub(limit));
        if !remarks.is_empty() {
            self.0.push_back((chat, remarks));
        }
        self.0.drain(..self.0.len().saturating_sub(CHATS));
    }

    /// The lines for the model, oldest first. Each is given once.
    pub fn take(&mut self, chat: &Address) -> Vec<String> {
        self.remove(chat).into_iter().map(|remark| remark.line).collect()
    }

    fn remove(&mut self, chat: &Address) -> VecDeque<Remark> {
        let index = self.0.iter().position(|(address, _)| address == chat);
        index.and_then(|index| self.0.remove(index)).map(|(_, remarks)| remarks).unwrap_or_default()
    }
}
