//! Many reads in one request, for walking and searching a tree.
//!
//! Every path passes the gate. What a batch saves is the rest: a folder is resolved, opened and compared with
//! the rules once for all its files. A batch never asks the owner, since one search could raise a question for
//! each guarded file; what no grant covers is refused.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::io::Errno;

use crate::disk::{self, Stat};
use crate::files::{Files, Link};
use crate::gate::{FolderReads, Gate, Halt};
use crate::overlay::Resolved;
use crate::{DirEntry, Error, Run};

/// A batch ends once it holds this much, and the caller asks again for the rest.
const FULL_BYTES: usize = 1 << 20;
const FULL_ENTRIES: usize = 50_000;

/// The starts of some files.
#[derive(Debug, Default)]
pub struct Heads {
    /// For each file, how many of `bytes` are its own.
    pub lengths: Vec<Result<usize, Error>>,
    pub bytes: Vec<u8>,
}

/// The folder of the latest file.
struct Folder<'a> {
    given: &'a OsStr,
    resolved: Resolved,
    reads: FolderReads<'a>,
    /// Where its files really are, opened once one of them has passed the gate.
    handle: Option<OwnedFd>,
}

impl Run {
    /// Lists the first of the folders, and as many more as make a batch.
    pub async fn read_dirs(&self, paths: Vec<String>) -> Result<Vec<Result<Vec<DirEntry>, Error>>, Error> {
        self.gate().load_grants().await?;
        self.perform(move |overlay, gate| {
            let (mut files, mut lists, mut entries) = (Files { overlay, gate }, Vec::new(), 0);
            for path in &paths {
                let list = unasked(gate, files.read_dir(path.as_ref()));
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

    /// Reads at most `length` bytes of the first of the files, and of as many more as make a batch.
    /// A link at the end of a path is not followed.
    pub async fn read_heads(&self, paths: Vec<String>, length: usize) -> Result<Heads, Error> {
        self.gate().load_grants().await?;
        self.perform(move |overlay, gate| {
            let (mut files, mut heads, mut folder) = (Files { overlay, gate }, Heads::default(), None);
            files.check_room()?;
            heads.bytes.reserve(FULL_BYTES.min(paths.len() * length) + length);
            for path in &paths {
                let start = heads.bytes.len();
                let read = files.open_in(&mut folder, path.as_ref()).and_then(|(file, stat)| {
                    Ok(file.take(stat.size.min(length as u64)).read_to_end(&mut heads.bytes)?)
                });
                heads.bytes.truncate(start + read.as_ref().map_or(0, |length| *length));
                heads.lengths.push(unasked(gate, read));
                if heads.bytes.len() >= FULL_BYTES {
                    break;
                }
            }
            Ok(heads)
        })
        .await
    }
}

impl<'a> Files<'a> {
    fn open_in(&mut self, latest: &mut Option<Folder<'a>>, path: &'a Path) -> Result<(File, Stat), Halt> {
        let (given, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        let folder = match latest {
            Some(folder) if folder.given == given.as_os_str() => folder,
            _ => {
                let resolved = self.resolve(given, Link::Follow)?;
                let reads = self.gate.reads_in(&resolved.path);
                latest.insert(Folder { given: given.as_os_str(), resolved, reads, handle: None })
            }
        };
        let path = folder.resolved.path.join(name);
        folder.reads.pass(&path)?;
        if let Some(errno) = folder.resolved.obstacle {
            return Err(errno.into());
        }
        let (source, entry) = self.overlay.locate(&path).ok_or(Errno::NOENT)?;
        let (file, stat) = match (entry, &mut folder.handle) {
            (Some(_), _) => disk::open(&source)?,
            (None, Some(handle)) => disk::open_in(handle, name)?,
            (None, unopened) => disk::open_in(unopened.insert(disk::parent(&source)?.0), name)?,
        };
        self.overlay.seen.entry(source).or_insert(Some(stat));
        Ok((file, stat))
    }
}

fn unasked<T>(gate: &Gate, outcome: Result<T, Halt>) -> Result<T, Error> {
    outcome.map_err(|halt| match halt {
        Halt::Failed(error) => error,
        Halt::Undecided(open) => gate.decline(&open),
    })
}
