//! The steps of one commit, stored before the first is taken so that a crash can be rolled back, and kept
//! afterwards so that the commit can be undone.
//!
//! A commit is renames only. It takes out what goes or moves, deepest first, then places what comes, outermost first.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::disk::{self, FileKind, Stat};

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Journal {
    pub takes: Vec<Take>,
    pub places: Vec<Place>,
    pub touches: Vec<Touch>,
}

/// Moves one of the owner's files into a locker.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Take {
    #[serde(with = "any_path")]
    pub path: PathBuf,
    #[serde(with = "any_path")]
    pub slot: PathBuf,
    /// A file that a new one replaces is linked into the locker instead, so readers never find it missing.
    pub overwritten: bool,
}

/// Moves something from a locker into place.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Place {
    #[serde(with = "any_path")]
    pub slot: PathBuf,
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub stat: Stat,
    pub what: Placed,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Placed {
    /// An empty folder, whose entries are placed one by one.
    Folder,
    /// What the take with the same slot took out.
    Moved,
    /// New content, with its [`fingerprint`] once it has landed.
    Content { fingerprint: String },
}

/// Changes the mode or the time of something that is in place.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Touch {
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub before: Stat,
    pub mode: Option<u32>,
    pub modified: Option<SystemTime>,
}

impl Journal {
    /// Takes every step, and notes the fingerprints. An error names the path of the step that failed.
    pub fn apply(&mut self) -> Result<(), (PathBuf, io::Error)> {
        let mut linked = BTreeSet::new();
        for Take { path, slot, overwritten } in &self.takes {
            // Some file systems have no hard links.
            if *overwritten && disk::hard_link(path, slot).is_ok() {
                linked.insert(path);
            } else {
                disk::rename(path, slot, false).map_err(at(path))?;
            }
        }
        for Place { slot, path, .. } in &self.places {
            disk::rename(slot, path, linked.contains(path)).map_err(at(path))?;
        }
        for Touch { path, mode, modified, .. } in &self.touches {
            set_attributes(path, *mode, *modified).map_err(at(path))?;
        }
        for Place { path, what, .. } in &mut self.places {
            if let Placed::Content { fingerprint: noted } = what {
                *noted = fingerprint(path).map_err(at(path))?;
            }
        }
        self.sync().map_err(at(Path::new("/")))
    }

    /// Reverses whichever steps were taken. It can itself be interrupted and made again.
    ///
    /// Whatever someone has changed since the crash stays. If that leaves no room for a file that was taken out,
    /// the file stays in its slot and the answer is `false`.
    pub fn roll_back(&self) -> io::Result<bool> {
        for Touch { path, before, mode, modified } in self.touches.iter().rev() {
            if disk::stat(path)?.is_some_and(|now| now.inode == before.inode)
                && disk::stat(path)?
                    .is_some_and(|now| Some(now.mode) == *mode || Some(now.modified) == *modified)
            {
                set_attributes(path, mode.map(|_| before.mode), modified.map(|_| before.modified))?;
            }
        }
        for Place { slot, path, stat, what } in self.places.iter().rev() {
            if disk::stat(slot)?.is_none()
                && disk::stat(path)?.is_some_and(|now| now.unchanged(stat))
                && (*what != Placed::Folder || disk::list(path)?.is_empty())
            {
                disk::rename(path, slot, false)?;
            }
        }
        let mut whole = true;
        for Take { path, slot, .. } in self.takes.iter().rev() {
            match (disk::stat(slot)?, disk::stat(path)?) {
                (None, _) => {}
                (Some(kept), Some(present)) if kept.inode == present.inode => disk::unlink(slot)?,
                (Some(_), Some(_)) => whole = false,
                (Some(_), None) => whole &= disk::rename(slot, path, false).is_ok(),
            }
        }
        self.sync()?;
        Ok(whole)
    }

    fn sync(&self) -> io::Result<()> {
        let renamed = (self.takes.iter().flat_map(|take| [&take.path, &take.slot]))
            .chain(self.places.iter().flat_map(|place| [&place.path, &place.slot]));
        let touched = self.touches.iter().map(|touch| touch.path.as_path());
        disk::sync(
            renamed.filter_map(|path| path.parent()).chain(touched).collect::<BTreeSet<_>>().into_iter(),
        )
    }
}

/// A digest of the names, sizes, modes and times in a tree, by which undo notices a later edit.
///
/// It leaves out inodes, which a backup does not keep.
pub(crate) fn fingerprint(root: &Path) -> io::Result<String> {
    let mut digest = Sha256::new();
    disk::walk(root, |path, stat| {
        digest.update(path.strip_prefix(root).unwrap_or(path).as_os_str().as_encoded_bytes());
        digest.update([0, stat.kind as u8]);
        digest.update(stat.mode.to_le_bytes());
        if stat.kind != FileKind::Dir {
            let modified = stat.modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
            digest.update(stat.size.to_le_bytes());
            digest.update(modified.as_nanos().to_le_bytes());
        }
        io::Result::Ok(true)
    })?;
    Ok(hex::encode(&digest.finalize()[..16]))
}

pub(crate) fn set_attributes(path: &Path, mode: Option<u32>, modified: Option<SystemTime>) -> io::Result<()> {
    modified.map_or(Ok(()), |time| disk::set_modified(path, time))?;
    mode.map_or(Ok(()), |mode| disk::set_mode(path, mode))
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> (PathBuf, io::Error) {
    move |error| (path.to_owned(), error)
}

/// A path as a JSON string or, if it is not UTF-8, as a list of bytes.
pub mod any_path {
    use std::ffi::OsString;
    use std::os::unix::ffi::{OsStrExt, OsStringExt};
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        match path.to_str() {
            Some(text) => serializer.serialize_str(text),
            None => serializer.collect_seq(path.as_os_str().as_bytes()),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Stored {
            Text(PathBuf),
            Bytes(Vec<u8>),
        }
        Ok(match Stored::deserialize(deserializer)? {
            Stored::Text(path) => path,
            Stored::Bytes(bytes) => OsString::from_vec(bytes).into(),
        })
    }
}
