//! What `/compact` and `/context` ask of a session.

use std::fmt;

use moltbot_store::{Session, SessionKey};
use serde_json::Map;
use tokio_util::sync::CancellationToken;

use super::{Compactor, Halt};
use crate::agent::Agent;
use crate::conversation::Conversation;
use crate::event::Sink;
use crate::stage::Stage;
use crate::standing::{self, Standing};
use crate::waits::Waits;
use crate::{Agents, Compacted, CompactionCause, Error, Event, tokens};

/// How full a session's next request would be, in tokens. It displays as a reply for the owner.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ContextUse {
    /// As `provider/id`.
    pub model: String,
    pub window: u64,
    /// A request larger than this is compacted first.
    pub limit: u64,
    /// The provider's own count as far as there is one, so it need not be the sum of the three estimates.
    pub total: u64,
    pub system: u64,
    pub tools: u64,
    pub history: u64,
    /// How many messages the model sees word for word.
    pub messages: usize,
    pub compactions: u64,
}

impl Agents {
    /// Saves notes and summarises all of the session's history now. `None` if it was aborted or there is
    /// nothing to summarise.
    pub async fn compact(
        &self,
        key: &SessionKey,
        hints: Option<&str>,
        mut sink: impl FnMut(Event<'_>) + Send,
        abort: CancellationToken,
    ) -> Result<Option<Compacted>, Error> {
        let agent = self.agent_of(key)?;
        let lock = agent.sessions.lock(key, &agent.settings.workspace);
        let Some(session) = abort.run_until_cancelled(lock).await.transpose()? else { return Ok(None) };
        let Some((stage, mut conversation)) = open(agent, key, &session, &abort, &mut sink).await? else {
            return Ok(None);
        };
        let (mut compactor, hints) = (Compactor::new(&stage), hints.filter(|hints| !hints.trim().is_empty()));
        let mut whole: Option<Compacted> = None;
        loop {
            let pass = compactor.compact(&mut conversation, CompactionCause::Manual, hints, &mut sink).await;
            let Some(pass) = Halt::settle(pass)?.flatten() else { return Ok(whole) };
            whole.get_or_insert(pass).tokens_after = pass.tokens_after;
            let counts = [("compactionCount", session.compactions()), ("totalTokens", pass.tokens_after)];
            let fields = Map::from_iter(counts.map(|(name, count)| (name.to_owned(), count.into())));
            agent.sessions.update(key, fields).await?;
        }
    }

    /// It waits for a running turn, so call it from the session's lane.
    pub async fn context_use(&self, key: &SessionKey) -> Result<ContextUse, Error> {
        let (agent, never) = (self.agent_of(key)?, CancellationToken::new());
        let session = agent.sessions.lock(key, &agent.settings.workspace).await?;
        let opened = open(agent, key, &session, &never, &mut |_| {}).await?;
        let measure = |(stage, conversation): (Stage<'_>, Conversation<'_>)| {
            let (compactor, system) = (Compactor::new(&stage), tokens::of_text(&stage.prompt.text));
            ContextUse {
                model: stage.asker.model().to_string(),
                window: stage.asker.context_window(),
                limit: compactor.limits().threshold(),
                total: compactor.size(&conversation),
                system,
                tools: compactor.fixed - system,
                history: tokens::of_messages(conversation.messages()),
                messages: conversation.history().len(),
                compactions: session.compactions(),
            }
        };
        Ok(opened.map(measure).unwrap_or_default())
    }
}

async fn open<'a>(
    agent: &'a Agent,
    key: &'a SessionKey,
    session: &'a Session,
    stop: &'a CancellationToken,
    sink: Sink<'_>,
) -> Result<Option<(Stage<'a>, Conversation<'a>)>, Error> {
    let standing = Standing::admit(key, session, standing::principal_of(key)).await?;
    let Some(stage) = Stage::set(agent, key, session, &standing, stop, Waits::default()).await? else {
        return Ok(None);
    };
    Ok(Some((stage, Conversation::resume(agent, session, standing, sink).await?)))
}

impl fmt::Display for ContextUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { model, window, limit, total, system, tools, history, messages, compactions } = self;
        let percent = total * 100 / (*window).max(1);
        writeln!(
            f,
            "Context: {total} of {window} tokens ({percent}%) with {model}. Compaction starts at {limit}."
        )?;
        writeln!(f, "Estimated: system prompt {system}, tools {tools}, history {history}.")?;
        write!(f, "Messages in full: {messages}. Compactions: {compactions}.")
    }
}

impl fmt::Display for Compacted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tokens_before, tokens_after } = self;
        write!(f, "Compacted the conversation from about {tokens_before} tokens to {tokens_after}.")
    }
}
