//! Sessions working together, for the broker.
//!
//! A message to another session and a sub-agent's task are both an errand: a message in that session's lane, whose
//! reply is owed to the sender. `dispatch` starts one and waits for it, `board` knows who waits for whom, and
//! `report` brings back the replies that nobody waited for.

mod board;
mod dispatch;
mod report;
mod wording;

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};

use moltbot_broker::sessions::{Errand, Excerpt, Receipt, Team};
use moltbot_broker::{Error, TextOrigin};
use moltbot_config::QueueMode;
use moltbot_store::{SessionEntry, SessionKey};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

pub use self::board::Board;
pub use self::report::recover;
use crate::lanes::{Inbound, Origin};
use crate::{Shared, describe};

/// The gateway owns the broker that owns this.
pub struct Sessions(pub Weak<Shared>);

/// What a message carries that another session wrote.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Relay {
    pub chain: Chain,
    pub origins: BTreeSet<TextOrigin>,
}

/// The errands that one message from outside has led to.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Chain {
    /// The run that began it.
    id: String,
    /// How many errands, each caused by the one before, lead here.
    hops: u32,
}

#[async_trait::async_trait]
impl Team for Sessions {
    async fn list(&self) -> Result<Vec<(SessionKey, SessionEntry)>, Error> {
        self.shared()?.agents().all_sessions(None).await.map_err(failed("EIO"))
    }

    async fn read(&self, session: &SessionKey, limit: usize) -> Result<Excerpt, Error> {
        let agents = self.shared()?.agents();
        let history = agents.history(session, limit).await.map_err(failed("EINVAL"))?;
        let stored = history.ok_or_else(|| no_such_session(session))?.messages;
        let messages = stored.iter().filter_map(|json| serde_json::from_str(json.get()).ok()).collect();
        // Marks are stored before their text, so reading them second misses none.
        Ok(Excerpt { messages, origins: agents.origins_of(session).await.map_err(failed("EIO"))? })
    }

    async fn has_guests(&self, session: &SessionKey) -> Result<bool, Error> {
        let entry = self.shared()?.agents().session(session).await.map_err(failed("EINVAL"))?;
        // A sub-agent has a guest's standing, but no guest.
        let was_guests =
            entry.is_some_and(|it| it.text("principal") == Some("guest") && it.text("spawnedBy").is_none());
        Ok(was_guests
            || moltbot_agent::Turn::new(session.clone(), "").principal == moltbot_policy::Principal::Guest)
    }

    async fn send(&self, errand: Errand) -> Result<Receipt, Error> {
        let (caller, receipt) = oneshot::channel();
        // In a task of its own, as an errand outlives the call, and must not be left half begun.
        tokio::spawn(dispatch::see_through(self.shared()?, errand, caller));
        receipt.await.unwrap_or_else(|_| Err(stopping()))
    }
}

impl Sessions {
    fn shared(&self) -> Result<Arc<Shared>, Error> {
        self.0.upgrade().ok_or_else(stopping)
    }
}

/// A message that waits for a turn of its own, and whose sender cannot answer questions.
fn relayed(run_id: String, from: &SessionKey, to: SessionKey, text: String, mut relay: Relay) -> Inbound {
    relay.origins.insert(TextOrigin::agent(from.agent_id()));
    let origin = Origin { sender: Some(from.to_string()), ..Origin::owner("session") };
    Inbound {
        queue_mode: Some(QueueMode::Followup),
        relay: Some(relay),
        ..Inbound::new(run_id, to, text, origin)
    }
}

fn failed<E: std::error::Error>(code: &'static str) -> impl FnOnce(E) -> Error {
    move |error| refused(code, describe(&error))
}

fn refused(code: &'static str, message: impl Into<String>) -> Error {
    Error::Failed { code, message: message.into() }
}

fn no_such_session(session: &SessionKey) -> Error {
    refused("ENOENT", format!("there is no session {session}; sessions_list shows which there are"))
}

fn stopping() -> Error {
    refused("ECANCELED", "the gateway is stopping")
}
