//! One adapter for each chat app, behind one trait.
//!
//! An adapter is only its app's protocol. Access, routing, retries and the outbox are the gateway's.

mod channel;
pub mod discord;
mod error;
mod http;
pub mod markup;
pub mod matrix;
mod message;
pub mod slack;
pub mod telegram;
pub mod whatsapp;

pub use channel::{Abilities, Channel, Identity, Port};
pub use error::{Error, Result};
pub use message::{
    Address, Button, ChatKind, Content, File, Incoming, Media, MediaKind, MessageId, Outgoing, Quoted, Sender,
};
