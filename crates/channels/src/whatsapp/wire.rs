//! What the adapter and the `moltbot-whatsapp` program say to each other: one JSON value a line.
//!
//! Both compile this file. The program is started as `moltbot-whatsapp MODE FOLDER [URL]`, and ends when its input
//! does. People and chats are JIDs without a device, by phone number wherever that is known. Bytes are Base64.

use serde::{Deserialize, Serialize};

/// Goes up whenever either side could misread the other.
pub const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Order {
    Call {
        id: u64,
        call: Call,
    },
    /// The message with this receipt is on the disk, so WhatsApp may forget it.
    Stored {
        receipt: u64,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Call {
    /// Answered with the message's id, once WhatsApp's server has it.
    Send {
        chat: String,
        body: Body,
        reply_to: Option<String>,
    },
    Edit {
        chat: String,
        id: String,
        text: String,
    },
    Delete {
        chat: String,
        id: String,
    },
    Typing {
        chat: String,
    },
    /// Answered with the file.
    Download {
        handle: String,
        max_bytes: u64,
    },
    LogOut,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    Text(String),
    File { kind: Kind, name: String, mime_type: String, bytes: String },
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Report {
    /// Always the first.
    Hello {
        version: u32,
    },
    Qr {
        code: String,
    },
    Connected {
        account: Account,
    },
    Message {
        receipt: u64,
        message: Box<Message>,
    },
    Answer {
        id: u64,
        result: Result<String, Failure>,
    },
    /// Always the last.
    Ended {
        failure: Failure,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Account {
    pub jid: String,
    /// The id under which groups that hide phone numbers know it.
    pub lid: Option<String>,
    pub name: String,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Message {
    /// Unlike `chat` and `sender`, this stays the same when a hidden number becomes known.
    pub key: String,
    pub id: String,
    pub chat: String,
    pub chat_name: Option<String>,
    pub sender: String,
    pub sender_name: String,
    /// Written on the account's phone, or on another of its devices.
    pub is_own: bool,
    pub is_forwarded: bool,
    pub text: String,
    pub mentions: Vec<String>,
    pub quoted: Option<Quote>,
    pub attachment: Option<Attachment>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    pub sender: String,
    pub text: String,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub kind: Kind,
    pub name: Option<String>,
    pub mime_type: Option<String>,
    pub size: Option<u64>,
    pub handle: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Image,
    Voice,
    File,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    /// The link is gone, and its keys are of no more use.
    Unlinked,
    /// Another program has connected with the same keys.
    Replaced,
    Pause {
        seconds: u64,
    },
    Refused(String),
    Unavailable(String),
    Unknown(String),
}
