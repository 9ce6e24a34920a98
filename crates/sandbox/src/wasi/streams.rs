//! The calls on what a descriptor holds: bytes, or a folder's entries.

use std::io::Read;
use std::path::Path;

use super::abi::{Errno, Memory, Result, file_type, require, rights};
use super::descriptors::{Descriptor, Target};
use super::process::Process;
use super::view::join;
use crate::calls::{Call, DirEntry, FileKind};

/// The address and length of something in a module's memory.
pub type Span = (u32, u32);

const FROM_START: u32 = 0;
const FROM_HERE: u32 = 1;
const FROM_END: u32 = 2;

impl Process {
    /// Reads at `place` if there is one, and else at the descriptor's offset, which then moves.
    pub fn read(
        &mut self,
        memory: &mut Memory,
        fd: u32,
        (list, count): Span,
        place: Option<u64>,
        out: u32,
    ) -> Result {
        let descriptor = self.descriptors.get(fd, rights::READ)?;
        let start = starting_point(descriptor, place)?;
        let mut total = 0;
        for (at, len) in memory.buffers(list, count)? {
            let buffer = memory.slice(at, len)?;
            total += match &descriptor.target {
                Target::File(node) => {
                    self.files.read(&mut node.borrow_mut(), start + total as u64, buffer)?
                }
                Target::Input => self.stdin.read(buffer).map_err(|_| Errno::Io)?,
                _ => 0,
            };
        }
        if place.is_none() {
            descriptor.offset += total as u64;
        }
        memory.put_size(out, total)
    }

    pub fn write(
        &mut self,
        memory: &mut Memory,
        fd: u32,
        (list, count): Span,
        place: Option<u64>,
        out: u32,
    ) -> Result {
        let descriptor = self.descriptors.get(fd, rights::WRITE)?;
        let mut offset = starting_point(descriptor, place)?;
        let appends = descriptor.appends() && place.is_none();
        let mut total = 0;
        for (at, len) in memory.buffers(list, count)?.into_iter().filter(|&(_, len)| len > 0) {
            let bytes = memory.slice(at, len)?;
            match &descriptor.target {
                Target::File(node) => {
                    offset = self.files.write(&mut node.borrow_mut(), (!appends).then_some(offset), bytes)?;
                }
                Target::Output(stream) => self.files.host.print(*stream, bytes)?,
                _ => {}
            }
            total += bytes.len();
        }
        if place.is_none() {
            descriptor.offset = offset;
        }
        memory.put_size(out, total)
    }

    pub fn seek(&mut self, fd: u32, delta: i64, whence: u32) -> Result<u64> {
        let here = self.tell(fd)?;
        self.descriptors.get(fd, if (delta, whence) == (0, FROM_HERE) { 0 } else { rights::SEEK })?;
        let base = match whence {
            FROM_START => 0,
            FROM_HERE => here,
            FROM_END => self.stat(fd)?.size,
            _ => return Err(Errno::Invalid),
        };
        let descriptor = self.descriptors.get(fd, 0)?;
        descriptor.offset = valid_offset(base.checked_add_signed(delta))?;
        Ok(descriptor.offset)
    }

    pub fn tell(&mut self, fd: u32) -> Result<u64> {
        let descriptor = self.descriptors.get(fd, 0)?;
        require_seekable(descriptor)?;
        descriptor.allows(rights::TELL).or(descriptor.allows(rights::SEEK))?;
        Ok(descriptor.offset)
    }

    /// How many bytes are left to read.
    pub fn unread(&mut self, fd: u32) -> Result<u64> {
        let descriptor = self.descriptors.get(fd, rights::READ)?;
        Ok(match &descriptor.target {
            Target::File(node) => node.borrow().stat.size.saturating_sub(descriptor.offset),
            Target::Input => self.stdin.get_ref().len() as u64 - self.stdin.position(),
            _ => 0,
        })
    }

    pub fn set_size(&mut self, fd: u32, size: u64) -> Result {
        let node = self.descriptors.file(fd, rights::SET_SIZE)?;
        self.files.set_size(&mut node.borrow_mut(), size)
    }

    pub fn allocate(&mut self, fd: u32, offset: u64, len: u64) -> Result {
        let node = self.descriptors.file(fd, rights::ALLOCATE)?;
        let (node, end) = (&mut *node.borrow_mut(), valid_offset(offset.checked_add(len))?);
        if end > node.stat.size { self.files.set_size(node, end) } else { Ok(()) }
    }

    /// Fills the buffer with the entries from number `cookie` on. The last may be cut short.
    pub fn list(&mut self, memory: &mut Memory, fd: u32, (at, room): Span, cookie: u64, out: u32) -> Result {
        let folder = match self.folder(fd, rights::LIST)? {
            Some(folder) => folder,
            None => self.files.find(self.view.base(), true)?.0,
        };
        let listing = &mut self.descriptors.get(fd, 0)?.listing;
        if cookie == 0 || listing.is_empty() {
            require(self.view.may_ask_to_list(&folder), Errno::Access)?;
            let entries: Vec<DirEntry> = self.files.ask(&Call::ReadDir { path: folder.clone() })?;
            let dots = [".", ".."].map(|name| DirEntry { name: name.to_owned(), kind: FileKind::Dir });
            *listing = dots.into_iter().chain(entries).collect();
        }

        let mut bytes = Vec::new();
        for (index, DirEntry { name, kind }) in
            listing.iter().enumerate().skip(cookie.try_into().unwrap_or(usize::MAX))
        {
            if bytes.len() >= room as usize {
                break;
            }
            let inode = self.files.inodes.number(&match name.as_str() {
                "." => folder.clone(),
                ".." => Path::new(&folder).parent().and_then(Path::to_str).unwrap_or("/").to_owned(),
                name => join(&folder, name),
            });
            let words = [index as u64 + 1, inode, name.len() as u64 | u64::from(file_type(*kind)) << 32];
            bytes.extend(words.into_iter().flat_map(u64::to_le_bytes).chain(name.bytes()));
        }
        bytes.truncate(room as usize);
        memory.put(at, &bytes)?;
        memory.put_size(out, bytes.len())
    }
}

fn starting_point(descriptor: &Descriptor, place: Option<u64>) -> Result<u64> {
    match place {
        None => Ok(descriptor.offset),
        Some(_) => require_seekable(descriptor).and(valid_offset(place)),
    }
}

fn require_seekable(descriptor: &Descriptor) -> Result {
    require(!matches!(descriptor.target, Target::Input | Target::Output(_)), Errno::NotSeekable)
}

/// Offsets are signed to a module, which also leaves room to add any length to them.
fn valid_offset(offset: Option<u64>) -> Result<u64> {
    offset.filter(|&offset| i64::try_from(offset).is_ok()).ok_or(Errno::Invalid)
}
