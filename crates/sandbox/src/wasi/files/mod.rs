//! Open files over a host that knows only paths.
//!
//! All descriptors of a file share one [`Node`], which holds its buffers and follows it when it is renamed.
//! Buffered writes are sent before any call that goes by a path, so the module never sees them missing.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use serde::de::DeserializeOwned;

use self::inodes::{Inodes, moved};
use super::abi::{Errno, FileStat, Result, require};
use super::host::Host;
use super::view::join;
use crate::calls::{Call, FileKind, Removal, Stat};
use crate::run::size;

mod content;
mod inodes;

pub type Shared = Rc<RefCell<Node>>;

pub struct Node {
    /// With every link resolved. `None` once it has been removed, and then `window` is its whole content.
    pub path: Option<String>,
    pub stat: FileStat,
    window: content::Window,
    pending: content::Pending,
}

pub struct Files {
    pub host: Host,
    /// Whether a write failed after the module had been told that it was done.
    pub lost_write: bool,
    pub inodes: Inodes,
    open: Vec<Weak<RefCell<Node>>>,
    /// Bounds the content of all files that are removed but still open.
    memory_bytes: usize,
}

impl Files {
    pub fn new(host: Host, memory_bytes: usize) -> Self {
        Self { host, lost_write: false, inodes: Inodes::default(), open: Vec::new(), memory_bytes }
    }

    /// Makes a call that goes by a path.
    pub fn ask<T: DeserializeOwned>(&mut self, call: &Call) -> Result<T> {
        self.flush_all()?;
        self.host.ask(call)
    }

    pub fn flush_all(&mut self) -> Result {
        let flushed: Vec<_> = self.nodes().iter().map(|node| self.flush(&mut node.borrow_mut())).collect();
        flushed.into_iter().collect()
    }

    /// The one name of what is at `path`, and its state.
    pub fn find(&mut self, path: &str, follow: bool) -> Result<(String, FileStat)> {
        let stat: Stat = self.ask(&Call::Stat { path: path.to_owned(), follow })?;
        let real = match path.trim_end_matches('/').rsplit_once('/').filter(|_| stat.kind == FileKind::Link) {
            Some((folder, name)) => join(&self.real_path(format!("{folder}/"))?, name),
            None => self.real_path(path.to_owned())?,
        };
        let stat = self.inodes.describe(&real, &stat);
        Ok((real, stat))
    }

    fn real_path(&mut self, path: String) -> Result<String> {
        self.host.ask(&Call::RealPath { path })
    }

    /// Opens what [`Self::find`] found.
    pub fn open(&mut self, real: String, stat: FileStat) -> Shared {
        if let Some(node) = self.opened(&real) {
            node.borrow_mut().update(stat);
            return node;
        }
        let node = Node { path: Some(real), stat, window: Default::default(), pending: Default::default() };
        let node = Rc::new(RefCell::new(node));
        self.open.push(Rc::downgrade(&node));
        node
    }

    pub fn stat(&mut self, node: &mut Node) -> Result<FileStat> {
        self.flush(node)?;
        if let Some(path) = &node.path {
            let stat = self.host.ask(&Call::Stat { path: path.clone(), follow: true })?;
            node.update(self.inodes.describe(path, &stat));
        }
        Ok(node.stat)
    }

    pub fn set_times(&mut self, node: &mut Node, accessed: Option<u64>, modified: Option<u64>) -> Result {
        let before = self.stat(node)?;
        node.stat.accessed = accessed.unwrap_or(before.accessed);
        node.stat.modified = modified.unwrap_or(before.modified);
        let Some(path) = &node.path else { return Ok(()) };
        if let Some(time) = modified {
            self.host.ask::<()>(&Call::SetModified { path: path.clone(), modified_ms: time as f64 / 1e6 })?;
        }
        self.inodes.set_times(path, node.stat.accessed, node.stat.modified);
        Ok(())
    }

    pub fn remove(&mut self, path: String, what: Removal) -> Result {
        let (real, _) = self.find(&path, false)?;
        self.displace(&real, &Call::Remove { path, what })
    }

    pub fn rename(&mut self, from: String, to: String) -> Result {
        let (old, _) = self.find(&from, false)?;
        let rename = Call::Rename { from, to: to.clone() };
        let new = match self.find(&to, false) {
            Ok((new, _)) if new == old => return self.ask(&rename),
            Ok((new, _)) => self.displace(&new, &rename).map(|()| new)?,
            Err(_) => self.ask::<()>(&rename).and_then(|()| self.find(&to, false))?.0,
        };
        self.inodes.rename(&old, &new);
        for node in self.nodes() {
            let node = &mut *node.borrow_mut();
            if let Some(path) = node.path.as_deref().and_then(|path| moved(path, &old, &new)) {
                node.path = Some(path);
            }
        }
        Ok(())
    }

    /// Makes a call that takes away the name `real`. A file that is open there lives on in memory.
    fn displace(&mut self, real: &str, call: &Call) -> Result {
        let node = self.opened(real);
        let mut content = Vec::new();
        if let Some(stat) =
            node.as_ref().map(|node| node.borrow().stat).filter(|stat| stat.kind == FileKind::File)
        {
            self.reserve(stat.size)?;
            content = self.fetch(real, 0, stat.size)?;
        }
        self.ask::<()>(call)?;
        self.inodes.forget(real);
        if let Some(node) = node {
            node.borrow_mut().orphan(content);
        }
        Ok(())
    }

    /// Checks that removed files may come to hold `more` bytes. Nodes that are in use count for nothing.
    fn reserve(&mut self, more: u64) -> Result {
        let held_by = |node: &Shared| {
            node.try_borrow().ok().filter(|node| node.path.is_none()).map(|node| node.stat.size)
        };
        let held: u64 = self.nodes().iter().filter_map(held_by).sum();
        require(held.saturating_add(more) <= self.memory_bytes as u64, Errno::NoSpace).inspect_err(|_| {
            self.host.note(format!(
                "Files that are removed while open may hold {} in all.",
                size(self.memory_bytes)
            ));
        })
    }

    fn opened(&mut self, real: &str) -> Option<Shared> {
        self.nodes().into_iter().find(|node| node.borrow().path.as_deref() == Some(real))
    }

    fn nodes(&mut self) -> Vec<Shared> {
        self.open.retain(|node| node.strong_count() > 0);
        self.open.iter().filter_map(Weak::upgrade).collect()
    }
}
