//! `getUpdates`: an update is given again until an offset passes it, and a new poll ends the one before.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::Bot;
use super::routes::{Answer, Refusal, Request};
use crate::apps::{Call, Fault};

impl Bot {
    pub async fn poll(&self, request: &mut Request) -> Answer {
        let answer = self.wait_for_updates(request).await;
        self.state().is_listening &= answer.is_ok() && request.fault.is_none();
        answer
    }

    async fn wait_for_updates(&self, request: &mut Request) -> Answer {
        if self.state().has_webhook {
            let why = "Conflict: can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first";
            return Err(Refusal::new(409, why));
        }
        self.admit(request, Call::Listen, None)?;
        let mut changes = self.changes.subscribe();
        let deadline =
            Instant::now() + Duration::from_secs(request.integer("timeout").unwrap_or(0).unsigned_abs());
        let poll = self.begin_poll(request.integer("offset"));
        loop {
            {
                let mut state = self.state();
                if std::mem::take(&mut state.must_cut) {
                    request.fault = Some(Fault::AnswerLost);
                    return Ok(Value::Null);
                }
                if state.polls != poll {
                    return Err(Refusal::conflict());
                }
                if !state.updates.is_empty() || Instant::now() >= deadline {
                    return Ok(state.updates.iter().take(100).cloned().collect());
                }
            }
            let _ = timeout_at(deadline, changes.changed()).await;
        }
    }

    /// Returns this poll's number.
    fn begin_poll(&self, offset: Option<i64>) -> u64 {
        let mut state = self.state();
        if offset.is_some_and(|offset| offset > state.last_update + 1) {
            self.stage.violation("the offset confirms updates that were never delivered");
        }
        state.updates.retain(|update| update["update_id"].as_i64() >= offset);
        state.polls += 1;
        if !std::mem::replace(&mut state.is_listening, true) {
            self.stage.connected();
        }
        self.changes.send_replace(());
        state.polls
    }
}
