//! Finds out whether a model works, before the owner settles on it.

use moltbot_models::{Block, Message, Model, Request, ToolDeclaration, UserMessage};
use moltbot_store::SessionKey;
use serde_json::json;

use crate::budget::{Job, Spender};
use crate::{Agents, Error};

impl Agents {
    /// Asks `model` once, with no fallback and nothing of the owner's. What it costs is booked to `session`.
    pub async fn try_model(&self, model: &Model, session: &SessionKey) -> Result<(), Error> {
        let services = &self.agent_of(session)?.services;
        let content = vec![Block::text("Answer with the one word: ready")];
        let messages = [Message::User(UserMessage { content, timestamp: 0 })];
        // A model that refuses tools would pass without one, and then fail at the first turn.
        let tools = [ToolDeclaration {
            name: "echo".into(),
            description: "Repeats a text.".into(),
            parameters: json!({ "type": "object", "properties": { "text": { "type": "string" } } }),
        }];
        let request = Request { system: "This is a connection test.", messages: &messages, tools: &tools };
        let reservation = services.reserve(model, request, Spender { session, job: Job::Chat }).await?;
        let outcome = services.client.stream(&reservation.limit(model), request, |_| {}).await;
        reservation.settle(&outcome);
        Ok(outcome.map(drop)?)
    }
}
