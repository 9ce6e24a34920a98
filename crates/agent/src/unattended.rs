//! What scheduled work needs of an agent besides turns.

use std::collections::BTreeSet;
use std::sync::Mutex;

use moltbot_broker::TextOrigin;
use moltbot_models::Message;
use moltbot_policy::Principal;
use moltbot_store::SessionKey;
use tokio_util::sync::CancellationToken;

use crate::standing::{self, Standing};
use crate::tools::Occasion;
use crate::{Agents, Error, silence};

/// A checklist that has no task this far down has none.
const CHECKLIST_BYTES: u64 = 256 * 1024;

/// What a job's program left.
pub struct Watched {
    /// Its standard output, or why it failed. Secrets are masked in both.
    pub printed: Result<String, String>,
    /// Where the text that it read came from.
    pub origins: BTreeSet<TextOrigin>,
}

/// The answer that a session's last turn ended with.
#[derive(Default)]
pub struct LastWords {
    pub text: String,
    /// Whether the model also wrote one of the words for saying nothing.
    pub is_hushed: bool,
}

impl Agents {
    /// Runs a saved program with the rights of `session`, and with no model.
    pub async fn run_saved(
        &self,
        session: SessionKey,
        path: &str,
        args: Vec<String>,
        origins: BTreeSet<TextOrigin>,
        stop: CancellationToken,
    ) -> Result<Watched, Error> {
        let (agent, principal) = (self.agent_of(&session)?, standing::principal_of(&session));
        let occasion =
            Occasion { session: Some(session), stop, origins: Mutex::new(origins), ..Occasion::default() };
        let tools = agent.tools(principal, occasion).await?;
        let printed = tools.run_saved(path, args).await;
        let printed = printed.map_err(|failure| self.broker().masker().mask(&failure.message).into_owned());
        let origins = tools.origins().clone();
        Ok(Watched { printed, origins })
    }

    /// The text of a file in the workspace of the session's agent, which is empty if there is none.
    pub async fn checklist(&self, session: &SessionKey, name: &str) -> Result<String, Error> {
        let agent = self.agent_of(session)?;
        // Having none is usual, and no reason to compile a policy.
        if !agent.settings.workspace.join(name).exists() {
            return Ok(String::new());
        }
        let bytes = agent.prompt_run(session).await?.read(name, 0, Some(CHECKLIST_BYTES)).await?;
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }

    pub async fn last_words(&self, session: &SessionKey) -> Result<LastWords, Error> {
        let history = self.agent_of(session)?.sessions.history(session, 1).await?;
        let last = history.and_then(|history| serde_json::from_str(history.messages.last()?.get()).ok());
        let Some(Message::Assistant(reply)) = last else { return Ok(LastWords::default()) };
        let whole = reply.text();
        let text = silence::shown(&whole).trim().to_owned();
        Ok(LastWords { is_hushed: text != whole.trim(), text })
    }

    /// Notes that one of the owner's sessions is about to be given text from `origins`.
    pub async fn mark_session(&self, key: &SessionKey, origins: BTreeSet<TextOrigin>) -> Result<(), Error> {
        if origins.is_empty() {
            return Ok(());
        }
        let agent = self.agent_of(key)?;
        let session = agent.sessions.lock(key, &agent.settings.workspace).await?;
        Standing::admit(key, &session, Principal::Owner).await?.add(origins, &session).await
    }
}
