//! Reading and writing an open file, through buffers that spare small calls a round trip each.

use std::mem;

use super::{Files, Node};
use crate::calls::{Call, Position};
use crate::wasi::abi::{Errno, FileStat, Result};

const BUFFER_BYTES: usize = 64 << 10;
/// The most that one call carries, which must fit a small memory limit.
const CHUNK_BYTES: usize = 1 << 20;

/// The part of a file that was read last.
#[derive(Default)]
pub struct Window {
    start: u64,
    bytes: Vec<u8>,
    reaches_end: bool,
}

/// Writes that follow each other and have not been sent.
#[derive(Default)]
pub struct Pending {
    start: u64,
    bytes: Vec<u8>,
    appends: bool,
    /// Whether the host has taken a write. The first is sent at once, so that a refusal fails the write itself.
    is_allowed: bool,
}

impl Files {
    /// Fills `buffer`, unless the file ends first.
    pub fn read(&mut self, node: &mut Node, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            let (at, rest) = (offset.saturating_add(filled as u64), &mut buffer[filled..]);
            if node.window.from(at).is_none() {
                self.flush(node)?;
                let length = rest.len().clamp(BUFFER_BYTES, CHUNK_BYTES);
                let bytes = self.fetch(node.path.as_deref().ok_or(Errno::NoEntry)?, at, length as u64)?;
                node.window = Window { start: at, reaches_end: bytes.len() < length, bytes };
            }
            let known = node.window.from(at).unwrap_or_default();
            let count = known.len().min(rest.len());
            if count == 0 {
                break;
            }
            rest[..count].copy_from_slice(&known[..count]);
            filled += count;
        }
        Ok(filled)
    }

    /// Writes at `offset`, or else at the end, and returns where the write ended.
    pub fn write(&mut self, node: &mut Node, offset: Option<u64>, bytes: &[u8]) -> Result<u64> {
        let start = offset.unwrap_or(node.stat.size);
        let end = start.checked_add(bytes.len() as u64).ok_or(Errno::TooBig)?;
        if bytes.is_empty() {
            return Ok(end);
        }
        if node.path.is_some() {
            self.send(node, start, offset.is_none(), bytes)?;
        } else if end > node.stat.size {
            self.set_size(node, end)?;
        }
        node.window.overwrite(start, bytes);
        node.stat.size = node.stat.size.max(end);
        Ok(end)
    }

    fn send(&mut self, node: &mut Node, start: u64, appends: bool, bytes: &[u8]) -> Result {
        let Pending { start: held_from, bytes: held, .. } = &node.pending;
        let follows = held_from + held.len() as u64 == start && node.pending.appends == appends;
        if !follows || held.len() + bytes.len() > BUFFER_BYTES {
            self.flush(node)?;
        }
        if !node.pending.is_allowed || bytes.len() > BUFFER_BYTES {
            self.store(node, start, appends, bytes)?;
            node.pending.is_allowed = true;
            return Ok(());
        }
        if node.pending.bytes.is_empty() {
            (node.pending.start, node.pending.appends) = (start, appends);
        }
        node.pending.bytes.extend_from_slice(bytes);
        Ok(())
    }

    pub fn flush(&mut self, node: &mut Node) -> Result {
        let bytes = mem::take(&mut node.pending.bytes);
        self.store(node, node.pending.start, node.pending.appends, &bytes).inspect_err(|_| {
            self.lost_write = true;
            self.host.note(format!("Part of {} was not written.", node.path.as_deref().unwrap_or_default()));
        })
    }

    pub fn set_size(&mut self, node: &mut Node, length: u64) -> Result {
        self.flush(node)?;
        if let Some(path) = node.path.clone() {
            self.host.ask::<()>(&Call::Truncate { path, length })?;
            node.window = Window::default();
        } else {
            self.reserve(length)?;
            node.window.bytes.resize(length as usize, 0);
        }
        node.stat.size = length;
        Ok(())
    }

    pub(super) fn fetch(&mut self, path: &str, offset: u64, length: u64) -> Result<Vec<u8>> {
        let call = Call::ReadFile { path: path.to_owned(), offset: Some(offset), length: Some(length) };
        Ok(self.host.exchange::<()>(&call, &[])?.1)
    }

    fn store(&mut self, node: &Node, start: u64, appends: bool, bytes: &[u8]) -> Result {
        for (index, chunk) in bytes.chunks(CHUNK_BYTES).enumerate() {
            let position =
                if appends { Position::Append } else { Position::At(start + (index * CHUNK_BYTES) as u64) };
            let path = node.path.clone().ok_or(Errno::NoEntry)?;
            self.host.exchange::<()>(&Call::WriteFile { path, position, mode: None }, chunk)?;
        }
        Ok(())
    }
}

impl Node {
    /// Takes in what the host says of the file, which the module's parent may have changed meanwhile.
    pub(super) fn update(&mut self, stat: FileStat) {
        if (stat.size, stat.modified) != (self.stat.size, self.stat.modified) {
            self.window = Window::default();
        }
        self.stat = stat;
    }

    pub(super) fn orphan(&mut self, content: Vec<u8>) {
        self.path = None;
        self.stat.size = content.len() as u64;
        self.window = Window { start: 0, bytes: content, reaches_end: true };
    }
}

impl Window {
    /// What follows `offset`, which is nothing at the end of the file. `None` if that is not known.
    fn from(&self, offset: u64) -> Option<&[u8]> {
        let skip = usize::try_from(offset.checked_sub(self.start)?).unwrap_or(usize::MAX);
        let rest = self.bytes.get(skip..).unwrap_or_default();
        (!rest.is_empty() || self.reaches_end).then_some(rest)
    }

    /// Keeps the window true after a write: by patching it if the write lies within, and else by dropping it.
    fn overwrite(&mut self, offset: u64, bytes: &[u8]) {
        let skip = offset.checked_sub(self.start).and_then(|skip| usize::try_from(skip).ok());
        match skip.and_then(|skip| self.bytes.get_mut(skip..)?.get_mut(..bytes.len())) {
            Some(part) => part.copy_from_slice(bytes),
            None => *self = Self::default(),
        }
    }
}
