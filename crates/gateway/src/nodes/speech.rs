//! What a node says to the agent.
//!
//! Pairing a node lets the owner command it, and not the other way round. So it speaks as a guest, in a session of
//! its own, whichever session it names.

use std::sync::Arc;

use moltbot_policy::node::SHORT_ID;
use moltbot_protocol::{ChatEvent, ChatMessage, ChatState, Content, ErrorShape};
use uuid::Uuid;

use crate::hub::Member;
use crate::lanes::{self, End, Inbound, Origin, Outcome};
use crate::methods::unavailable;
use crate::{Shared, now_ms};

/// Stores `text` for a turn, whose ending goes to `node` as a `chat` event.
pub async fn hear(shared: &Arc<Shared>, node: &Arc<Member>, text: String) -> Result<(), ErrorShape> {
    let id = node.peer.device_id.clone().unwrap_or_default();
    let session = shared.agents().session_key(&format!("node:{id:.SHORT_ID$}"), None).map_err(unavailable)?;
    let origin = Origin { channel: "node".into(), sender: Some(id), is_guest: true, may_approve: false };
    let (run_id, session_key) = (Uuid::new_v4().to_string(), session.to_string());
    let message = Inbound::new(run_id.clone(), session, text, origin);
    let run = lanes::submit(shared, message).await.map_err(unavailable)?;
    let node = node.clone();
    shared.connections.spawn(async move {
        tokio::select! {
            outcome = run.outcome() => node.notify(&ChatEvent { run_id, session_key, seq: 0, state: ending(outcome) }),
            _ = node.left() => {}
        }
    });
    Ok(())
}

fn ending(Outcome { end, text, .. }: Outcome) -> ChatState {
    let content = vec![Content::Text { text }];
    let message = Some(ChatMessage { role: "assistant".into(), content, timestamp: now_ms() });
    match end {
        End::Done { .. } => ChatState::Final { message, stop_reason: None },
        End::Aborted { reason } => ChatState::Aborted { message, stop_reason: Some(reason) },
        // The cause may tell of the owner's setup, and is in the log.
        End::Failed { .. } => ChatState::Error { error_message: "the turn failed".into() },
    }
}
