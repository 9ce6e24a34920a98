//! Messages in both directions, in terms that all apps share.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::markup::Chunk;

/// A message's id within its chat.
pub type MessageId = String;

/// A place to send to.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Address {
    /// The app's id for the chat. An adapter also takes `user:<id>`, and finds the direct chat with that user.
    pub chat: String,
    pub thread: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChatKind {
    Direct,
    Group,
    Channel,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sender {
    /// The app's lasting id, which alone decides rights.
    pub id: String,
    /// Whatever the sender chose to be called.
    pub name: String,
    pub is_bot: bool,
}

/// A message, or the press of a button, from anybody but the account itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Incoming {
    /// The same whenever the app delivers this again, and unique within the account.
    pub key: String,
    /// What a reply refers to. A press has none.
    pub id: Option<MessageId>,
    pub from: Address,
    pub kind: ChatKind,
    /// The Discord server or Slack workspace.
    pub space: Option<String>,
    pub chat_name: Option<String>,
    pub sender: Sender,
    /// The ids of the sender's roles on a Discord server.
    #[serde(default)]
    pub roles: Vec<String>,
    /// Without the mention of the account. For a press, the button's command.
    pub text: String,
    /// Whether it names the account, replies to it, or presses its button.
    pub mentions_us: bool,
    pub quoted: Option<Quoted>,
    pub media: Vec<Media>,
}

/// The earlier message that one replies to, or forwards.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quoted {
    pub sender: Sender,
    pub text: String,
}

impl Quoted {
    /// A forwarded message whose author the app does not vouch for, so that it is nobody's we know.
    pub fn forwarded(text: String) -> Self {
        Self { sender: Sender { id: String::new(), name: String::new(), is_bot: false }, text }
    }

    pub fn is_forwarded(&self) -> bool {
        self.sender.id.is_empty()
    }
}

/// An attachment that has not been fetched.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Media {
    pub kind: MediaKind,
    pub name: Option<String>,
    pub mime_type: Option<String>,
    pub size: Option<u64>,
    /// Whatever the adapter needs to fetch it, after a restart too.
    pub handle: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MediaKind {
    Image,
    Voice,
    File,
}

/// What one call to the app sends.
#[derive(Clone, Debug)]
pub struct Outgoing {
    /// The same in every attempt, for apps that drop repeats.
    pub key: String,
    pub content: Content,
    pub reply_to: Option<MessageId>,
    pub buttons: Vec<Button>,
}

#[derive(Clone, Debug)]
pub enum Content {
    Formatted(Chunk),
    /// Shown exactly as it is.
    Plain(String),
    File(File),
}

#[derive(Clone, Debug)]
pub struct File {
    pub kind: MediaKind,
    pub name: String,
    pub mime_type: String,
    pub bytes: Bytes,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Button {
    pub label: String,
    /// A slash command of at most 64 bytes, which a press sends as the presser's message.
    pub command: String,
}
