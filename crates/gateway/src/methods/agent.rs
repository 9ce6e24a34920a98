//! `agent` and `agent.wait`.

use std::time::Duration;

use moltbot_config::{PeerKind, Source};
use moltbot_protocol::{
    AgentRun, AgentRunResult, AgentWait, AgentWaitResult, ChatSend, ErrorCode, ErrorShape, MAIN_SESSION,
    ReplyDelivery, SessionsPatch, WaitStatus,
};
use moltbot_store::SessionKey;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::chat::{inbound, refusal};
use super::sessions::{self, session};
use super::{Call, Serve, invalid_params, unavailable};
use crate::lanes::{self, Answer, End, Outcome};
use crate::{limits, now_ms};

impl Serve for AgentRun {
    async fn serve(self, call: Call) -> Result<AgentRunResult, ErrorShape> {
        let (session, run_id) = (target(&call, &self).await?, self.idempotency_key);
        let mut send = ChatSend::new(session.as_str(), self.message, &run_id);
        (send.attachments, send.queue_mode) = (self.attachments, self.queue_mode);
        send.timeout_ms = self.timeout.map(|seconds| seconds.saturating_mul(1000));
        let mut message = inbound(&call, session.clone(), send).map_err(invalid_params::<Self>)?;
        message.extra_system_prompt = self.extra_system_prompt.filter(|extra| !extra.trim().is_empty());
        let Self { deliver, channel, account_id, .. } = self;
        let delivery = ReplyDelivery { deliver, channel, account_id, to: self.to.or(self.group_id) };
        message.destination = super::outbox::destination(&call, &session, delivery).await?;
        let place = call.place_to_wait()?;
        if self.label.is_some() {
            sessions::patch(&call, &session, SessionsPatch { label: Some(self.label), ..Default::default() })
                .await?;
        }

        let acknowledged = CancellationToken::new();
        let acknowledge = acknowledged.clone().drop_guard();
        let accepted = lanes::accept(&call.shared, message, acknowledged).await.map_err(refusal)?;
        let first = AgentRunResult::Accepted {
            run_id: run_id.clone(),
            session_key: session.to_string(),
            accepted_at: now_ms(),
        };
        call.respond(Ok(first)).map_err(unavailable)?;
        drop(acknowledge);

        let outcome = place.wait(accepted.run.outcome()).await;
        match trouble(&outcome.end) {
            Some(error) => {
                Err(ErrorShape::new(ErrorCode::Unavailable, error).with_details(json!({ "runId": run_id })))
            }
            None => Ok(AgentRunResult::Ok { run_id, summary: "completed".into(), result: result(outcome) }),
        }
    }
}

async fn target(call: &Call, run: &AgentRun) -> Result<SessionKey, ErrorShape> {
    let config = call.shared.config();
    let agent = run.agent_id.as_deref().or_else(|| config.bound_agent(&source(run)?));
    match (&run.session_key, &run.session_id) {
        (Some(key), _) => session(call, key, agent),
        (None, None) => session(call, MAIN_SESSION, agent),
        (None, Some(id)) => {
            match sessions::find(call, agent, |entry| entry.session_id == id.trim()).await?.pop() {
                Some(key) => Ok(key),
                None => session(call, &format!("explicit:{id}"), agent),
            }
        }
    }
}

fn source(run: &AgentRun) -> Option<Source<'_>> {
    let group = run.group_id.as_deref().map(|id| (PeerKind::Group, id));
    Some(Source {
        channel: run.channel.as_deref()?,
        account: run.account_id.as_deref(),
        peer: group.or(run.to.as_deref().map(|id| (PeerKind::Dm, id))),
        ..Source::default()
    })
}

fn result(outcome: Outcome) -> Value {
    let agent_meta = outcome.answer.map(|answer| {
        let Answer { session_id, provider, model, usage } = *answer;
        let mut counts = json!(usage);
        counts["total"] = usage.total_tokens.into();
        json!({ "sessionId": session_id, "provider": provider, "model": model, "usage": counts })
    });
    let payload = (!outcome.text.is_empty()).then(|| json!({ "text": outcome.text, "mediaUrl": null }));
    let duration = outcome.started_at.map(|start| outcome.ended_at.saturating_sub(start));
    json!({ "payloads": payload.as_slice(), "meta": { "durationMs": duration, "agentMeta": agent_meta } })
}

fn trouble(end: &End) -> Option<String> {
    match end {
        End::Done { .. } => None,
        End::Aborted { reason } if reason == "restart" => {
            Some("the gateway is stopping; the message is stored, and will run when it starts again".into())
        }
        End::Aborted { reason } => Some(format!("the run was aborted ({reason})")),
        End::Failed { error } => Some(error.clone()),
    }
}

impl Serve for AgentWait {
    async fn serve(self, call: Call) -> Result<AgentWaitResult, ErrorShape> {
        let run_id = self.run_id;
        let patience = self.timeout_ms.map_or(limits::RUN_WAIT_TIME, Duration::from_millis);
        let ending = lanes::wait_for(&call.shared, &run_id, patience);
        let Some(outcome) = call.place_to_wait()?.wait(ending).await.map_err(unavailable)? else {
            let status = WaitStatus::Timeout;
            return Ok(AgentWaitResult { run_id, status, started_at: None, ended_at: None, error: None });
        };
        let error = trouble(&outcome.end);
        let status = if error.is_some() { WaitStatus::Error } else { WaitStatus::Ok };
        Ok(AgentWaitResult {
            run_id,
            status,
            started_at: outcome.started_at,
            ended_at: Some(outcome.ended_at),
            error,
        })
    }
}
