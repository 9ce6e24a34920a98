//! Many reads in one request, for walking and searching a tree.
//!
//! Every path passes the gate and has its line in the audit log, as if it were read alone. What a batch saves
//! is the rest: a folder is resolved and opened once for all its files. A batch never asks the owner, since
//! one search could raise a question for each guarded file; what no grant covers is refused.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::path::Path;

use moltbot_policy::{Access, FileRequest, Shape};
use rustix::fs::{self, Mode, OFlags};
use rustix::io::Errno;

use crate::disk::{self, FileKind, Stat};
use crate::files::{Files, Link};
use crate::gate::{Gate, Halt};
use crate::overlay::Resolved;
use crate::{DirEntry, Error, Run};

/// A batch ends once it holds this much, and the caller asks again for the rest.
const FULL_BYTES: usize = 1 << 20;
const FULL_ENTRIES: usize = 50_000;
const READ_ONLY: OFlags = OFlags::RDONLY.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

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
            for path in &paths {
                let start = heads.bytes.len();
                let read = files.open_in(&mut folder, path.as_ref()).and_then(|(file, stat)| {
                    let wanted = stat.size.min(length as u64);
                    heads.bytes.reserve(wanted as usize);
                    Ok(file.take(wanted).read_to_end(&mut heads.bytes)?)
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

impl Files<'_> {
    fn open_in<'a>(&mut self, latest: &mut Option<Folder<'a>>, path: &'a Path) -> Result<(File, Stat), Halt> {
        let (given, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        let folder = match latest {
            Some(folder) if folder.given == given.as_os_str() => folder,
            _ => {
                let resolved = self.resolve(given, Link::Follow)?;
                latest.insert(Folder { given: given.as_os_str(), resolved, handle: None })
            }
        };
        let path = folder.resolved.path.join(name);
        self.gate.pass_file(FileRequest { access: Access::Read, path: &path, shape: Shape::File })?;
        if let Some(errno) = folder.resolved.obstacle {
            return Err(errno.into());
        }
        let (source, entry) = self.overlay.locate(&path).ok_or(Errno::NOENT)?;
        let (file, stat) = match entry {
            Some(_) => disk::open(&source)?,
            None => folder.open(&source, name)?,
        };
        self.overlay.seen.entry(source).or_insert(Some(stat));
        Ok((file, stat))
    }
}

impl Folder<'_> {
    /// As [`disk::open`], for one of the folder's files that the run has not touched.
    fn open(&mut self, source: &Path, name: &OsStr) -> Result<(File, Stat), Errno> {
        let handle = match &mut self.handle {
            Some(handle) => handle,
            none => none.insert(open_folder_of(source)?),
        };
        let file = fs::openat(handle, name, READ_ONLY | OFlags::NONBLOCK | OFlags::NOCTTY, Mode::empty())?;
        let stat = Stat::from(fs::fstat(&file)?);
        if stat.kind == FileKind::File { Ok((file.into(), stat)) } else { Err(Errno::NXIO) }
    }
}

/// One name at a time, so that a link swapped in since the path was resolved is an error.
fn open_folder_of(file: &Path) -> Result<OwnedFd, Errno> {
    let flags = READ_ONLY | OFlags::DIRECTORY;
    #[cfg(target_os = "linux")]
    let flags = flags | OFlags::PATH;
    let mut names = file.parent().into_iter().flatten().skip(1);
    names.try_fold(fs::open("/", flags, Mode::empty())?, |folder, name| {
        fs::openat(folder, name, flags, Mode::empty())
    })
}

fn unasked<T>(gate: &Gate, outcome: Result<T, Halt>) -> Result<T, Error> {
    outcome.map_err(|halt| match halt {
        Halt::Failed(error) => error,
        Halt::Undecided(open) => gate.decline(&open),
    })
}
