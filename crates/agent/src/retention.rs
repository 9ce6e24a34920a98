//! The sweep: deleting the sessions and files that are past their retention. Tables are bounded as they are written.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::{SignedDuration, Timestamp};
use moltbot_config::RetentionSettings;
use moltbot_store::SessionKey;
use moltbot_store::memory::MemoryIndex;

use crate::agent::Agent;
use crate::tools::{NODE_MEDIA_FOLDER, OVERSIZED_FOLDER};
use crate::{Agents, Error, attachment, memory};

/// How the keys begin of sessions that no person talks in.
const ERRANDS: [&str; 2] = ["subagent", "hook"];
/// With a UUID after them, these are the keys of HTTP requests that named no session.
const REQUESTS: [&str; 3] = ["openai", "openresponses", "tools"];
const UUID_CHARS: usize = 36;
const MICROSECONDS_CHARS: usize = 16;
/// The hash that ends the name of a session's sandbox. Those of MCP servers, which stay, are shorter.
const SANDBOX_HASH_CHARS: usize = 32;
/// The hash that names an oversized text, or an attachment's folder.
const CONTENT_HASH_CHARS: usize = 12;

/// What a sweep deleted.
#[derive(Debug, Default)]
pub struct Swept {
    pub sessions: Vec<SessionKey>,
    pub files: usize,
    /// One failure does not stop the rest.
    pub failures: Vec<Error>,
}

impl Swept {
    fn count(&mut self, files: Result<usize, impl Into<Error>>) {
        match files {
            Ok(files) => self.files += files,
            Err(error) => self.failures.push(error.into()),
        }
    }
}

impl Agents {
    pub async fn sweep(&self) -> Swept {
        let mut swept = Swept::default();
        for agent in self.all.iter() {
            let days = agent.services.config.retention;
            let expired = agent.expire_sessions(days, &mut swept.sessions).await;
            swept.count(expired);
            if let Ok(workspace) = agent.settings.workspace.canonicalize() {
                agent.expire_saved_files(&workspace, days.oversized_days, days.media_days, &mut swept).await;
            }
            let expired = agent.expire_sandboxes(days, &mut swept).await;
            swept.failures.extend(expired.err());
        }
        swept.count(self.broker().expire_records().await.map(|()| 0));
        swept
    }
}

impl Agent {
    /// Returns how many transcripts went that no session had.
    async fn expire_sessions(
        &self,
        days: RetentionSettings,
        erased: &mut Vec<SessionKey>,
    ) -> Result<usize, Error> {
        let idle = self.sessions.pick(|key, entry| {
            let limit = ago(if is_one_off(&key) { days.one_off_days } else { days.conversation_days });
            limit.filter(|&since| entry.is_idle_since(since)).map(|since| (key, since))
        });
        for (key, since) in idle.await? {
            if let Some(session) = self.sessions.lock_if_idle(&key, &self.settings.workspace, since).await? {
                self.destroy_containers(&key).await?;
                self.sessions.erase(&key, session).await?;
                erased.push(key);
            }
        }
        self.sessions.flush().await?;
        Ok(self.sessions.expire_transcripts(ago(days.deleted_days), ago(days.conversation_days)).await?)
    }

    /// Deletes what Moltbot itself has saved in a workspace, whose path has no links. The owner may keep files of their
    /// own in the same folders, as a vault of notes does in `attachments/`.
    async fn expire_saved_files(
        &self,
        workspace: &Path,
        oversized_days: u32,
        media_days: u32,
        swept: &mut Swept,
    ) {
        let folders = [
            (OVERSIZED_FOLDER, oversized_days, is_oversized_text as fn(&Path) -> bool),
            (attachment::FOLDER, media_days, is_attachment),
            (NODE_MEDIA_FOLDER, media_days, is_capture),
        ];
        for (folder, days, is_ours) in folders {
            let Some(before) = ago(days) else { continue };
            let root = workspace.join(folder);
            let expire = self.services.broker.expire_files(root.clone(), move |path, stat| {
                is_before(stat.modified, before) && path.strip_prefix(&root).is_ok_and(is_ours)
            });
            swept.count(expire.await);
        }
    }

    async fn expire_sandboxes(&self, days: RetentionSettings, swept: &mut Swept) -> Result<(), Error> {
        let paths = &self.services.config.paths;
        let Ok(parent) = paths.sandboxes_dir().join(&self.settings.id).canonicalize() else { return Ok(()) };
        let sandboxes = sandboxes_in(&parent);
        let names: HashSet<_> = sandboxes.iter().filter_map(|sandbox| sandbox.file_name()).collect();
        let with_sandbox = self.sessions.pick(|key, entry| {
            let name = self.sandbox(Some(&key)).file_name()?.to_owned();
            names.contains(&*name).then_some((name, (key, entry)))
        });
        let sessions: HashMap<_, _> = with_sandbox.await?.into_iter().collect();
        for sandbox in sandboxes {
            self.expire_saved_files(&sandbox, days.oversized_days, days.guest_days, swept).await;
            let Some(since) = ago(days.guest_days) else { continue };
            // The lock keeps a guest who returns at this moment from starting work in it.
            let _held = match sandbox.file_name().and_then(|name| sessions.get(name)) {
                Some((key, entry)) if entry.is_idle_since(since) => {
                    let Some(session) = self.sessions.lock_if_idle(key, &sandbox, since).await? else {
                        continue;
                    };
                    Some(session)
                }
                None if sandbox
                    .metadata()
                    .and_then(|it| it.modified())
                    .is_ok_and(|at| is_before(at, since)) =>
                {
                    None
                }
                _ => continue,
            };
            swept.count(MemoryIndex::delete(&memory::index_file(paths, &sandbox)).map(|()| 0));
            swept.count(self.services.broker.expire_files(sandbox, |_, _| true).await);
        }
        Ok(())
    }
}

/// `None` for 0, which means for ever.
fn ago(days: u32) -> Option<Timestamp> {
    Timestamp::now().checked_sub(SignedDuration::from_hours(24 * i64::from(days))).ok().filter(|_| days > 0)
}

fn is_before(time: SystemTime, limit: Timestamp) -> bool {
    Timestamp::try_from(time).is_ok_and(|time| time < limit)
}

fn is_one_off(key: &SessionKey) -> bool {
    key.rest().split_once(':').is_some_and(|(kind, name)| {
        ERRANDS.contains(&kind) || (REQUESTS.contains(&kind) && is_hex(&name.replace('-', "0"), UUID_CHARS))
    })
}

/// `<hash>.txt`
fn is_oversized_text(path: &Path) -> bool {
    let hash = path.to_str().and_then(|name| name.strip_suffix(".txt"));
    hash.is_some_and(|hash| is_hex(hash, CONTENT_HASH_CHARS))
}

/// `<hash>/<name>`
fn is_attachment(path: &Path) -> bool {
    path.parent().and_then(Path::to_str).is_some_and(|hash| is_hex(hash, CONTENT_HASH_CHARS))
}

/// `<Unix microseconds>.<format>`
fn is_capture(path: &Path) -> bool {
    let time = path.to_str().and_then(|name| name.split_once('.')).map(|(time, _)| time);
    time.is_some_and(|time| time.len() == MICROSECONDS_CHARS && time.chars().all(|c| c.is_ascii_digit()))
}

fn sandboxes_in(parent: &Path) -> Vec<PathBuf> {
    let is_a_sessions = |path: &PathBuf| {
        let hash = path.to_str().and_then(|path| path.rsplit('-').next());
        hash.is_some_and(|hash| is_hex(hash, SANDBOX_HASH_CHARS))
    };
    parent
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(is_a_sessions)
        .collect()
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.chars().all(|c| c.is_ascii_hexdigit())
}
