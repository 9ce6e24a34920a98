//! Standing instructions: the files that tell later sessions what to do, or that run by themselves.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::places::resolve_noting_links;
use crate::{Policy, Principal, ReadLink};

/// The one to which the owner's own words may be added unasked.
pub const MEMORY_FILE: &str = "MEMORY.md";

const IN_A_WORKSPACE: [&str; 11] = [
    "AGENTS.md",
    "SOUL.md",
    "USER.md",
    "IDENTITY.md",
    "TOOLS.md",
    "HEARTBEAT.md",
    "BOOT.md",
    "BOOTSTRAP.md",
    MEMORY_FILE,
    "skills",
    ".agents/skills",
];

/// Files and folders, which need not exist. They match in any letter case, as some disks do.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Instructions {
    roots: Vec<PathBuf>,
    /// The links on the way to them. Replacing one replaces the instructions.
    links: Vec<PathBuf>,
}

impl Instructions {
    /// Where a workspace keeps its own.
    pub fn of_workspace(workspace: &Path) -> impl Iterator<Item = PathBuf> {
        IN_A_WORKSPACE.iter().map(move |name| workspace.join(name))
    }

    /// Adds whatever an absolute path leads to.
    pub fn add(&mut self, path: &Path, read_link: ReadLink<'_>) {
        let root = resolve_noting_links(path, read_link, &mut self.links);
        if !self.roots.contains(&root) {
            self.roots.push(root);
        }
    }

    pub fn roots(&self) -> &[PathBuf] {
        &self.roots
    }

    /// Whether `path`, which has no link before its last part, is one of them or lies in one.
    pub fn covers(&self, path: &Path) -> bool {
        self.roots.iter().any(|root| begins_with(path, root))
            || self.links.iter().any(|link| begins_with(path, link) && begins_with(link, path))
    }

    /// Whether one of them lies below `path`, and so goes wherever it goes.
    pub fn lie_below(&self, path: &Path) -> bool {
        self.roots.iter().chain(&self.links).any(|root| begins_with(root, path))
    }
}

impl Policy {
    /// Names standing instructions besides those of its own workspace.
    #[must_use]
    pub fn with_instructions(mut self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        self.instructions.extend(paths);
        self
    }

    /// The standing instructions, by the links as they are now.
    pub fn instructions(&self, read_link: ReadLink<'_>) -> Instructions {
        let own =
            Instructions::of_workspace(&self.places.workspace).filter(|_| self.principal == Principal::Owner);
        let mut found = Instructions::default();
        own.chain(self.instructions.iter().cloned()).for_each(|path| found.add(&path, read_link));
        found
    }

    /// Whether a resolved path is a standing instruction by its own name.
    pub fn is_instruction(&self, path: &Path) -> bool {
        self.instructions(&|_| None).covers(path)
    }
}

fn begins_with(path: &Path, start: &Path) -> bool {
    let mut parts = path.iter();
    start.iter().all(|wanted| parts.next().is_some_and(|part| same_name(part, wanted)))
}

/// A disk that ignores case also takes `ſ` for `s`, and the Kelvin sign for `k`.
fn same_name(one: &OsStr, other: &OsStr) -> bool {
    let folded = |name: &OsStr| name.to_string_lossy().to_uppercase().to_lowercase();
    one.eq_ignore_ascii_case(other) || !(one.is_ascii() && other.is_ascii()) && folded(one) == folded(other)
}
