//! What an adapter offers, and what it is given.

use std::convert::Infallible;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;

use crate::markup::Format;
use crate::{Address, Incoming, Media, MessageId, Outgoing, Result};

/// One account on one chat app. Every call makes one attempt: waiting and retrying are the caller's.
#[async_trait]
pub trait Channel: Send + Sync {
    fn abilities(&self) -> Abilities;

    /// Checks the credentials with the app.
    async fn identify(&self) -> Result<Identity>;

    /// Holds one connection until it fails. Dropping the future closes it.
    async fn listen(&self, port: &dyn Port) -> Result<Infallible>;

    async fn send(&self, to: &Address, message: &Outgoing) -> Result<MessageId>;

    /// Replaces the text and buttons of a message that this account sent.
    async fn edit(&self, to: &Address, id: &MessageId, message: &Outgoing) -> Result<()>;

    async fn delete(&self, to: &Address, id: &MessageId) -> Result<()>;

    async fn show_typing(&self, to: &Address) -> Result<()>;

    /// Fetches an attachment, and gives up beyond `max_bytes`.
    async fn download(&self, media: &Media, max_bytes: u64) -> Result<Bytes>;
}

/// The gateway, as a listening adapter sees it.
#[async_trait]
pub trait Port: Send + Sync {
    /// The connection is up.
    fn connected(&self, identity: Identity);

    /// Returns once the message is on the disk, or is known to be a repeat. Acknowledge it only then.
    async fn receive(&self, message: Incoming) -> Result<()>;

    /// Where listening had got to, in the adapter's own words.
    async fn cursor(&self) -> Result<Option<String>>;

    async fn save_cursor(&self, cursor: &str) -> Result<()>;
}

/// The account that the credentials belong to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub id: String,
    pub name: String,
}

#[derive(Clone, Copy, Debug)]
pub struct Abilities {
    pub format: Format,
    pub edits: bool,
    pub buttons: bool,
    /// Whether the app drops a second send with the same [`Outgoing::key`].
    pub deduplicates: bool,
    /// How long the app shows that the account is typing, if it can.
    pub typing_lasts: Option<Duration>,
    pub max_file_bytes: u64,
    /// The least time between two calls for one direct chat, for one group, and for the whole account.
    pub direct_pace: Duration,
    pub group_pace: Duration,
    pub account_pace: Duration,
}
