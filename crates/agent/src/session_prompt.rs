//! Keeps a session's system prompt the same from turn to turn, so that providers can cache the conversation.
//!
//! The agent writes to its memory files all the time, and already knows what it wrote. So those are pinned:
//! the session's first turn of each day notes them in the transcript, and later turns use that copy. Two
//! changes do reach the next turn, as the owner expects: an edit of the instructions, and a deleted file.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use moltbot_broker::Run;
use moltbot_broker::net::Masker;
use moltbot_config::AgentSettings;
use moltbot_policy::Principal;
use moltbot_store::{Session, SessionKey};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use crate::workspace::{FileReader, SessionKind};
use crate::{Error, prompt};

const NOTE_KIND: &str = "moltbot.pinned-memory.v1";

#[derive(Serialize, Deserialize)]
struct Pinned {
    day: String,
    /// By their names in the workspace.
    files: BTreeMap<PathBuf, String>,
}

pub(crate) async fn build(
    agent: &AgentSettings,
    key: &SessionKey,
    principal: Principal,
    session: &Session,
    run: Run,
    index: String,
) -> Result<String, Error> {
    let now = Timestamp::now();
    let day = agent.time_zone.to_datetime(now).date().to_string();
    let noted = session.note(NOTE_KIND).and_then(|json| serde_json::from_str::<Pinned>(json.get()).ok());
    let files = noted.filter(|pinned| pinned.day == day).map(|pinned| pinned.files);
    let reader = Reader {
        masker: run.masker().clone(),
        run,
        workspace: &agent.workspace,
        is_pinning: files.is_none(),
        files: Mutex::new(files.unwrap_or_default()),
    };
    let prompt = prompt::system_prompt(agent, kind(key, principal), now, index, &reader).await;
    if reader.is_pinning && principal == Principal::Owner {
        session.append_note(NOTE_KIND, &Pinned { day, files: reader.files.into_inner() }).await?;
    }
    Ok(prompt)
}

fn kind(key: &SessionKey, principal: Principal) -> SessionKind {
    match principal {
        Principal::Guest => SessionKind::Guest,
        Principal::Owner if key.rest() == "main" => SessionKind::Main,
        Principal::Owner => SessionKind::Owner,
    }
}

struct Reader<'a> {
    run: Run,
    masker: Masker,
    workspace: &'a Path,
    is_pinning: bool,
    files: Mutex<BTreeMap<PathBuf, String>>,
}

impl FileReader for Reader<'_> {
    async fn read_start(&self, path: &Path, max_bytes: usize) -> io::Result<Vec<u8>> {
        let current =
            self.run.read(path, 0, Some(max_bytes as u64)).await.map_err(|error| match error.code() {
                "ENOENT" | "ENOTDIR" => ErrorKind::NotFound.into(),
                _ => io::Error::other(error.to_string()),
            })?;
        let current = self.masker.mask_bytes(&current).into_owned();
        let name = path.strip_prefix(self.workspace).unwrap_or(path);
        if !name.starts_with("memory") && !name.starts_with("MEMORY.md") {
            return Ok(current);
        }
        let mut files = self.files.lock().await;
        if self.is_pinning {
            files.insert(name.to_owned(), encoding_rs::UTF_8.decode(&current).0.into_owned());
        }
        Ok(files.get(name).ok_or(ErrorKind::NotFound)?.clone().into_bytes())
    }
}
