//! What surrounds the loop in one turn: the session's lock, the prompt, the time limit and the index.

use std::pin::pin;
use std::sync::Mutex;

use jiff::Timestamp;
use moltbot_models::{AssistantMessage, Message, Usage, UserMessage};
use moltbot_policy::Principal;
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use crate::agent::Agent;
use crate::agent_loop::Loop;
use crate::conversation::Conversation;
use crate::standing::Standing;
use crate::tools::Occasion;
use crate::waits::Waits;
use crate::{Error, Event, Reply, Turn, session_prompt};

type Sink<'a> = &'a mut (dyn FnMut(Event<'_>) + Send);

/// Returns the reply, or `None` if the turn was aborted.
pub(crate) async fn run(
    agent: &Agent,
    turn: Turn,
    sink: Sink<'_>,
    abort: &CancellationToken,
) -> Result<Option<Reply>, Error> {
    let limit = turn.timeout.unwrap_or(agent.settings.timeout);
    let stop = abort.child_token();
    let waits = Waits::default();
    let mut answer = pin!(answer(agent, turn, sink, &stop, waits.clone()));
    tokio::select! {
        biased;
        outcome = &mut answer => return outcome,
        () = waits.sleep(limit) => {}
    }
    // Running out of time takes the same road as an abort, so that the transcript is left whole.
    stop.cancel();
    match answer.await? {
        None if !abort.is_cancelled() => Err(Error::Timeout(limit)),
        outcome => Ok(outcome),
    }
}

async fn answer(
    agent: &Agent,
    turn: Turn,
    sink: Sink<'_>,
    stop: &CancellationToken,
    waits: Waits,
) -> Result<Option<Reply>, Error> {
    let (key, settings) = (&turn.session, &agent.settings);
    let lock = agent.sessions.lock(key, &settings.workspace);
    let Some(session) = stop.run_until_cancelled(lock).await.transpose()? else { return Ok(None) };
    let standing = Standing::admit(key, &session, turn.principal).await?;
    let (principal, origins) = (standing.principal(), Mutex::new(standing.origins().clone()));
    // This teaches the masker the agent's secrets, so it comes first. Its failure must not cost the message.
    let prompt_run = agent.prompt_run(key).await;
    let masker = agent.services.broker.masker();
    let mut conversation =
        Conversation::resume(&session, standing, masker, settings.time_zone.clone()).await?;
    let timestamp = Timestamp::now().as_millisecond().unsigned_abs();
    conversation.push(Message::User(UserMessage { content: turn.content, timestamp })).await?;
    sink(Event::Stored);

    let model = agent.model()?;
    let occasion = Occasion { session: Some(key.clone()), stop: stop.clone(), waits, origins, is_dry: false };
    let tools = agent.tools(principal, occasion).await?;
    let system = session_prompt::build(settings, key, principal, &session, prompt_run?);
    let Some(system) = stop.run_until_cancelled(system).await.transpose()? else { return Ok(None) };
    let client = &agent.services.client;
    let mut agent_loop = Loop {
        client,
        model: &model,
        system: &system,
        tools: &tools,
        conversation,
        sink,
        stop,
        usage: Usage::default(),
    };
    let outcome = agent_loop.run().await;
    let usage = agent_loop.usage;

    let mut fields = Map::new();
    fields.insert("modelProvider".into(), model.provider.as_str().into());
    fields.insert("model".into(), model.id.as_str().into());
    fields.insert("contextTokens".into(), model.context_window.into());
    fields.insert("abortedLastRun".into(), matches!(outcome, Ok(None)).into());
    if principal == Principal::Guest {
        fields.insert("principal".into(), "guest".into());
    }
    let origins = tools.origins().clone();
    if !origins.is_empty() {
        fields.insert("origins".into(), json!(origins));
    }
    if let Ok(Some(message)) = &outcome {
        fields.extend(token_counts(usage, message));
    }
    // The reply is in the transcript by now, and is worth more to the owner than this failure.
    if let Err(error) = agent.sessions.update(key, fields).await {
        tracing::warn!("the entry of {key} is out of date: {error}");
    }
    Ok(outcome?.map(|message| Reply { session_id: session.id().to_owned(), message, usage }))
}

/// As the peer counts: the turn's input and output, and as the total how full the last request was.
fn token_counts(turn: Usage, last: &AssistantMessage) -> [(String, Value); 3] {
    let context = last.usage.input + last.usage.cache_read + last.usage.cache_write;
    [("inputTokens", turn.input), ("outputTokens", turn.output), ("totalTokens", context)]
        .map(|(name, count)| (name.to_owned(), count.into()))
}
