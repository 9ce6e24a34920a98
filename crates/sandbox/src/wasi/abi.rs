//! Preview 1's numbers, and checked access to a module's memory.

use crate::calls::{Fault, FileKind};

pub type Result<T = ()> = std::result::Result<T, Errno>;

/// As many buffers as POSIX systems take in one read or write.
const MAX_BUFFERS: u32 = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Errno {
    Access = 2,
    BadDescriptor = 8,
    Busy = 10,
    Exists = 20,
    BadAddress = 21,
    TooBig = 22,
    NotUtf8 = 25,
    Invalid = 28,
    Io = 29,
    IsFolder = 31,
    Loop = 32,
    TooManyOpen = 33,
    NameTooLong = 37,
    NoEntry = 44,
    NoSpace = 51,
    NotFolder = 54,
    NotEmpty = 55,
    NotSocket = 57,
    Unsupported = 58,
    NoDevice = 60,
    Overflow = 61,
    NotPermitted = 63,
    ReadOnly = 69,
    NotSeekable = 70,
    CrossDevice = 75,
    NotCapable = 76,
}

impl From<&Fault> for Errno {
    fn from(fault: &Fault) -> Self {
        match fault.code.as_str() {
            "EACCES" => Self::Access,
            "EBUSY" => Self::Busy,
            "EEXIST" => Self::Exists,
            "EFBIG" => Self::TooBig,
            "EINVAL" => Self::Invalid,
            "EISDIR" => Self::IsFolder,
            "ELOOP" => Self::Loop,
            "ENAMETOOLONG" => Self::NameTooLong,
            "ENOENT" => Self::NoEntry,
            "ENOSPC" => Self::NoSpace,
            "ENOTDIR" => Self::NotFolder,
            "ENOTEMPTY" => Self::NotEmpty,
            "ENXIO" => Self::NoDevice,
            "EPERM" => Self::NotPermitted,
            "EROFS" => Self::ReadOnly,
            "EXDEV" => Self::CrossDevice,
            _ => Self::Io,
        }
    }
}

pub fn require(condition: bool, otherwise: Errno) -> Result {
    if condition { Ok(()) } else { Err(otherwise) }
}

/// What a descriptor may be used for. A module can give these up, but they grant nothing: the policy does.
pub mod rights {
    pub const READ: u64 = 1 << 1;
    pub const SEEK: u64 = 1 << 2;
    pub const SET_FLAGS: u64 = 1 << 3;
    pub const TELL: u64 = 1 << 5;
    pub const WRITE: u64 = 1 << 6;
    pub const ADVISE: u64 = 1 << 7;
    pub const ALLOCATE: u64 = 1 << 8;
    pub const CREATE_FOLDER: u64 = 1 << 9;
    pub const CREATE_FILE: u64 = 1 << 10;
    pub const OPEN: u64 = 1 << 13;
    pub const LIST: u64 = 1 << 14;
    pub const READ_LINK: u64 = 1 << 15;
    pub const RENAME_FROM: u64 = 1 << 16;
    pub const RENAME_TO: u64 = 1 << 17;
    pub const STAT_PATH: u64 = 1 << 18;
    pub const TRUNCATE_PATH: u64 = 1 << 19;
    pub const SET_PATH_TIMES: u64 = 1 << 20;
    pub const STAT: u64 = 1 << 21;
    pub const SET_SIZE: u64 = 1 << 22;
    pub const SET_TIMES: u64 = 1 << 23;
    pub const SYMLINK: u64 = 1 << 24;
    pub const REMOVE_FOLDER: u64 = 1 << 25;
    pub const UNLINK: u64 = 1 << 26;
    pub const POLL: u64 = 1 << 27;

    /// All but those of sockets.
    pub const ALL: u64 = (1 << 28) - 1;
    pub const CHANGE_CONTENT: u64 = WRITE | ALLOCATE | SET_SIZE;
    pub const OF_FILE: u64 = (CREATE_FOLDER - 1) | STAT | SET_SIZE | SET_TIMES | POLL;
    pub const OF_FOLDER: u64 = ALL & !(READ | SEEK | TELL | CHANGE_CONTENT);
    pub const OF_STREAM: u64 = SET_FLAGS | STAT | POLL;
}

pub fn file_type(kind: FileKind) -> u8 {
    match kind {
        FileKind::Other => 0,
        FileKind::Dir => 3,
        FileKind::File => 4,
        FileKind::Link => 7,
    }
}

/// Times are in Unix nanoseconds.
#[derive(Clone, Copy)]
pub struct FileStat {
    pub inode: u64,
    pub kind: FileKind,
    pub size: u64,
    pub accessed: u64,
    pub modified: u64,
}

impl FileStat {
    pub const OF_DEVICE: Self = Self { inode: 0, kind: FileKind::Other, size: 0, accessed: 0, modified: 0 };
}

/// A module's linear memory.
pub struct Memory<'a>(pub &'a mut [u8]);

impl Memory<'_> {
    pub fn slice(&mut self, at: u32, len: u32) -> Result<&mut [u8]> {
        let rest = self.0.get_mut(at as usize..);
        rest.and_then(|rest| rest.get_mut(..len as usize)).ok_or(Errno::BadAddress)
    }

    pub fn text(&mut self, at: u32, len: u32) -> Result<&str> {
        str::from_utf8(self.slice(at, len)?).map_err(|_| Errno::NotUtf8)
    }

    pub fn put(&mut self, at: u32, bytes: &[u8]) -> Result {
        self.slice(at, size(bytes.len())?)?.copy_from_slice(bytes);
        Ok(())
    }

    pub fn put_size(&mut self, at: u32, value: usize) -> Result {
        self.put(at, &size(value)?.to_le_bytes())
    }

    /// Writes a record whose every field is padded to eight bytes, as most are.
    pub fn put_words(&mut self, at: u32, words: &[u64]) -> Result {
        self.put(at, &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
    }

    pub fn put_stat(&mut self, at: u32, stat: FileStat) -> Result {
        let FileStat { inode, kind, size, accessed, modified } = stat;
        let (device, links) = (1, 1);
        self.put_words(
            at,
            &[device, inode, file_type(kind).into(), links, size, accessed, modified, modified],
        )
    }

    /// The address and length of each buffer in a list, all of which lie within the memory.
    pub fn buffers(&mut self, at: u32, count: u32) -> Result<Vec<(u32, u32)>> {
        require(count <= MAX_BUFFERS, Errno::Invalid)?;
        let buffers: Vec<_> = (self.slice(at, count * 8)?.as_chunks().0.iter())
            .map(|&[a, b, c, d, e, f, g, h]| {
                (u32::from_le_bytes([a, b, c, d]), u32::from_le_bytes([e, f, g, h]))
            })
            .collect();
        buffers.iter().try_for_each(|&(at, len)| self.slice(at, len).map(drop))?;
        Ok(buffers)
    }
}

pub fn size(value: usize) -> Result<u32> {
    value.try_into().map_err(|_| Errno::Overflow)
}
