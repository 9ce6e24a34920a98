//! Where listening has got to.
//!
//! Discord takes no acknowledgements. It replays what follows the event that a resume names, so saving an
//! event's number only after its message is stored has the same effect.

use serde::{Deserialize, Serialize};

use crate::Identity;

const MAX_DIRECT_CHATS: usize = 20;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Cursor {
    pub session: Option<Session>,
    /// The most recent last.
    pub direct_chats: Vec<DirectChat>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Session {
    pub id: String,
    pub url: String,
    pub sequence: Option<u64>,
    pub bot_id: String,
    pub bot_name: String,
    /// A fingerprint of the settings that it was begun with.
    pub settings: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct DirectChat {
    pub id: String,
    pub last_message: String,
}

impl Cursor {
    pub fn note_direct(&mut self, chat: &str, message: &str) {
        self.direct_chats.retain(|known| known.id != chat);
        self.direct_chats.push(DirectChat { id: chat.into(), last_message: message.into() });
        if self.direct_chats.len() > MAX_DIRECT_CHATS {
            self.direct_chats.remove(0);
        }
    }
}

impl Session {
    pub fn identity(&self) -> Identity {
        Identity { id: self.bot_id.clone(), name: self.bot_name.clone() }
    }
}
