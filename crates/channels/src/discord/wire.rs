//! The parts of Discord's objects that are read here.

use serde::Deserialize;

use crate::{Identity, Sender};

pub(super) const SUPPRESS_EMBEDS: u64 = 1 << 2;
pub(super) const IS_VOICE_MESSAGE: u64 = 1 << 13;

/// Any object, when only its id matters.
#[derive(Deserialize)]
pub(super) struct Object {
    pub id: String,
}

#[derive(Deserialize)]
pub(super) struct User {
    pub id: String,
    pub username: String,
    pub global_name: Option<String>,
    #[serde(default)]
    pub bot: bool,
}

#[derive(Deserialize)]
pub(super) struct Member {
    pub user: Option<User>,
    pub nick: Option<String>,
    #[serde(default)]
    pub roles: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct Message {
    pub id: String,
    pub channel_id: String,
    pub guild_id: Option<String>,
    #[serde(rename = "type")]
    pub kind: u32,
    pub author: User,
    pub member: Option<Member>,
    pub webhook_id: Option<String>,
    #[serde(flatten)]
    pub body: Body,
    #[serde(default)]
    pub mention_roles: Vec<String>,
    pub referenced_message: Option<Box<Message>>,
    /// What it forwards.
    #[serde(default)]
    pub message_snapshots: Vec<Snapshot>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Body {
    pub content: String,
    pub mentions: Vec<User>,
    pub attachments: Vec<Attachment>,
    pub flags: u64,
}

#[derive(Deserialize)]
pub(super) struct Snapshot {
    pub message: Body,
}

#[derive(Deserialize)]
pub(super) struct Attachment {
    pub filename: String,
    pub content_type: Option<String>,
    pub size: u64,
    pub url: String,
}

#[derive(Deserialize)]
pub(super) struct Interaction {
    pub id: String,
    pub token: String,
    pub channel_id: String,
    pub guild_id: Option<String>,
    pub member: Option<Member>,
    pub user: Option<User>,
    pub data: Press,
}

#[derive(Deserialize)]
pub(super) struct Press {
    pub custom_id: String,
}

#[derive(Deserialize)]
pub(super) struct Channel {
    #[serde(rename = "type")]
    pub kind: u32,
    pub name: Option<String>,
    pub parent_id: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Role {
    pub id: String,
    pub tags: Option<RoleTags>,
}

#[derive(Deserialize)]
pub(super) struct RoleTags {
    pub bot_id: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Ready {
    pub user: User,
    pub session_id: String,
    pub resume_gateway_url: String,
}

#[derive(Deserialize)]
pub(super) struct Gateway {
    pub url: String,
    pub session_start_limit: StartLimit,
}

#[derive(Deserialize)]
pub(super) struct StartLimit {
    pub remaining: u32,
    /// In milliseconds.
    pub reset_after: u64,
}

impl User {
    pub fn name(&self) -> &str {
        self.global_name.as_ref().unwrap_or(&self.username)
    }

    pub fn as_sender(&self, member: Option<&Member>) -> Sender {
        let name = member.and_then(|member| member.nick.as_deref()).unwrap_or(self.name());
        Sender { id: self.id.clone(), name: name.into(), is_bot: self.bot }
    }
}

impl From<User> for Identity {
    fn from(user: User) -> Self {
        Self { id: user.id, name: user.username }
    }
}

impl Message {
    /// Whether somebody wrote it, as a message or a reply. The other types tell of pins, joins and the like.
    pub fn is_written(&self) -> bool {
        matches!(self.kind, 0 | 19)
    }
}

impl Channel {
    pub fn is_thread(&self) -> bool {
        matches!(self.kind, 10..=12)
    }
}
