//! Reading many files of one folder, without comparing each with every rule.
//!
//! A rule covers all that lies below what it matches. So a file is decided as its folder is, unless something
//! singles it out: a rule, guard or grant that names it, or a wildcard that tells the two apart.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{
    Access, FilePolicy, FileRequest, SYSTEM_FOLDERS, Shape, file_grants, is_state_folder, is_undo_folder,
};
use crate::pattern::{Case, Pattern, below, name_in};
use crate::{Grant, Reason, Verdict};

/// A folder that may be read, and what could set one of its files apart.
#[derive(Debug)]
pub struct ReadableFolder<'a> {
    path: PathBuf,
    reason: Reason,
    named: Vec<OsString>,
    /// Each with whether it matches the folder.
    globs: Vec<(&'a Pattern, bool)>,
}

impl FilePolicy {
    pub fn readable_folder(&self, path: &Path, grants: &[Grant]) -> Option<ReadableFolder<'_>> {
        let request = FileRequest { access: Access::Read, path, shape: Shape::Folder };
        let decision =
            self.decide(request, grants).ok().filter(|decision| decision.verdict == Verdict::Allow)?;
        let named = (self.named_paths().chain(file_grants(grants).map(|(_, base, _)| base)))
            .chain(SYSTEM_FOLDERS.iter().map(Path::new))
            .filter_map(|named| below(path, named, Case::Ignored)?.iter().next());
        let globs = self.globs().map(|(glob, _)| glob);
        Some(ReadableFolder {
            path: path.to_owned(),
            reason: decision.reason,
            named: named.map(Into::into).collect(),
            globs: globs.map(|glob| (glob, glob.matches(path))).collect(),
        })
    }
}

impl ReadableFolder<'_> {
    /// Whether `file` is one of the folder's own, and may be read for the same [`reason`](Self::reason).
    /// If not, it needs a decision of its own.
    pub fn covers(&self, file: &Path) -> bool {
        name_in(&self.path, file).is_some_and(|name| {
            !is_undo_folder(name)
                && !is_state_folder(name)
                && !self.named.iter().any(|named| named.eq_ignore_ascii_case(name))
                && self.globs.iter().all(|(glob, matches_folder)| glob.matches(file) == *matches_folder)
        })
    }

    pub fn reason(&self) -> &Reason {
        &self.reason
    }
}
