//! Many reads in one request, for walking and searching a tree.
//!
//! Every path passes the gate. What a batch saves is the rest: a folder is resolved, opened and compared with
//! the rules once for all its files. A batch never asks the owner, since one search could raise a question for
//! each guarded file; what no grant covers is refused.
//!
//! The overlay is locked for the checks alone, so that several batches can read the disk at once.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use aho_corasick::AhoCorasick;
use moltbot_policy::name_in;
use rustix::io::Errno;

use crate::broker::blocking;
use crate::disk::{self, Stat};
use crate::files::{self, Files, Link};
use crate::gate::{FolderReads, Gate, Halt};
use crate::overlay::{Listing, Resolved};
use crate::{DirEntry, Error, Run};

/// A batch ends once it holds this many, and the caller asks again for the rest.
const FULL_ENTRIES: usize = 50_000;
const FULL_BYTES: usize = 8 << 20;

/// The starts of some files.
#[derive(Debug, Default)]
pub struct Heads {
    /// For each of the first files, how many of `bytes` are its own.
    pub lengths: Vec<Result<usize, Error>>,
    pub bytes: Vec<u8>,
}

/// The resolved path of a file, and where its content lies.
type Source = (PathBuf, PathBuf);

/// The folder of the latest file.
struct Folder<'a> {
    given: &'a Path,
    resolved: Resolved,
    reads: FolderReads<'a>,
}

impl Run {
    /// Lists the first of the folders, and as many more as make a batch.
    pub async fn read_dirs(&self, paths: Vec<String>) -> Result<Vec<Result<Vec<DirEntry>, Error>>, Error> {
        self.gate().load_grants().await?;
        let run = self.clone();
        blocking(move || {
            let listings = Files { overlay: &mut *run.overlay()?, gate: run.gate() }.listings(&paths);
            let (mut lists, mut entries) = (Vec::new(), 0);
            for listing in listings {
                let list = listing.and_then(|listing| Ok(files::entries(listing)?));
                entries += list.as_ref().map_or(0, Vec::len);
                lists.push(list);
                if entries >= FULL_ENTRIES {
                    break;
                }
            }
            Ok(lists)
        })
        .await
    }

    /// Reads at most `length` bytes of the first of the files, and of as many more as make a batch. A link at the end
    /// of a path is not followed.
    /// A shorter file that holds none of the `needles` is given as empty, which spares a search most of its copying.
    pub async fn read_heads(
        &self,
        paths: Vec<String>,
        length: usize,
        needles: Option<Vec<Vec<u8>>>,
    ) -> Result<Heads, Error> {
        self.gate().load_grants().await?;
        let run = self.clone();
        blocking(move || {
            let sources = Files { overlay: &mut *run.overlay()?, gate: run.gate() }.sources(&paths)?;
            let (mut heads, mut seen, mut folder) = (Heads::default(), Vec::new(), None);
            let needles = needles.and_then(|needles| AhoCorasick::new(needles).ok());
            let is_wanted = |head: &[u8]| {
                head.len() == length
                    || is_utf_16(head)
                    || needles.as_ref().is_none_or(|any| any.is_match(head))
            };
            let mut head = Vec::with_capacity(length);
            let mut given = HashMap::new();
            for source in sources {
                heads.lengths.push(source.and_then(|(path, source)| {
                    let (file, stat) = open_beside(&mut folder, &source)?;
                    head.clear();
                    file.take(stat.size.min(length as u64)).read_to_end(&mut head)?;
                    if is_wanted(&head) {
                        given.insert(path, source.clone());
                        heads.bytes.extend_from_slice(&head);
                    } else {
                        head.clear();
                    }
                    seen.push((source, stat));
                    Ok(head.len())
                }));
                if heads.bytes.len() >= FULL_BYTES {
                    break;
                }
            }
            run.gate().take_marks_of(given)?;
            let mut overlay = run.overlay()?;
            for (source, stat) in seen {
                overlay.seen.note(source, Some(stat));
            }
            Ok(heads)
        })
        .await
    }
}

impl<'a> Files<'a> {
    fn listings(&mut self, paths: &[String]) -> Vec<Result<Listing, Error>> {
        paths.iter().map(|path| unasked(self.gate, self.listing(path.as_ref()))).collect()
    }

    fn sources(&mut self, paths: &'a [String]) -> Result<Vec<Result<Source, Error>>, Error> {
        self.check_room()?;
        let (gate, mut folder) = (self.gate, None);
        Ok(paths.iter().map(|path| unasked(gate, self.source_in(&mut folder, path.as_ref()))).collect())
    }

    /// Fails unless the file may be read.
    fn source_in(&mut self, latest: &mut Option<Folder<'a>>, path: &'a Path) -> Result<Source, Halt> {
        let name = latest.as_ref().and_then(|folder| name_in(folder.given, path));
        let (folder, name) = match (latest, name) {
            (Some(folder), Some(name)) => (folder, name),
            (latest, _) => {
                let (given, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
                let resolved = self.resolve(given, Link::Follow)?;
                let reads = self.gate.reads_in(&resolved.path);
                (latest.insert(Folder { given, resolved, reads }), name)
            }
        };
        let path = folder.resolved.path.join(name);
        folder.reads.pass(&path)?;
        if let Some(errno) = folder.resolved.obstacle {
            return Err(errno.into());
        }
        let (source, _) = self.overlay.locate(&path).ok_or(Errno::NOENT)?;
        Ok((path, source))
    }
}

/// Opens a file, through the folder of the latest one if it is the same.
fn open_beside(latest: &mut Option<(PathBuf, OwnedFd)>, path: &Path) -> io::Result<(File, Stat)> {
    if let Some((folder, handle)) = latest
        && let Some(name) = name_in(folder, path)
    {
        return disk::open_in(handle, name);
    }
    let folder = path.parent().ok_or(Errno::ISDIR)?;
    let (handle, name) = disk::parent(path)?;
    disk::open_in(&latest.insert((folder.to_owned(), handle)).1, name)
}

/// Such text is searched once it has been converted, so its bytes say nothing.
fn is_utf_16(head: &[u8]) -> bool {
    matches!(head, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..])
}

pub(crate) fn unasked<T>(gate: &Gate, outcome: Result<T, Halt>) -> Result<T, Error> {
    outcome.map_err(|halt| match halt {
        Halt::Failed(error) => error,
        Halt::Undecided(open) => gate.decline(&open),
    })
}
