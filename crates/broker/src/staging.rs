//! Making the new files, folders and links of an overlay in its locker.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, fchown, symlink};
use std::path::Path;

use rustix::io::Errno;

use crate::disk::{self, FileKind, Stat};
use crate::error::Error;
use crate::overlay::{Entry, Origin, Overlay};

/// What one transaction may write in all.
const MAX_STAGED_BYTES: u64 = 4 << 30;

/// What a write does with the content that the file has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Content {
    Discard,
    Edit,
    Extend,
}

impl Overlay {
    /// Opens the staged copy of the file at `path`, which is `existing`, making the copy first if need be.
    pub fn stage_file(
        &mut self,
        path: &Path,
        existing: Option<Stat>,
        content: Content,
        new_mode: u32,
    ) -> Result<File, Error> {
        match existing {
            Some(Stat { kind: FileKind::Dir, .. }) => return Err(Errno::ISDIR.into()),
            Some(Stat { kind: FileKind::Link | FileKind::Other, .. }) => return Err(Errno::NXIO.into()),
            // A rename would replace a read-only file without complaint.
            Some(stat) if stat.mode & 0o200 == 0 && !rustix::process::geteuid().is_root() => {
                return Err(Errno::ACCESS.into());
            }
            _ => {}
        }
        let located = self.locate(path).map(|(source, entry)| (source, entry.is_some_and(Entry::is_staged)));
        // A file that this run removed or moved here is no longer the one that others append to.
        let untouched = matches!(self.locate(path), Some((_, None)));
        if let Some((source, true)) = &located {
            let entry = self.entry(path)?;
            entry.modified = None;
            if content != Content::Extend {
                entry.origin = Origin::Staged;
            }
            return Ok(File::options().write(true).truncate(content == Content::Discard).open(source)?);
        }

        let slot = self.locker()?.slot();
        // The staged copy stays writable, whatever mode it will land with.
        let mut file =
            File::options().write(true).create_new(true).mode(new_mode & 0o777 | 0o600).open(&slot)?;
        let mut entry = Entry::new(slot, Origin::Staged);
        let mut kept = 0;
        match existing.zip(located) {
            Some((stat, (source, _))) => {
                entry.mode = Some(stat.mode & 0o777);
                if let Ok(owner) = std::fs::symlink_metadata(&source) {
                    // Only root may give a file away; anyone else keeps the group if they belong to it.
                    let _ = fchown(&file, Some(owner.uid()), Some(owner.gid()))
                        .or_else(|_| fchown(&file, None, Some(owner.gid())));
                }
                if content != Content::Discard {
                    self.reserve(stat.size)?;
                    kept = io::copy(&mut disk::open(&source)?.0, &mut file)?;
                }
            }
            None if new_mode & 0o600 != 0o600 => {
                entry.mode = Some(file.metadata()?.mode() & new_mode & 0o777)
            }
            None => {}
        }
        if content == Content::Extend && untouched {
            entry.origin = Origin::Appended { kept };
        }
        self.attach(path, entry)?;
        Ok(file)
    }

    pub fn stage_folder(&mut self, path: &Path, mode: u32) -> Result<(), Error> {
        let slot = self.locker()?.slot();
        DirBuilder::new().mode(mode & 0o777 | 0o700).create(&slot)?;
        let mut entry = Entry::new(slot, Origin::Staged);
        if mode & 0o700 != 0o700 {
            entry.mode = Some(std::fs::metadata(&entry.source)?.mode() & mode & 0o777);
        }
        Ok(self.attach(path, entry)?)
    }

    pub fn stage_link(&mut self, path: &Path, target: &Path) -> Result<(), Error> {
        let slot = self.locker()?.slot();
        symlink(target, &slot)?;
        Ok(self.attach(path, Entry::new(slot, Origin::Staged))?)
    }

    /// Counts `bytes` against the limit before they are written.
    pub fn reserve(&mut self, bytes: u64) -> Result<(), Error> {
        let total = self.staged_bytes.saturating_add(bytes);
        if total > MAX_STAGED_BYTES {
            return Err(Error::TooLarge(format!("one run may write {} GiB in all", MAX_STAGED_BYTES >> 30)));
        }
        self.staged_bytes = total;
        Ok(())
    }
}
