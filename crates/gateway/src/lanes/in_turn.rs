//! The commands that take a turn in their session's lane.

use moltbot_agent::skills::Invoked;
use moltbot_agent::{Agents, Event};
use moltbot_models::Block;
use moltbot_store::inbox;
use serde_json::Map;
use tokio_util::sync::CancellationToken;

use super::lane::Job;
use crate::commands::{self, Failure, InTurn};

const RESET_REPLY: &str = "Started a new conversation.";
const RESET_REFUSAL: &str = "This session has messages that wait for the gateway. Send this through the gateway, which will answer them first.";
const UNDO_REFUSAL: &str = "The gateway restarted, so this /undo may or may not have been carried out. `moltbot changes` shows which.";
const TOOL_REFUSAL: &str = "The gateway restarted, so this command may or may not have been carried out.";
/// The field of a session's entry that names the `/new` whose text opened its transcript.
const OPENED_BY: &str = "openedByMessage";

pub(super) enum Next {
    Reply(String),
    /// The rest of the message is for the model, followed by the instructions of any skill that it names.
    TakeTurn(Option<String>),
    Aborted,
}

pub(super) async fn carry_out(
    agents: &Agents,
    job: &Job,
    sink: impl FnMut(Event<'_>) + Send,
    stop: &CancellationToken,
) -> Result<Next, Failure> {
    let session = &job.message().session;
    let Some((command, arguments)) = job.message().queued_command() else {
        return use_skill(agents, job, stop).await;
    };
    Ok(match command {
        InTurn::New => return renew(agents, job, arguments, stop).await,
        InTurn::Compact => {
            let hints = Some(arguments).filter(|hints| !hints.is_empty());
            match agents.compact(session, hints, sink, stop.clone()).await? {
                Some(compacted) => Next::Reply(compacted.to_string()),
                None if stop.is_cancelled() => Next::Aborted,
                None => Next::Reply("There is nothing to summarise yet.".into()),
            }
        }
        InTurn::Context => match stop.run_until_cancelled(agents.context_use(session)).await {
            Some(context) => Next::Reply(context?.to_string()),
            None => Next::Aborted,
        },
        // Done twice, it would undo one change too many.
        InTurn::Undo if job.tries.is_some() => Next::Reply(UNDO_REFUSAL.into()),
        InTurn::Undo => Next::Reply(commands::undo(agents, session, arguments).await?),
    })
}

async fn use_skill(agents: &Agents, job: &Job, stop: &CancellationToken) -> Result<Next, Failure> {
    Ok(match commands::skills::invoked(agents, job.message()).await? {
        None => Next::TakeTurn(None),
        Some(Invoked::Turn(instructions)) => Next::TakeTurn(Some(instructions)),
        Some(Invoked::Reply(text)) => Next::Reply(text),
        Some(Invoked::Tool { .. }) if job.tries.is_some() => Next::Reply(TOOL_REFUSAL.into()),
        Some(Invoked::Tool { name, arguments }) => {
            match agents.call_tool(job.message().session.clone(), &name, arguments, stop.clone()).await? {
                _ if stop.is_cancelled() => Next::Aborted,
                Ok(output) => Next::Reply(output.content.iter().filter_map(text_of).collect()),
                Err(failure) => Next::Reply(failure.message),
            }
        }
    })
}

fn text_of(block: &Block) -> Option<&str> {
    if let Block::Text { text } = block { Some(text) } else { None }
}

async fn renew(agents: &Agents, job: &Job, opening: &str, stop: &CancellationToken) -> Result<Next, Failure> {
    let (session, id) = (&job.message().session, job.envelope.id.as_deref());
    match id {
        // The gateway would not find an interrupted turn in the new transcript, and would start it over.
        None if inbox::has_unfinished(agents.broker().database(), session.clone()).await? => {
            return Err(RESET_REFUSAL.into());
        }
        // For the same reason, a turn that this command opened carries on after a crash with no second reset.
        Some(_) if agents.session(session).await?.is_some_and(|entry| entry.text(OPENED_BY) == id) => {
            return Ok(Next::TakeTurn(None));
        }
        _ => {}
    }
    if stop.run_until_cancelled(agents.reset_session(session)).await.transpose()?.is_none() {
        return Ok(Next::Aborted);
    }
    if opening.is_empty() && job.message().attachments.is_empty() {
        return Ok(Next::Reply(RESET_REPLY.into()));
    }
    if let Some(id) = id {
        agents.patch_session(session, Map::from_iter([(OPENED_BY.to_owned(), id.into())])).await?;
    }
    Ok(Next::TakeTurn(None))
}
