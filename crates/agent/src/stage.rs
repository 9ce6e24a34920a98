//! What a session's requests are made with: its model, its tools and its system prompt.

use std::sync::Mutex;

use moltbot_models::{Message, Request, ToolDeclaration};
use moltbot_policy::Principal;
use moltbot_store::{Session, SessionKey};
use tokio_util::sync::CancellationToken;

use crate::Error;
use crate::agent::Agent;
use crate::asking::Asker;
use crate::session_prompt::{self, Prompt};
use crate::standing::Standing;
use crate::tools::{Occasion, Tools};
use crate::waits::Waits;

pub(crate) struct Stage<'a> {
    pub agent: &'a Agent,
    pub key: &'a SessionKey,
    pub principal: Principal,
    pub asker: Asker<'a>,
    pub tools: Tools,
    pub declarations: Vec<ToolDeclaration>,
    pub prompt: Prompt,
    pub stop: &'a CancellationToken,
}

impl<'a> Stage<'a> {
    /// `None` if it was stopped.
    pub async fn set(
        agent: &'a Agent,
        key: &'a SessionKey,
        session: &Session,
        standing: &Standing,
        stop: &'a CancellationToken,
        waits: Waits,
    ) -> Result<Option<Self>, Error> {
        // This teaches the masker the agent's secrets, so it comes first.
        let run = agent.prompt_run(key).await?;
        let asker = Asker::new(agent, key, session.entry())?;
        let (principal, origins) = (standing.principal(), Mutex::new(standing.origins().clone()));
        let owner_words = crate::speakers::owner_words(session, principal);
        let occasion = Occasion {
            session: Some(key.clone()),
            stop: stop.clone(),
            waits,
            origins,
            owner_words,
            is_dry: false,
        };
        let tools = agent.tools(principal, occasion).await?;
        let window = asker.context_window();
        let prompt =
            session_prompt::build(&agent.settings, key, principal, session, run, tools.index(), window);
        let prompt = stop.run_until_cancelled(prompt).await.transpose()?;
        let declarations = tools.declarations();
        Ok(prompt.map(|prompt| Self { agent, key, principal, asker, tools, declarations, prompt, stop }))
    }

    pub fn request<'r>(&'r self, messages: &'r [Message]) -> Request<'r> {
        Request { system: &self.prompt.text, messages, tools: &self.declarations }
    }
}
