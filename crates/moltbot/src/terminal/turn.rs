//! One turn as a client takes it: send the message, show the run's events and questions, and abort it on Ctrl-C.
//!
//! The chat and `moltbot agent` both come through here.

use std::pin::pin;

use anyhow::bail;
use moltbot_protocol::{
    AgentEvent, AgentStream, ChatAbort, ChatEvent, ChatSend, ChatState, Client, EventFrame,
};

use super::View;
use super::listener::Listener;
use crate::signals;

pub struct Outcome {
    /// The session's key in full.
    pub session_key: String,
    /// As much as arrived, exactly as the model wrote it.
    pub reply: String,
    pub ending: Ending,
}

pub enum Ending {
    Done,
    /// The user stopped it.
    Interrupted,
    /// Something else stopped it, as this says.
    Aborted(String),
    Failed(String),
}

/// Sends a message and follows its run to the end. Ctrl-C or `stop` aborts the run.
pub async fn take(
    client: &mut Client,
    send: &ChatSend,
    view: View,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<Outcome> {
    let interrupt = signals::interrupt()?;
    let mut stop = pin!(async {
        tokio::select! {
            () = interrupt => {}
            () = stop => {}
        }
    });
    let mut run = Run { events: Listener::new(Some(&send.idempotency_key)), view, reply: String::new() };
    let sending = async {
        client.call(send).await?;
        run.follow(client).await
    };
    tokio::select! {
        outcome = sending => return outcome,
        () = &mut stop => {}
    }

    let interrupt_again = signals::interrupt()?;
    let aborting = async {
        let (session_key, agent_id) = (send.session_key.clone(), send.agent_id.clone());
        client.call(&ChatAbort { session_key, agent_id, run_id: Some(send.idempotency_key.clone()) }).await?;
        run.follow(client).await
    };
    let mut outcome = tokio::select! {
        outcome = aborting => outcome?,
        () = interrupt_again => bail!("gave up waiting for the turn to stop"),
    };
    if let Ending::Aborted(_) = outcome.ending {
        outcome.ending = Ending::Interrupted;
    }
    Ok(outcome)
}

struct Run<'a> {
    events: Listener<'a>,
    view: View,
    reply: String,
}

impl Run<'_> {
    async fn follow(&mut self, client: &mut Client) -> anyhow::Result<Outcome> {
        loop {
            let event = self.events.next(client).await?;
            if let Some(approval) = event.parse()? {
                self.view.end_line();
                self.events.put(client, approval).await?;
            } else if let Some(outcome) = self.handle(&event)? {
                return Ok(outcome);
            }
        }
    }

    fn handle(&mut self, event: &EventFrame) -> anyhow::Result<Option<Outcome>> {
        if let Some(step) = event.parse::<AgentEvent>()? {
            match step.stream {
                AgentStream::Thinking(thinking) => self.view.thinking(&thinking.delta),
                AgentStream::Tool(tool) => self.view.tool(&tool),
                AgentStream::Compaction(progress) => self.view.compaction(&progress),
                AgentStream::Assistant(reply) => {
                    self.view.reply(&reply.delta)?;
                    self.reply = reply.text;
                }
                _ => {}
            }
        }
        let Some(chat) = event.parse::<ChatEvent>()? else { return Ok(None) };
        let ending = match chat.state {
            ChatState::Delta { .. } | ChatState::Other => return Ok(None),
            ChatState::Final { stop_reason, .. } => {
                if stop_reason.as_deref() == Some("length") {
                    self.view.warn("the reply was cut short at the model's output limit");
                }
                Ending::Done
            }
            ChatState::Aborted { stop_reason, .. } => Ending::Aborted(match stop_reason.as_deref() {
                Some("shutdown") => "the gateway stopped before the turn was over".into(),
                _ => "another client stopped the turn".into(),
            }),
            ChatState::Error { error_message } => Ending::Failed(error_message),
        };
        Ok(Some(Outcome { session_key: chat.session_key, reply: std::mem::take(&mut self.reply), ending }))
    }
}
