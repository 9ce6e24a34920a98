//! Each file as a run first found it. A commit replaces nothing that has changed since.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::disk::Stat;

/// A search adds every file of a tree. Its paths are resolved, so that each has one spelling, and bytes hash
/// several times as fast as components.
#[derive(Debug, Default)]
pub(crate) struct Seen(HashMap<OsString, Option<Stat>>);

impl Seen {
    /// Notes what is at a path, or that nothing is, unless the run has looked there before.
    pub fn note(&mut self, source: PathBuf, found: Option<Stat>) {
        debug_assert!(has_one_spelling(&source), "{source:?}");
        self.0.entry(source.into()).or_insert(found);
    }

    pub fn renew(&mut self, source: &Path, found: Stat) {
        debug_assert!(has_one_spelling(source), "{source:?}");
        self.0.insert(source.into(), Some(found));
    }

    pub fn get(&self, source: &Path) -> Option<Stat> {
        debug_assert!(has_one_spelling(source), "{source:?}");
        self.0.get(source.as_os_str()).copied().flatten()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}

fn has_one_spelling(path: &Path) -> bool {
    path.components().collect::<PathBuf>().as_os_str() == path.as_os_str()
}
