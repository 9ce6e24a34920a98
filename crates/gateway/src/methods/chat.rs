//! `chat.send`, `chat.abort` and `chat.history`.

use moltbot_protocol::{
    ChatAbort, ChatAbortResult, ChatHistory, ChatHistoryResult, ChatSend, ChatSendResult, ErrorShape,
    SendStatus,
};
use moltbot_store::{Json, SessionKey};
use serde_json::json;

use super::{Call, Serve, invalid_params, unavailable};
use crate::lanes::{self, Accepted, Inbound, Refused};
use crate::limits;

impl Serve for ChatSend {
    async fn serve(self, call: Call) -> Result<ChatSendResult, ErrorShape> {
        check(&self).map_err(invalid_params::<Self>)?;
        let session = session(&call, &self.session_key, self.agent_id.as_deref())?;
        let run_id = self.idempotency_key;
        let sender_may_approve = call.member.peer.may_approve();
        let message = Inbound { run_id: run_id.clone(), session, text: self.message, sender_may_approve };
        let status = match lanes::accept(&call.shared, message, call.answered) {
            Ok(Accepted::New) => SendStatus::Started,
            Ok(Accepted::InFlight) => SendStatus::InFlight,
            Ok(Accepted::Ended) => SendStatus::Ok,
            Err(refused @ Refused::Conflict) => {
                let details = json!({ "reason": "chat-request-conflict" });
                return Err(ErrorShape::invalid(refused.to_string()).with_details(details));
            }
            Err(refused @ (Refused::Full | Refused::Stopping)) => return Err(unavailable(refused)),
        };
        Ok(ChatSendResult { run_id, status })
    }
}

fn check(send: &ChatSend) -> Result<(), String> {
    if !(1..=limits::RUN_ID_BYTES).contains(&send.idempotency_key.len()) {
        Err(format!("idempotencyKey must have 1 to {} bytes", limits::RUN_ID_BYTES))
    } else if !send.attachments.is_empty() {
        Err("attachments are not supported; put the file in the workspace and name it in the message".into())
    } else if send.message.trim().is_empty() {
        Err("message is empty".into())
    } else if send.message.len() > limits::MESSAGE_BYTES {
        Err(format!(
            "message is over {} bytes; put the text in a file in the workspace",
            limits::MESSAGE_BYTES
        ))
    } else {
        Ok(())
    }
}

impl Serve for ChatAbort {
    async fn serve(self, call: Call) -> Result<ChatAbortResult, ErrorShape> {
        let session = session(&call, &self.session_key, self.agent_id.as_deref())?;
        let run_ids = lanes::abort(&call.shared, &session, self.run_id.as_deref());
        Ok(ChatAbortResult { ok: true, aborted: !run_ids.is_empty(), run_ids })
    }
}

impl Serve for ChatHistory {
    async fn serve(self, call: Call) -> Result<ChatHistoryResult, ErrorShape> {
        let session = session(&call, &self.session_key, self.agent_id.as_deref())?;
        let limit = self.limit.unwrap_or(limits::HISTORY_DEFAULT_MESSAGES).min(limits::HISTORY_MESSAGES);
        let history = call.shared.agents.history(&session, limit).await.map_err(unavailable)?;
        let (session_id, stored) =
            history.map(|history| (history.entry.session_id, history.messages)).unzip();
        let messages = latest_that_fit(&stored.unwrap_or_default())
            .iter()
            .map(|message| serde_json::from_str(message.get()))
            .collect::<Result<_, _>>()
            .map_err(unavailable)?;
        Ok(ChatHistoryResult { session_key: session.to_string(), session_id, messages })
    }
}

fn latest_that_fit(messages: &[Json]) -> &[Json] {
    let mut bytes = 0;
    let first_too_many = messages.iter().rposition(|message| {
        bytes += message.get().len();
        bytes > limits::HISTORY_BYTES
    });
    &messages[first_too_many.map_or(0, |index| index + 1)..]
}

fn session(call: &Call, key: &str, agent: Option<&str>) -> Result<SessionKey, ErrorShape> {
    let session =
        call.shared.agents.session_key(key, agent).map_err(|error| ErrorShape::invalid(error.to_string()))?;
    match agent {
        Some(agent) if !agent.trim().eq_ignore_ascii_case(session.agent_id()) => {
            Err(ErrorShape::invalid(format!("the session {session} does not belong to the agent {agent:?}")))
        }
        _ => Ok(session),
    }
}
