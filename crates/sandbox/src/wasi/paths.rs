//! The calls that take a path.

use super::abi::{Errno, FileStat, Memory, Result, require, rights};
use super::descriptors::{Descriptor, Target};
use super::process::Process;
use super::streams::Span;
use super::view::{join, stays_below};
use crate::calls::{Call, FileKind, Position, Removal, Stat};
use crate::run::Stream;

/// The descriptor of a folder, and the address and length of a path that starts there.
type Place = (u32, u32, u32);

const MAX_PATH_BYTES: u32 = 4096;
const FOLLOW: u32 = 1;
const CREATE: u32 = 1;
const ONLY_FOLDER: u32 = 2;
const EXCLUSIVE: u32 = 4;
const TRUNCATE: u32 = 8;

impl Process {
    pub fn open(
        &mut self,
        memory: &mut Memory,
        place: Place,
        lookup: u32,
        how: u32,
        wanted: u64,
        flags: u32,
    ) -> Result<usize> {
        let right_to = |flag, right| if how & flag == 0 { 0 } else { right };
        let needed =
            rights::OPEN | right_to(CREATE, rights::CREATE_FILE) | right_to(TRUNCATE, rights::TRUNCATE_PATH);
        let path = self.path(memory, place, needed)?;
        let fd = self.descriptors.vacancy()?;
        let target = match device(&path) {
            Some(_) if how & ONLY_FOLDER != 0 => return Err(Errno::NotFolder),
            Some(device) => device,
            None => self.open_path(&path, lookup & FOLLOW != 0, how, wanted & rights::WRITE != 0)?,
        };
        self.descriptors.set(fd, Descriptor::new(target, wanted, flags));
        Ok(fd)
    }

    fn open_path(&mut self, path: &str, follow: bool, how: u32, writes: bool) -> Result<Target> {
        let has = |flags| how & flags == flags;
        require(!has(CREATE | ONLY_FOLDER), Errno::Invalid)?;
        let create = |position| Call::WriteFile { path: path.to_owned(), position, mode: None };
        // Where it is sure to write, that is asked for first, so that the owner is not also asked about reading.
        if has(CREATE | EXCLUSIVE) {
            self.files.ask::<()>(&create(Position::CreateNew))?;
        } else if has(CREATE | TRUNCATE) && follow {
            self.files.ask::<()>(&create(Position::Replace))?;
        }
        let (real, stat) = match self.files.find(path, follow) {
            Err(Errno::NoEntry) if has(CREATE) => {
                self.files.ask::<()>(&create(Position::Append))?;
                self.files.find(path, follow)?
            }
            found => found?,
        };
        match stat.kind {
            FileKind::Link => Err(Errno::Loop),
            FileKind::Dir if writes || has(CREATE) || has(TRUNCATE) => Err(Errno::IsFolder),
            FileKind::Dir => Ok(Target::Folder(self.files.open(real, stat))),
            _ if has(ONLY_FOLDER) => Err(Errno::NotFolder),
            FileKind::Other => Err(Errno::NoDevice),
            FileKind::File => {
                let node = self.files.open(real, stat);
                if has(TRUNCATE) && stat.size > 0 {
                    self.files.set_size(&mut node.borrow_mut(), 0)?;
                }
                Ok(Target::File(node))
            }
        }
    }

    pub fn stat_path(&mut self, memory: &mut Memory, place: Place, lookup: u32) -> Result<FileStat> {
        let path = self.path(memory, place, rights::STAT_PATH)?;
        match device(&path) {
            Some(_) => Ok(FileStat::OF_DEVICE),
            None => Ok(self.files.find(&path, lookup & FOLLOW != 0)?.1),
        }
    }

    pub fn set_path_times(
        &mut self,
        memory: &mut Memory,
        place: Place,
        lookup: u32,
        accessed: u64,
        modified: u64,
        flags: u32,
    ) -> Result {
        let (accessed, modified) = self.chosen_times(accessed, modified, flags)?;
        let path = self.path(memory, place, rights::SET_PATH_TIMES)?;
        let (real, stat) = self.files.find(&path, lookup & FOLLOW != 0)?;
        // The host would set those of the link's target.
        require(stat.kind != FileKind::Link, Errno::Unsupported)?;
        let node = self.files.open(real, stat);
        self.files.set_times(&mut node.borrow_mut(), accessed, modified)
    }

    pub fn make_folder(&mut self, memory: &mut Memory, place: Place) -> Result {
        let path = self.path(memory, place, rights::CREATE_FOLDER)?;
        // `mkdir -p` tries each folder on its way, and most of those are not the module's to write.
        require(!self.view.leads_to_folder(&path), Errno::Exists)?;
        self.files.ask::<Option<String>>(&Call::MakeDir { path, recursive: false, mode: None }).map(drop)
    }

    pub fn remove(&mut self, memory: &mut Memory, place: Place, what: Removal) -> Result {
        let needed = if what == Removal::File { rights::UNLINK } else { rights::REMOVE_FOLDER };
        let path = self.path(memory, place, needed)?;
        self.files.remove(path, what)
    }

    pub fn rename(&mut self, memory: &mut Memory, from: Place, to: Place) -> Result {
        let (from, to) =
            (self.path(memory, from, rights::RENAME_FROM)?, self.path(memory, to, rights::RENAME_TO)?);
        self.files.rename(from, to)
    }

    pub fn symlink(&mut self, memory: &mut Memory, target: Span, place: Place) -> Result {
        let target = relative_path(memory, target)?.to_owned();
        let path = self.path(memory, place, rights::SYMLINK)?;
        if path.ends_with('/') {
            return self.files.find(&path, false).and(Err(Errno::Exists));
        }
        self.files.ask(&Call::Symlink { target, path })
    }

    pub fn read_link(&mut self, memory: &mut Memory, place: Place, (at, room): Span, out: u32) -> Result {
        let path = self.path(memory, place, rights::READ_LINK)?;
        let mut target = self.files.ask::<String>(&Call::ReadLink { path })?.into_bytes();
        target.truncate(room as usize);
        memory.put(at, &target)?;
        memory.put_size(out, target.len())
    }

    /// The absolute path that a module means.
    fn path(&mut self, memory: &mut Memory, (fd, at, len): Place, needed: u64) -> Result<String> {
        let (folder, path) = (self.folder(fd, needed)?, relative_path(memory, (at, len))?);
        match folder {
            Some(folder) => require(stays_below(path), Errno::NotPermitted).map(|()| join(&folder, path)),
            None => {
                let exists = |path| self.files.host.ask::<Stat>(&Call::Stat { path, follow: false }).is_ok();
                Ok(self.view.locate(path, exists))
            }
        }
    }

    /// The path of an open folder, or `None` for the one that was open from the start.
    pub fn folder(&mut self, fd: u32, needed: u64) -> Result<Option<String>> {
        let descriptor = self.descriptors.get(fd, 0)?;
        let folder = match &descriptor.target {
            Target::Folder(node) => Some(node.borrow().path.clone().ok_or(Errno::NoEntry)?),
            Target::Preopened => None,
            _ => return Err(Errno::NotFolder),
        };
        descriptor.allows(needed).map(|()| folder)
    }
}

/// Preview 1 has no absolute paths, not even as the targets of links.
fn relative_path<'a>(memory: &'a mut Memory, (at, len): Span) -> Result<&'a str> {
    require(len <= MAX_PATH_BYTES, Errno::NameTooLong)?;
    let path = memory.text(at, len)?;
    require(!path.is_empty(), Errno::NoEntry)?;
    require(!path.starts_with('/'), Errno::NotPermitted)?;
    Ok(path)
}

fn device(path: &str) -> Option<Target> {
    match path {
        "/dev/null" => Some(Target::Null),
        "/dev/stdin" => Some(Target::Input),
        "/dev/stdout" => Some(Target::Output(Stream::Stdout)),
        "/dev/stderr" => Some(Target::Output(Stream::Stderr)),
        _ => None,
    }
}
