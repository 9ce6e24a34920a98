//! The `sessions_*` tools. They answer in JSON, which a model can read and a program can parse.

pub(super) mod history;
pub(super) mod list;
pub(super) mod send;
pub(super) mod spawn;

use std::time::Duration;

use moltbot_broker::Run;
use moltbot_broker::sessions::{Receipt, Status};
use moltbot_store::SessionKey;
use serde_json::json;

use super::Tools;
use super::output::{Failure, Outcome, Output};

const MAX_WAIT_SECONDS: u64 = 3600;
const MAX_MESSAGE_CHARS: usize = 200_000;

impl Tools {
    /// A key without the `agent:<id>:` prefix belongs to `agent`, or else to the caller's.
    fn session_key(&self, written: &str, agent: Option<&str>) -> Result<SessionKey, Failure> {
        SessionKey::parse(written, agent.unwrap_or(&self.scope.agent))
            .map_err(|error| Failure::invalid(error.to_string()))
    }

    /// Awaits a message's receipt. The wait has a limit of its own, so the turn's and the program's clocks stand still.
    async fn await_receipt(
        &self,
        run: &Run,
        sending: impl Future<Output = Result<Receipt, moltbot_broker::Error>>,
    ) -> Outcome {
        let _pause = self.scope.occasion.waits.pause();
        let Some(receipt) = self.scope.occasion.stop.run_until_cancelled(sending).await else {
            let message = "The turn was stopped, and so was the run that this call waited for.".to_owned();
            return Err(Failure { message, ..Failure::stopped() });
        };
        let Receipt { run_id, session, status, .. } = receipt?;
        self.absorb(run);
        let later =
            |why: &str| format!("{why}The reply will arrive as a message after this turn; do not poll.");
        let (status, field, text) = match status {
            Status::Replied(reply) => ("ok", "reply", reply),
            Status::Failed(error) => ("error", "error", error),
            Status::Accepted => ("accepted", "note", later("")),
            Status::WouldDeadlock => ("accepted", "note", later("That session is waiting for this one. ")),
            Status::TimedOut => ("timeout", "note", later("It is still working. ")),
        };
        Ok(Output::text(
            json!({ "status": status, "sessionKey": session, "runId": run_id, field: text }).to_string(),
        ))
    }
}

/// Some models fill in every parameter, the unused ones with nothing.
fn given(text: Option<String>) -> Option<String> {
    text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn message(name: &str, text: String) -> Result<String, Failure> {
    if text.trim().is_empty() || text.chars().count() > MAX_MESSAGE_CHARS {
        return Err(Failure::invalid(format!("{name} must have 1 to {MAX_MESSAGE_CHARS} characters.")));
    }
    Ok(text)
}

fn patience(seconds: u64) -> Duration {
    Duration::from_secs(seconds.min(MAX_WAIT_SECONDS))
}
