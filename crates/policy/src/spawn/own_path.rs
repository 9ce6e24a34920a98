//! Programs that belong to one skill, and are on no other command's `PATH`.

use std::path::{Path, PathBuf};

use crate::Policy;

/// Both paths have their links resolved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OwnPath {
    /// A command that starts in this folder, or below it, finds the programs first.
    pub folder: PathBuf,
    pub programs: PathBuf,
}

impl Policy {
    /// Such a program does not count as installed, so it gets no terms that were meant for another of its name.
    #[must_use]
    pub fn with_own_paths(self, own_paths: Vec<OwnPath>) -> Self {
        Self { own_paths, ..self }
    }

    /// What precedes the `PATH` of a command that starts in `cwd`.
    pub fn own_path(&self, cwd: &Path) -> Option<&PathBuf> {
        self.own_paths.iter().find(|own| cwd.starts_with(&own.folder)).map(|own| &own.programs)
    }
}
