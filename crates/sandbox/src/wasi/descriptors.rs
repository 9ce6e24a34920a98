//! The table of descriptors, and the calls that apply to any of them.

use super::abi::{Errno, FileStat, Memory, Result, file_type, require, rights};
use super::files::Shared;
use super::process::{Process, WALL_CLOCK};
use crate::calls::{DirEntry, FileKind};
use crate::run::Stream;

const MAX_DESCRIPTORS: usize = 1024;
const PREOPENED_NAME: &str = "/";
/// Append, three kinds of sync, and non-blocking. Only the first changes anything here.
const ALL_FLAGS: u32 = 0b1_1111;
const APPEND: u32 = 1;

pub struct Descriptors(Vec<Option<Descriptor>>);

pub struct Descriptor {
    pub target: Target,
    pub offset: u64,
    /// A folder's entries, as they were when the module began to list it.
    pub listing: Vec<DirEntry>,
    rights: u64,
    inherited: u64,
    flags: u32,
}

#[derive(Clone)]
pub enum Target {
    Input,
    Output(Stream),
    Null,
    File(Shared),
    Folder(Shared),
    /// The folder that is open from the start, which [`View`](super::view::View) explains.
    Preopened,
}

impl Descriptor {
    /// It has every right that fits its target, apart from reading or writing if that was not `wanted`.
    pub fn new(target: Target, wanted: u64, flags: u32) -> Self {
        let unwanted = |asked: u64, granted: u64| if wanted & asked == 0 { granted } else { 0 };
        let withheld =
            unwanted(rights::READ, rights::READ) | unwanted(rights::WRITE, rights::CHANGE_CONTENT & !wanted);
        let (fitting, inherited) = match target {
            Target::Input => (rights::OF_STREAM | rights::READ, 0),
            Target::Output(_) => (rights::OF_STREAM | rights::WRITE, 0),
            Target::Null | Target::File(_) => (rights::OF_FILE, 0),
            Target::Folder(_) | Target::Preopened => (rights::OF_FOLDER, rights::ALL),
        };
        Self {
            target,
            offset: 0,
            listing: Vec::new(),
            rights: fitting & !withheld,
            inherited,
            flags: flags & ALL_FLAGS,
        }
    }

    pub fn appends(&self) -> bool {
        self.flags & APPEND != 0
    }

    pub fn allows(&self, needed: u64) -> Result {
        match needed & !self.rights {
            0 => Ok(()),
            // As POSIX answers for a file that was not opened for this.
            rights::READ | rights::WRITE => Err(Errno::BadDescriptor),
            _ => Err(Errno::NotCapable),
        }
    }
}

impl Descriptors {
    pub fn standard() -> Self {
        let targets = [
            Target::Input,
            Target::Output(Stream::Stdout),
            Target::Output(Stream::Stderr),
            Target::Preopened,
        ];
        Self(targets.map(|target| Some(Descriptor::new(target, rights::ALL, 0))).into())
    }

    /// The lowest number that is free.
    pub fn vacancy(&self) -> Result<usize> {
        let free = self.0.iter().position(Option::is_none).unwrap_or(self.0.len());
        require(free < MAX_DESCRIPTORS, Errno::TooManyOpen).map(|()| free)
    }

    pub fn set(&mut self, fd: usize, descriptor: Descriptor) {
        self.0.resize_with(self.0.len().max(fd + 1), || None);
        self.0[fd] = Some(descriptor);
    }

    pub fn get(&mut self, fd: u32, needed: u64) -> Result<&mut Descriptor> {
        let descriptor = self.0.get_mut(fd as usize).and_then(Option::as_mut).ok_or(Errno::BadDescriptor)?;
        descriptor.allows(needed)?;
        Ok(descriptor)
    }

    pub fn file(&mut self, fd: u32, needed: u64) -> Result<Shared> {
        match &self.get(fd, needed)?.target {
            Target::File(node) => Ok(node.clone()),
            _ => Err(Errno::Invalid),
        }
    }

    fn take(&mut self, fd: u32) -> Result<Descriptor> {
        self.0.get_mut(fd as usize).and_then(Option::take).ok_or(Errno::BadDescriptor)
    }
}

impl Process {
    pub fn close(&mut self, fd: u32) -> Result {
        let synced = self.sync(fd);
        self.descriptors.take(fd).and(synced)
    }

    pub fn renumber(&mut self, from: u32, to: u32) -> Result {
        self.sync(to)?;
        let descriptor = self.descriptors.take(from)?;
        self.descriptors.set(to as usize, descriptor);
        Ok(())
    }

    /// Hands buffered writes to the transaction. They reach the disk when that lands.
    pub fn sync(&mut self, fd: u32) -> Result {
        match &self.descriptors.get(fd, 0)?.target {
            Target::File(node) => self.files.flush(&mut node.borrow_mut()),
            _ => Ok(()),
        }
    }

    pub fn describe(&mut self, fd: u32) -> Result<[u64; 3]> {
        let Descriptor { target, rights, inherited, flags, .. } = self.descriptors.get(fd, 0)?;
        let kind = match target {
            Target::File(_) => FileKind::File,
            Target::Folder(_) | Target::Preopened => FileKind::Dir,
            // A character device would be taken for a terminal.
            Target::Input | Target::Output(_) | Target::Null => FileKind::Other,
        };
        Ok([u64::from(file_type(kind)) | u64::from(*flags) << 16, *rights, *inherited])
    }

    pub fn set_flags(&mut self, fd: u32, flags: u32) -> Result {
        require(flags <= ALL_FLAGS, Errno::Invalid)?;
        self.descriptors.get(fd, rights::SET_FLAGS)?.flags = flags;
        Ok(())
    }

    pub fn set_rights(&mut self, fd: u32, rights: u64, inherited: u64) -> Result {
        let descriptor = self.descriptors.get(fd, 0)?;
        require(
            rights & !descriptor.rights == 0 && inherited & !descriptor.inherited == 0,
            Errno::NotCapable,
        )?;
        (descriptor.rights, descriptor.inherited) = (rights, inherited);
        Ok(())
    }

    pub fn preopened(&mut self, fd: u32) -> Result<&'static str> {
        let is_preopened = matches!(self.descriptors.get(fd, 0)?.target, Target::Preopened);
        require(is_preopened, Errno::BadDescriptor).map(|()| PREOPENED_NAME)
    }

    pub fn put_preopened_name(&mut self, memory: &mut Memory, fd: u32, at: u32, room: u32) -> Result {
        let name = self.preopened(fd)?;
        require(name.len() <= room as usize, Errno::NameTooLong)?;
        memory.put(at, name.as_bytes())
    }

    pub fn stat(&mut self, fd: u32) -> Result<FileStat> {
        match self.node(fd, rights::STAT)? {
            Some(node) => self.files.stat(&mut node.borrow_mut()),
            None => Ok(FileStat::OF_DEVICE),
        }
    }

    pub fn set_times(&mut self, fd: u32, accessed: u64, modified: u64, flags: u32) -> Result {
        let (accessed, modified) = self.chosen_times(accessed, modified, flags)?;
        let node = self.node(fd, rights::SET_TIMES)?.ok_or(Errno::Invalid)?;
        self.files.set_times(&mut node.borrow_mut(), accessed, modified)
    }

    /// Each time has two flags: to set it as given, or to now.
    pub fn chosen_times(
        &self,
        accessed: u64,
        modified: u64,
        flags: u32,
    ) -> Result<(Option<u64>, Option<u64>)> {
        let choose = |given, flags| match flags {
            0b00 => Ok(None),
            0b01 => Ok(Some(given)),
            0b10 => self.now(WALL_CLOCK).map(Some),
            _ => Err(Errno::Invalid),
        };
        Ok((choose(accessed, flags & 0b11)?, choose(modified, flags >> 2)?))
    }

    pub fn no_socket(&mut self, fd: u32) -> Result {
        self.descriptors.get(fd, 0).and(Err(Errno::NotSocket))
    }

    /// The file or folder behind a descriptor, unless it is a stream.
    pub fn node(&mut self, fd: u32, needed: u64) -> Result<Option<Shared>> {
        Ok(match &self.descriptors.get(fd, needed)?.target {
            Target::File(node) | Target::Folder(node) => Some(node.clone()),
            Target::Preopened => {
                let (real, stat) = self.files.find(self.view.base(), true)?;
                Some(self.files.open(real, stat))
            }
            Target::Input | Target::Output(_) | Target::Null => None,
        })
    }
}
