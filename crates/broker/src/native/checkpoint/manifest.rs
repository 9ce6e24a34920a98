//! The files as they were before a child started, and as others have left them since.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::ops::Bound;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use moltbot_store::audit::Actor;
use serde::{Deserialize, Serialize};

use super::scope::{Scope, StoredPath};
use crate::disk::{self, FileKind, Stat};
use crate::journal::{Journal, Placed};
use crate::vault;

/// Two writes this close together can leave a file with the same times.
const COARSEST_CLOCK: Duration = Duration::from_secs(2);

pub(super) struct Manifest {
    folder: PathBuf,
    pub scope: Scope,
    pub actor: Actor,
    pub entries: BTreeMap<PathBuf, Noted>,
    copies: u64,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Noted {
    pub stat: Stat,
    /// The inode's change time, which no program can set. `None` if it was too recent to rely on.
    changed: Option<SystemTime>,
    /// The name of its copy.
    copy: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct Stored<S> {
    scope: S,
    agent: String,
    session: Option<String>,
    label: String,
    origins: Vec<String>,
    copies: u64,
    entries: Vec<(StoredPath, Noted)>,
}

impl Manifest {
    pub fn take(folder: PathBuf, scope: Scope, actor: Actor) -> io::Result<Self> {
        let mut found = Vec::new();
        scope.walk(|path, stat| {
            found.push((path.to_owned(), *stat));
            Ok(true)
        })?;
        let mut manifest = Self { folder, scope, actor, entries: BTreeMap::new(), copies: 0 };
        found.into_iter().try_for_each(|(path, stat)| manifest.note(path, stat))?;
        Ok(manifest)
    }

    pub fn load(folder: PathBuf) -> io::Result<Self> {
        let Stored { scope, agent, session, label, origins, copies, entries } =
            serde_json::from_slice(&fs::read(folder.join(vault::CHECKPOINT))?)?;
        let entries = entries.into_iter().map(|(StoredPath(path), noted)| (path, noted)).collect();
        Ok(Self { folder, scope, actor: Actor { agent, session, label, origins }, entries, copies })
    }

    pub fn save(&self) -> io::Result<()> {
        let Actor { agent, session, label, origins } = self.actor.clone();
        let entries = self.entries.iter().map(|(path, noted)| (StoredPath(path.clone()), *noted)).collect();
        let stored =
            Stored { scope: &self.scope, agent, session, label, origins, copies: self.copies, entries };
        let draft = self.folder.join("draft");
        let mut file = BufWriter::new(File::create(&draft)?);
        serde_json::to_writer(&mut file, &stored)?;
        file.flush()?;
        fs::rename(draft, self.folder.join(vault::CHECKPOINT))
    }

    /// Ends the checkpoint, so that nothing updates or recovers it.
    pub fn close(&self) -> io::Result<()> {
        fs::remove_file(self.folder.join(vault::CHECKPOINT))
    }

    /// Takes in what another commit did, and says whether that concerned it.
    ///
    /// What the child had already changed stays as first noted, since no other copy of the original exists.
    pub fn absorb(&mut self, journal: &Journal) -> io::Result<bool> {
        let mut concerned = false;
        let moved: HashMap<&PathBuf, &PathBuf> = (journal.places.iter())
            .filter(|place| place.what == Placed::Moved)
            .map(|place| (&place.slot, &place.path))
            .collect();
        for take in &journal.takes {
            let now_at = moved.get(&take.slot).copied().unwrap_or(&take.slot);
            let mut taken = Vec::new();
            for (path, noted) in self.at_and_below(&take.path) {
                let rest = path.strip_prefix(&take.path).unwrap_or(path);
                let there: PathBuf = now_at.iter().chain(rest).collect();
                if disk::stat(&there)?.is_some_and(|stat| looks_alike(&stat, &noted.stat)) {
                    taken.push(path.clone());
                }
            }
            concerned |= !taken.is_empty();
            for path in taken {
                self.entries.remove(&path);
            }
        }
        for place in &journal.places {
            disk::walk(&place.path, |path, stat| {
                if self.scope.includes(path, stat) && !self.entries.contains_key(path) {
                    self.note(path.to_owned(), *stat)?;
                    concerned = true;
                }
                io::Result::Ok(true)
            })?;
        }
        for touch in &journal.touches {
            if let Some(Noted { stat, .. }) = self.entries.get_mut(&touch.path) {
                stat.mode = touch.mode.unwrap_or(stat.mode);
                stat.modified = touch.modified.unwrap_or(stat.modified);
                concerned = true;
            }
        }
        Ok(concerned)
    }

    pub fn at_and_below<'a>(&'a self, root: &'a Path) -> impl Iterator<Item = (&'a PathBuf, &'a Noted)> {
        let from_root = self.entries.range::<Path, _>((Bound::Included(root), Bound::Unbounded));
        from_root.take_while(move |(path, _)| path.starts_with(root))
    }

    pub fn copy_of(&self, noted: &Noted) -> Option<PathBuf> {
        noted.copy.map(|number| self.folder.join(number.to_string()))
    }

    /// Whether what is at `path` is as noted, the mode of a folder apart.
    pub fn is_unchanged(&self, path: &Path, noted: &Noted, now: &Stat) -> bool {
        if !looks_alike(now, &noted.stat) {
            return false;
        }
        if now.kind == FileKind::Dir || noted.changed.is_some() && noted.changed == change_time(path) {
            return true;
        }
        match self.copy_of(noted) {
            Some(copy) if now.kind == FileKind::Link => {
                disk::read_link(path).ok() == disk::read_link(&copy).ok()
            }
            Some(copy) => same_content(path, &copy).unwrap_or(false),
            None => now.inode == noted.stat.inode,
        }
    }

    fn note(&mut self, path: PathBuf, stat: Stat) -> io::Result<()> {
        let changed = change_time(&path).filter(|time| time.elapsed().is_ok_and(|age| age > COARSEST_CLOCK));
        let mut noted = Noted { stat, changed, copy: None };
        if stat.kind == FileKind::Link || stat.kind == FileKind::File && self.scope.undoable {
            self.copies += 1;
            noted.copy = Some(self.copies);
            // The kernel shares the blocks where the file system has reflinks.
            match vault::copy_to_slot(&path, &self.folder.join(self.copies.to_string())) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
                outcome => outcome?,
            }
        }
        self.entries.insert(path, noted);
        Ok(())
    }
}

fn looks_alike(a: &Stat, b: &Stat) -> bool {
    a.kind == b.kind
        && (a.kind == FileKind::Dir || (a.size, a.mode, a.modified) == (b.size, b.mode, b.modified))
}

fn change_time(path: &Path) -> Option<SystemTime> {
    let found = fs::symlink_metadata(path).ok()?;
    Some(SystemTime::UNIX_EPOCH + Duration::new(found.ctime().try_into().ok()?, found.ctime_nsec() as u32))
}

fn same_content(a: &Path, b: &Path) -> io::Result<bool> {
    let (mut a, mut b) = (BufReader::new(disk::open(a)?.0), BufReader::new(disk::open(b)?.0));
    loop {
        let (left, right) = (a.fill_buf()?, b.fill_buf()?);
        let length = left.len().min(right.len());
        if length == 0 || left[..length] != right[..length] {
            return Ok(left.is_empty() && right.is_empty());
        }
        a.consume(length);
        b.consume(length);
    }
}
