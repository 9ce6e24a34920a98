//! What a backup needs in order to save the changesets whole. It all blocks.

use std::fs::File;
use std::path::{Path, PathBuf};

use moltbot_policy::UNDO_FOLDER_PREFIX;
use moltbot_store::changesets;

use crate::vault::ANNEX_LINK_PREFIX;
use crate::{Broker, Error, commit};

impl Broker {
    /// Keeps every Moltbot process from committing until the file is dropped. No commit is then half made.
    pub fn pause_commits(&self) -> Result<File, Error> {
        let lock = self.vault().lock()?;
        commit::recover(self)?;
        Ok(lock)
    }

    /// The folder of staged and kept files, with links resolved.
    pub fn vault_folder(&self) -> &Path {
        self.vault().root()
    }

    /// The folders in which the changesets keep what they replaced. They have one parent.
    pub fn lockers(&self) -> Result<Vec<PathBuf>, Error> {
        let names = changesets::lockers(self.database()).wait()?;
        Ok(names.iter().map(|name| self.vault().folder(name)).collect())
    }
}

/// Whether this path, relative to the state folder, is where a locker links to its annex on another disk.
pub fn is_annex_link(path: &Path) -> bool {
    let parts: Vec<_> = path.iter().map(|part| part.to_str().unwrap_or_default()).collect();
    matches!(parts[..], [_, "kept", _, name] if name.starts_with(ANNEX_LINK_PREFIX))
}

/// Whether it is the hidden folder that holds the annexes of one disk.
pub fn is_annex_folder(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(UNDO_FOLDER_PREFIX.as_bytes()))
}
