//! Which files a checkpoint covers, and whether they are few enough to copy.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use moltbot_confine::Jail;
use moltbot_policy::UNDO_FOLDER_PREFIX;
use rustix::fs::Access;
use serde::{Deserialize, Serialize};

use crate::disk::{self, FileKind, Stat};
use crate::journal::any_path;

const MAX_FILES: u64 = 50_000;
const MAX_BYTES: u64 = 1 << 30;

#[derive(Debug, Serialize, Deserialize)]
pub(in crate::native) struct Scope {
    roots: BTreeSet<StoredPath>,
    /// What the jail keeps the child from changing, so that any change to it is someone else's.
    skipped: BTreeSet<StoredPath>,
    /// If not, nothing is copied, and the checkpoint serves only to find what the policy refuses.
    pub undoable: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct StoredPath(#[serde(with = "any_path")] pub PathBuf);

impl Scope {
    /// Takes each jail with whether it is enforced in full. `None` means that none of them can write.
    pub fn of<'a>(jails: impl Iterator<Item = (&'a Jail, bool)>) -> io::Result<Option<Self>> {
        let mut scope = Self { roots: BTreeSet::new(), skipped: BTreeSet::new(), undoable: true };
        for (jail, enforced) in jails.filter(|(jail, _)| !jail.write.is_empty()) {
            scope.roots.extend(jail.write.iter().cloned().map(StoredPath));
            let frozen = jail.freeze.iter().filter(|_| enforced);
            scope.skipped.extend(jail.hide.iter().chain(frozen).cloned().map(StoredPath));
        }
        let (mut files, mut bytes, mut fits) = (0, 0, true);
        scope.walk(|path, stat| {
            let is_file = stat.kind == FileKind::File;
            (files, bytes) = (files + 1, bytes + if is_file { stat.size } else { 0 });
            fits &= files <= MAX_FILES
                && bytes <= MAX_BYTES
                && (!is_file || rustix::fs::access(path, Access::READ_OK).is_ok());
            Ok(fits)
        })?;
        scope.undoable = fits;
        Ok(Some(scope).filter(|scope| !scope.roots.is_empty()))
    }

    /// Visits everything that it covers, entering a folder if `visit` answers `true`.
    pub fn walk(&self, mut visit: impl FnMut(&Path, &Stat) -> io::Result<bool>) -> io::Result<()> {
        for StoredPath(root) in &self.roots {
            disk::walk(root, |path, stat| {
                let own_root = path == root || !self.roots.contains(path);
                if own_root && self.includes(path, stat) { visit(path, stat) } else { Ok(false) }
            })?;
        }
        Ok(())
    }

    pub fn covers(&self, path: &Path) -> bool {
        let nearest =
            path.ancestors().find(|above| self.roots.contains(*above) || self.skipped.contains(*above));
        nearest.is_some_and(|nearest| self.roots.contains(nearest))
    }

    /// Pipes and sockets hold nothing to restore.
    pub fn includes(&self, path: &Path, stat: &Stat) -> bool {
        let annex = format!("{UNDO_FOLDER_PREFIX}-{}", rustix::process::geteuid().as_raw());
        stat.kind != FileKind::Other && !path.ends_with(annex) && self.covers(path)
    }
}

impl std::borrow::Borrow<Path> for StoredPath {
    fn borrow(&self) -> &Path {
        &self.0
    }
}
