//! Brings an index into step with the notes on the disk.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use moltbot_broker::{FileKind, Run, Stat};
use moltbot_store::memory::{MemoryIndex, Note};

use super::{Memory, using};
use crate::Error;

const MAX_NOTE_BYTES: u64 = 8 << 20;
/// How many notes are read and stored at a time.
const BATCH: usize = 200;

/// An index that is up to date.
pub(super) struct Fresh {
    pub index: MemoryIndex,
    pub notes: usize,
    /// Of the files that it was compared with.
    pub digest: i64,
}

impl Memory {
    /// With no notes, there is no index.
    pub(super) async fn refresh(&self, warnings: &mut Vec<String>) -> Result<Option<Fresh>, Error> {
        let run = self.services.broker.begin_quiet(self.caller("index memory"));
        let (notes, file) = (notes(&run, warnings).await, self.index_file());
        if notes.is_empty() {
            MemoryIndex::delete(&file)?;
            return Ok(None);
        }
        let (total, digest) = (notes.len(), digest(&notes));
        let opened = tokio::task::spawn_blocking(move || MemoryIndex::open(&file));
        let (index, in_step) =
            using(opened.await.map_err(|_| Error::Panic)??, move |index| index.is_in_step(digest)).await?;
        if in_step {
            return Ok(Some(Fresh { index, notes: total, digest }));
        }

        let mut count = total;
        let (mut index, changed) = using(index, move |index| {
            let notes = stamps(&notes);
            let mut indexed = index.stamps()?;
            let changed: Vec<_> = notes
                .into_iter()
                .filter(|(path, stamp)| indexed.remove(path).as_ref() != Some(stamp))
                .collect();
            if !indexed.is_empty() {
                index.update(&[], &Vec::from_iter(indexed.into_keys()))?;
            }
            Ok(changed)
        })
        .await?;

        for batch in changed.chunks(BATCH) {
            let (mut read, mut unreadable) = (Vec::new(), Vec::new());
            for (path, stamp) in batch {
                match text_of(&run, path).await {
                    Ok(text) => read.push(Note { path: path.clone(), stamp: stamp.clone(), text }),
                    Err(why) => {
                        warnings.extend(why.map(|why| format!("{path} is left out: {why}")));
                        unreadable.push(path.clone());
                    }
                }
            }
            count -= unreadable.len();
            (index, ()) = using(index, move |index| index.update(&read, &unreadable)).await?;
        }
        // A note that was left out is tried again each time, as the rules may change while it does not.
        if count == total {
            (index, ()) = using(index, move |index| index.set_in_step(digest)).await?;
        }
        Ok(Some(Fresh { index, notes: count, digest }))
    }
}

/// Each note's path from the workspace, with its size and date.
async fn notes(run: &Run, warnings: &mut Vec<String>) -> Vec<(PathBuf, Stat)> {
    let below = run.survey("memory").await.unwrap_or_else(|error| {
        if !matches!(error.code(), "ENOENT" | "ENOTDIR") {
            warnings.push(format!("memory/ is left out: {error}"));
        }
        Vec::new()
    });
    let is_markdown =
        |path: &Path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
    let main = run.stat("MEMORY.md", true).await.ok().filter(|stat| stat.kind == FileKind::File);
    (below.into_iter().filter(|(path, _)| is_markdown(path)))
        .map(|(path, stat)| (Path::new("memory").join(path), stat))
        .chain(main.map(|stat| ("MEMORY.md".into(), stat)))
        .collect()
}

/// Spares a search the comparison of each note. If another build hashes differently, it only compares them once more.
fn digest(notes: &[(PathBuf, Stat)]) -> i64 {
    let mut hasher = DefaultHasher::new();
    notes.iter().for_each(|(path, stat)| (path.as_os_str(), stat.size, stat.modified).hash(&mut hasher));
    hasher.finish().cast_signed()
}

/// For each note, something that changes when it does. Daily notes come in order of date.
fn stamps(notes: &[(PathBuf, Stat)]) -> BTreeMap<String, String> {
    let stamp = |stat: &Stat| {
        format!("{} {}", stat.size, stat.modified.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos())
    };
    notes.iter().map(|(path, stat)| (path.display().to_string(), stamp(stat))).collect()
}

/// An error says why the note cannot be used, unless that is simply the owner's rule.
async fn text_of(run: &Run, path: &str) -> Result<String, Option<String>> {
    let bytes = run.read(path, 0, Some(MAX_NOTE_BYTES + 1)).await;
    let bytes = bytes.map_err(|error| (error.code() != "EACCES").then(|| error.to_string()))?;
    if bytes.len() as u64 > MAX_NOTE_BYTES {
        return Err(Some(format!("it is over {} MB", MAX_NOTE_BYTES >> 20)));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(run.masker().mask(&text).into_owned()),
        (_, _, true) => Err(Some("it is not UTF-8 text".to_owned())),
    }
}
