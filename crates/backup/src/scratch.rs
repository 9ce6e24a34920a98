//! The folders in which a backup or a restore is put together.
//!
//! One that Ctrl-C or a crash left behind holds keys and may be large, so the next in the same place deletes it.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::TempDir;

use crate::layout::create_private;

const PREFIX: &str = ".moltbot-backup-";

/// A private folder, which is deleted when it is dropped.
pub struct Scratch {
    folder: TempDir,
    /// Tells it from an abandoned one.
    _lock: Option<File>,
}

impl Scratch {
    pub fn new_in(parent: &Path) -> io::Result<Self> {
        create_private(parent)?;
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            if is_scratch(&entry.file_name())
                && entry.file_type().is_ok_and(|kind| kind.is_dir())
                && let Some(_abandoned) = lock(&entry.path())
            {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(parent)?;
        Ok(Self { _lock: lock(folder.path()), folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

pub fn is_scratch(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(PREFIX.as_bytes())
}

/// On a file system that cannot lock a folder, none counts as abandoned.
fn lock(folder: &Path) -> Option<File> {
    File::open(folder).ok().filter(|opened| opened.try_lock().is_ok())
}
