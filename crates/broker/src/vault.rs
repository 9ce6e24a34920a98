//! The folder that holds staged files until they land, and replaced ones until they expire.
//!
//! Each transaction has a locker, `kept/<name>`, of numbered slots. Files get in and out by renaming, so for a
//! file on another disk the locker has an annex on that disk, and a link to it.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use moltbot_policy::UNDO_FOLDER_PREFIX;

use crate::disk::{self, FileKind, Mount};

pub(crate) const ANNEX_LINK_PREFIX: &str = "annex-";
/// The file that makes a locker a native program's checkpoint. The name carries the version of its format.
pub(crate) const CHECKPOINT: &str = "checkpoint-1.json";

#[derive(Debug, Clone)]
pub(crate) struct Vault(Arc<Path>);

/// Emptied and removed when dropped, unless it was [kept](Self::keep).
#[derive(Debug)]
pub(crate) struct Locker {
    vault: Vault,
    name: String,
    /// `open/<name>`, locked while the transaction lives, so that a killed one can be told from it.
    _claim: File,
    annexes: HashMap<Mount, PathBuf>,
    slots: u64,
    kept: bool,
    outlives: bool,
}

impl Vault {
    pub fn open(folder: &Path) -> io::Result<Self> {
        for part in ["kept", "open"] {
            private_folders().recursive(true).create(folder.join(part))?;
        }
        Ok(Self(folder.canonicalize()?.into()))
    }

    /// Takes the lock under which every Moltbot process commits. It is released when the file is dropped.
    pub fn lock(&self) -> io::Result<File> {
        locked(&self.0.join("commit.lock"))
    }

    pub fn new_locker(&self) -> io::Result<Locker> {
        let name = uuid::Uuid::new_v4().simple().to_string();
        let claim = locked(&self.claim(&name))?;
        let locker = Locker {
            vault: self.clone(),
            name,
            _claim: claim,
            annexes: HashMap::new(),
            slots: 0,
            kept: false,
            outlives: false,
        };
        private_folders().create(locker.folder())?;
        Ok(locker)
    }

    /// Clears away the lockers of killed processes, apart from checkpoints and those that a changeset `refers_to`.
    pub fn sweep<E: From<io::Error>>(&self, refers_to: impl Fn(&str) -> Result<bool, E>) -> Result<(), E> {
        for entry in fs::read_dir(self.0.join("open"))? {
            let entry = entry?;
            if let Ok(claim) = File::open(entry.path())
                && claim.try_lock().is_ok()
                && let name = entry.file_name().to_string_lossy().into_owned()
                && !self.folder(&name).join(CHECKPOINT).exists()
            {
                self.release(&name, refers_to(&name)?);
            }
        }
        Ok(())
    }

    /// The folders of the lockers that are checkpoints, whichever process made them.
    pub fn checkpoints(&self) -> io::Result<Vec<PathBuf>> {
        let claims = fs::read_dir(self.0.join("open"))?.flatten();
        let folders = claims.map(|claim| self.folder(&claim.file_name().to_string_lossy()));
        Ok(folders.filter(|folder| folder.join(CHECKPOINT).exists()).collect())
    }

    /// Takes over the locker at `folder`, if whoever held it has gone. It [outlives](Locker::outlive) us too.
    pub fn adopt(&self, folder: &Path) -> Option<Locker> {
        let name = folder.file_name()?.to_str()?.to_owned();
        let claim = File::open(self.claim(&name)).ok().filter(|claim| claim.try_lock().is_ok())?;
        let (vault, annexes) = (self.clone(), HashMap::new());
        Some(Locker { vault, name, _claim: claim, annexes, slots: 0, kept: false, outlives: true })
    }

    /// Deletes a locker and its annexes. What cannot be deleted costs only space, so it is logged.
    pub fn discard(&self, name: &str) {
        let folder = self.folder(name);
        let annexes = (fs::read_dir(&folder).into_iter().flatten().flatten())
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(ANNEX_LINK_PREFIX))
            .filter_map(|entry| fs::read_link(entry.path()).ok());
        for folder in annexes.collect::<Vec<_>>().iter().chain([&folder]) {
            match fs::remove_dir_all(folder).or_else(|_| remove_read_only(folder)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    tracing::warn!("cannot delete {}: {error}", folder.display());
                }
                _ => {}
            }
        }
    }

    fn release(&self, name: &str, kept: bool) {
        if !kept {
            self.discard(name);
        }
        // A claim that stays is swept later.
        let _ = fs::remove_file(self.claim(name));
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn folder(&self, name: &str) -> PathBuf {
        self.0.join("kept").join(name)
    }

    fn claim(&self, name: &str) -> PathBuf {
        self.0.join("open").join(name)
    }
}

impl Locker {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn keep(&mut self, kept: bool) {
        self.kept = kept;
    }

    /// Whether dropping it leaves it as a killed process would, for another to [adopt](Vault::adopt).
    pub fn outlive(&mut self, outlives: bool) {
        self.outlives = outlives;
    }

    /// An unused path in the locker.
    pub fn slot(&mut self) -> PathBuf {
        self.slots += 1;
        self.folder().join(self.slots.to_string())
    }

    /// An unused path that can be renamed to and from the existing `folder`.
    pub fn slot_beside(&mut self, folder: &Path) -> io::Result<PathBuf> {
        let mount = disk::mount(folder)?;
        if self.annexes.is_empty() {
            self.annexes.insert(disk::mount(&self.folder())?, self.folder());
        }
        let annex = match self.annexes.get(&mount) {
            Some(annex) => annex.clone(),
            None => self.open_annex(folder, mount)?,
        };
        self.slots += 1;
        Ok(annex.join(self.slots.to_string()))
    }

    /// The folders whose entries must be on the disk for the locker to be found whole.
    pub fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.annexes.values().flat_map(|annex| annex.ancestors().take(2)).map(Path::to_owned)
    }

    /// As a desktop's trash does, uses a hidden folder as near the top of the disk as it may write.
    fn open_annex(&mut self, folder: &Path, mount: Mount) -> io::Result<PathBuf> {
        let user = rustix::process::geteuid().as_raw();
        let on_mount: Vec<&Path> =
            folder.ancestors().take_while(|above| disk::mount(above).ok() == Some(mount)).collect();
        let hidden = (on_mount.iter().rev())
            .map(|above| above.join(format!("{UNDO_FOLDER_PREFIX}-{user}")))
            .find(|hidden| {
                if private_folders().create(hidden).is_ok() {
                    // Only tidiness depends on it.
                    let _ = fs::write(hidden.join(".gitignore"), "*\n");
                }
                fs::symlink_metadata(hidden).is_ok_and(|found| found.is_dir() && found.uid() == user)
            })
            .ok_or(rustix::io::Errno::ACCESS)?;
        let annex = hidden.join(&self.name);
        symlink(&annex, self.folder().join(format!("{ANNEX_LINK_PREFIX}{}", self.annexes.len())))?;
        private_folders().create(&annex)?;
        self.annexes.insert(mount, annex.clone());
        Ok(annex)
    }

    pub fn folder(&self) -> PathBuf {
        self.vault.folder(&self.name)
    }
}

impl Drop for Locker {
    fn drop(&mut self) {
        if !self.outlives {
            self.vault.release(&self.name, self.kept);
        }
    }
}

/// Copies a file, a link or a folder without its entries, with its mode and time, to a free slot.
pub(crate) fn copy_to_slot(from: &Path, slot: &Path) -> io::Result<()> {
    let stat = disk::stat(from)?.ok_or(rustix::io::Errno::NOENT)?;
    match stat.kind {
        FileKind::Link => {
            symlink(disk::read_link(from)?, slot)?;
            return disk::set_modified(slot, stat.modified);
        }
        FileKind::Dir => fs::create_dir(slot)?,
        FileKind::File | FileKind::Other => {
            io::copy(&mut disk::open(from)?.0, &mut File::create_new(slot)?)?;
        }
    }
    disk::set_mode(slot, stat.mode)?;
    disk::set_modified(slot, stat.modified)
}

/// Deletes a tree that holds folders which may not be written.
fn remove_read_only(root: &Path) -> io::Result<()> {
    disk::walk(root, |path, stat| {
        if stat.kind == FileKind::Dir {
            disk::set_mode(path, 0o700)?;
        }
        io::Result::Ok(true)
    })?;
    fs::remove_dir_all(root)
}

fn locked(path: &Path) -> io::Result<File> {
    let file = File::options().append(true).create(true).open(path)?;
    file.lock()?;
    Ok(file)
}

fn private_folders() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(0o700);
    builder
}
