//! Talks to language models: [`choose`] picks a [`Model`], and [`Client::stream`] asks it for one reply.
//!
//! The wire formats are our own rather than an SDK's, because reasoning must go back to its provider
//! unchanged and errors must reach the user in the provider's words. This crate knows nothing of config
//! files, sessions or what a tool does.

mod anthropic;
mod choose;
mod client;
mod definition;
mod draft;
mod error;
mod failure;
mod history;
mod http;
mod message;
mod model;
mod openai;
mod presets;
mod request;
mod surrogates;
mod think_tags;

pub use choose::{ChooseError, choose};
pub use client::Client;
pub use definition::{Compat, MaxTokensField, ModelDefinition, Prices, ProviderDefinition, Providers};
pub use error::{Error, ErrorKind};
pub use message::{
    AssistantMessage, Block, Cost, Message, StopReason, Thinking, ToolCall, ToolResultMessage, Usage,
    UserMessage,
};
pub use model::{Api, Model, Secret};
pub use request::{Event, Request, ToolDeclaration};
