//! The one road to a model. Turns, summaries and memory saves all take it, so that each gets the session's model
//! and thinking level, the same failover, and the budget's ceiling.

use moltbot_models::{AssistantMessage, Event, Model, Request};
use moltbot_store::{SessionEntry, SessionKey};

use crate::Error;
use crate::agent::Agent;

/// Asks on behalf of one session, for the length of one turn.
pub(crate) struct Asker<'a> {
    agent: &'a Agent,
    session: &'a SessionKey,
    model: Model,
}

impl<'a> Asker<'a> {
    /// Settles the model and the thinking level from the session's entry and the agent's settings.
    pub fn new(agent: &'a Agent, session: &'a SessionKey, entry: &SessionEntry) -> Result<Self, Error> {
        Ok(Self { agent, session, model: agent.model_for(entry)? })
    }

    /// The model in force: the session's own, or the fallback that was last asked.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// How many tokens the model in force can hold.
    pub fn context_window(&self) -> u64 {
        self.model().context_window
    }

    /// Gets one reply, with as many attempts as that takes. Dropping the future cancels it.
    pub async fn ask(
        &self,
        request: Request<'_>,
        on_event: impl FnMut(Event<'_>) + Send,
    ) -> Result<AssistantMessage, Error> {
        Ok(self.agent.services.client.stream(&self.model, request, on_event).await?)
    }
}
