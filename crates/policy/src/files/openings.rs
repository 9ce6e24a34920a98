//! The files that a policy opens, listed for its owner.

use std::path::PathBuf;

use super::file_grants;
use crate::{Access, FileRequest, Grant, Policy, Reason, Shape, Verdict};

/// A file or folder that a rule, a grant or the preset opens.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Opening {
    /// With its links resolved.
    pub path: PathBuf,
    /// Whether a wildcard picks only some of what is below `path`.
    pub is_partial: bool,
    pub is_writable: bool,
    pub reason: Reason,
    /// What it is, if a broad rule would have left it out.
    pub guarded_as: Option<&'static str>,
}

impl Policy {
    /// Whatever is open to reading or writing. A rule that a denial or a protection overrides is left out.
    pub fn openings(&self, grants: &[Grant]) -> Vec<Opening> {
        let ruled = self.files.allow.iter().map(|rule| {
            (rule.pattern.base.as_path(), rule.pattern.is_glob(), rule.writable, rule.reason.clone())
        });
        let granted = file_grants(self.usable(grants))
            .map(|(grant, path, writable)| (path, false, writable, Reason::Granted(grant.clone())));
        let mut openings = Vec::new();
        for (path, is_partial, writable, reason) in ruled.chain(granted) {
            let is_open = |access| {
                let decided = self.files.decide(FileRequest { access, path, shape: Shape::Folder }, grants);
                !decided.is_ok_and(|decision| decision.verdict == Verdict::Deny)
            };
            if is_open(Access::Read) {
                let is_writable = writable && is_open(Access::Write);
                let guard = self.files.guards.on(path, is_writable).next();
                let guarded_as = guard.map(|guard| guard.kind.description());
                openings.push(Opening { path: path.to_owned(), is_partial, is_writable, reason, guarded_as });
            }
        }
        openings
    }
}
