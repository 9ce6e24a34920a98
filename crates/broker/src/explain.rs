//! What the policy would say about a file, for the owner who wants to know. Nothing is asked or recorded.

use std::path::{Path, PathBuf};

use moltbot_policy::{Access, Decision, FileRequest, Grant, Policy, Shape};

use crate::disk;
use crate::files::shape_of;

/// The path as a run would resolve it, and the decision on it.
pub fn explain_file(policy: &Policy, access: Access, path: &Path, grants: &[Grant]) -> (PathBuf, Decision) {
    let real = |path| policy.places().real(path, &|link| std::fs::read_link(link).ok());
    let path = match path.parent().zip(path.file_name()) {
        // Removing a link leaves its target alone.
        Some((folder, name)) if access == Access::Remove && path != Path::new("~") => real(folder).join(name),
        _ => real(path),
    };
    let shape = disk::stat(&path).ok().flatten().map_or(Shape::File, |stat| shape_of(stat.kind));
    let decision = policy.decide_file(FileRequest { access, path: &path, shape }, grants);
    (path, decision)
}
