//! Searching `MEMORY.md` and the Markdown under `memory/`.
//!
//! Each search first compares the index with the files, so no watcher has to run and none can miss an edit. An index
//! belongs to a workspace, so a guest, who has a workspace of its own, has no way to the owner's.

mod refresh;
mod vectors;

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use moltbot_broker::{Caller, Run};
use moltbot_config::Paths;
use moltbot_policy::{Policy, Principal};
use moltbot_store::SessionKey;
use moltbot_store::memory::{MemoryIndex, Passage, PassageId};
use sha2::{Digest, Sha256};

use self::refresh::Fresh;
use crate::agent::Services;
use crate::{Agents, Error};

/// How many passages each way of searching puts forward.
const CANDIDATES: u32 = 100;
/// The usual constant of reciprocal rank fusion, which joins rankings whose scores cannot be compared.
const RANK_DAMPING: f64 = 60.0;

/// One workspace's notes.
pub(crate) struct Memory {
    pub services: Services,
    pub policy: Arc<Policy>,
    pub agent: String,
    pub session: Option<SessionKey>,
}

#[derive(Debug, Default)]
pub struct Findings {
    /// The best first, each with its score: 1 for a passage that every way of searching ranked first.
    pub passages: Vec<(Passage, f64)>,
    /// What was left out of the search, and why.
    pub warnings: Vec<String>,
}

/// What an index holds once it is up to date.
#[derive(Debug)]
pub struct Indexed {
    pub notes: usize,
    pub warnings: Vec<String>,
}

impl Memory {
    /// Each result is checked, and logged, as a read by `reader`.
    pub async fn search(&self, query: &str, limit: usize, reader: &Run) -> Result<Findings, Error> {
        let mut warnings = Vec::new();
        // The index is nearly always current, so it is searched while the files are still being compared with it.
        let (file, words) = (self.index_file(), query.to_owned());
        let early = tokio::task::spawn_blocking(move || MemoryIndex::peek(&file, &words, CANDIDATES));
        let Some(Fresh { index, digest, .. }) = self.refresh(&mut warnings).await? else {
            return Ok(Findings { passages: Vec::new(), warnings });
        };
        let (index, meaning) = self.meaning_of(query, index, &mut warnings).await?;
        let early = early.await.ok().and_then(Result::ok).filter(|(searched, _)| *searched == digest);
        let query = query.to_owned();
        let (_, ranked) = using(index, move |index| {
            let by_words =
                early.map_or_else(|| index.by_words(&query, CANDIDATES), |(_, found)| Ok(found))?;
            let mut rankings = vec![by_words];
            if let Some((model, vector)) = meaning {
                rankings.push(index.by_meaning(&model, &vector, CANDIDATES)?);
            }
            let best = fuse(&rankings).into_iter().take(limit);
            best.filter_map(|(id, score)| {
                index.passage(id).map(|found| found.map(|passage| (passage, score))).transpose()
            })
            .collect()
        })
        .await?;

        let mut passages: Vec<(Passage, f64)> = Vec::new();
        for (passage, score) in Vec::into_iter(ranked) {
            // The rules may have changed since it was indexed.
            let lines = passage.first_line as usize..=passage.last_line as usize;
            if reader.quote(&passage.path, lines).await.is_ok() {
                passages.push((passage, score));
            }
        }
        Ok(Findings { passages, warnings })
    }

    fn caller(&self, label: &str) -> Caller {
        let session = self.session.as_ref().map(SessionKey::to_string);
        Caller { agent: self.agent.clone(), session, label: label.to_owned(), policy: self.policy.clone() }
    }

    fn index_file(&self) -> PathBuf {
        index_file(&self.services.config.paths, &self.policy.places().workspace)
    }
}

pub(crate) fn index_file(paths: &Paths, workspace: &Path) -> PathBuf {
    let digest = Sha256::digest(workspace.as_os_str().as_bytes());
    paths.cache_dir().join("memory").join(format!("{}.db", hex::encode(&digest[..16])))
}

impl Agents {
    /// Searches the notes of `agent`, or else of the default agent.
    pub async fn search_memory(
        &self,
        agent: Option<&str>,
        query: &str,
        limit: usize,
    ) -> Result<Findings, Error> {
        let memory = self.memory(agent).await?;
        memory.search(query, limit, &self.broker().begin_quiet(memory.caller("memory search"))).await
    }

    /// Brings the index up to date, with every vector. With `afresh`, throws the old one away first.
    pub async fn index_memory(&self, agent: Option<&str>, afresh: bool) -> Result<Indexed, Error> {
        let (memory, mut warnings) = (self.memory(agent).await?, Vec::new());
        if afresh {
            MemoryIndex::delete(&memory.index_file())?;
        }
        let Some(Fresh { index, notes, .. }) = memory.refresh(&mut warnings).await? else {
            return Ok(Indexed { notes: 0, warnings });
        };
        memory.add_all_vectors(index, &mut warnings).await?;
        Ok(Indexed { notes, warnings })
    }

    async fn memory(&self, agent: Option<&str>) -> Result<Memory, Error> {
        let agent = self.agent(agent)?;
        let policy = self.policy(Some(&agent.settings.id), Principal::Owner).await?;
        Ok(Memory {
            services: agent.services.clone(),
            policy,
            agent: agent.settings.id.clone(),
            session: None,
        })
    }
}

/// Lends the index to a blocking thread.
async fn using<T: Send + 'static>(
    mut index: MemoryIndex,
    work: impl FnOnce(&mut MemoryIndex) -> moltbot_store::Result<T> + Send + 'static,
) -> Result<(MemoryIndex, T), Error> {
    let done = tokio::task::spawn_blocking(move || work(&mut index).map(|value| (index, value)));
    Ok(done.await.map_err(|_| Error::Panic)??)
}

fn fuse(rankings: &[Vec<PassageId>]) -> Vec<(PassageId, f64)> {
    let mut scores: HashMap<PassageId, f64> = HashMap::new();
    for (rank, id) in rankings.iter().flat_map(|ranking| (0..).zip(ranking)) {
        *scores.entry(*id).or_default() +=
            RANK_DAMPING / (RANK_DAMPING + f64::from(rank)) / rankings.len() as f64;
    }
    let mut fused: Vec<_> = scores.into_iter().collect();
    fused.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
    fused
}
