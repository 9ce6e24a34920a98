//! Finds files by pattern, listing only the folders that could hold a match.

use serde::Deserialize;

use super::files::{Files, about};
use super::invalid;
use super::walk::{Entry, Skipped, walk};
use super::wildcards::{self, Wildcards};
use crate::calls::{Fault, FileKind};
use crate::worker::Link;

const WILD: [char; 5] = ['*', '?', '[', '{', '\\'];

/// Where to look.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Selection {
    pub cwd: String,
    patterns: Vec<String>,
    ignore: Vec<String>,
    /// If there are any, a file must match one of these too.
    only: Vec<String>,
    dot: bool,
    folders: bool,
    ignore_case: bool,
}

/// The files that paths, folders and patterns stand for.
#[derive(Default)]
pub struct Expansion {
    /// Asked for one by one.
    pub named: Vec<String>,
    /// Sorted, and without links.
    pub found: Vec<String>,
    pub skipped: Skipped,
}

struct Finder<'a> {
    files: Files<'a>,
    selection: &'a Selection,
    ignore: Wildcards,
    only: Wildcards,
    found: Vec<(String, FileKind)>,
    skipped: Skipped,
}

pub fn glob(link: &Link, selection: &Selection) -> Result<Vec<u8>, Fault> {
    let mut finder = Finder::new(link, selection)?;
    let mut found = Vec::new();
    for pattern in &selection.patterns {
        finder.add_matches(pattern)?;
        found.extend(finder.take(|kind| match pattern.ends_with('/') {
            true => kind == FileKind::Dir,
            false => kind != FileKind::Dir || selection.folders,
        }));
    }
    finder.skipped.note(finder.files, "glob");
    serde_json::to_vec(&sorted(found)).map_err(invalid)
}

/// The files for an archive.
pub fn expand(link: &Link, selection: &Selection) -> Result<Vec<u8>, Fault> {
    let Expansion { named, found, skipped } = selection.expand(link)?;
    skipped.note(Files { link, cwd: &selection.cwd }, "zip");
    serde_json::to_vec(&[named, found].concat()).map_err(invalid)
}

impl Selection {
    pub fn expand(&self, link: &Link) -> Result<Expansion, Fault> {
        let mut finder = Finder::new(link, self)?;
        let mut named = Vec::new();
        for path in &self.patterns {
            // A file may well be called `[id].tsx`.
            match finder.files.stat(path) {
                Ok(stat) if stat.kind == FileKind::Dir => finder.add_below(tidy(path), "**")?,
                Ok(_) => named.push(path.clone()),
                Err(_) if path.contains(WILD) => finder.add_matches(path)?,
                Err(fault) => return Err(about(path)(fault)),
            }
        }
        let mut found = sorted(finder.take(|kind| kind == FileKind::File));
        found.retain(|path| !named.contains(path));
        Ok(Expansion { named, found, skipped: finder.skipped })
    }
}

impl<'a> Finder<'a> {
    fn new(link: &'a Link, selection: &'a Selection) -> Result<Self, Fault> {
        let anywhere = |pattern: &str| {
            let pattern = tidy(pattern).trim_end_matches('/');
            if pattern.contains('/') { pattern.to_owned() } else { format!("**/{pattern}") }
        };
        // Leaving out the folder itself saves listing it.
        let ignore = selection.ignore.iter().map(|pattern| match tidy(pattern).strip_suffix("/**") {
            Some(folder) => format!("{{{folder},{folder}/**}}"),
            None => anywhere(pattern),
        });
        Ok(Self {
            files: Files { link, cwd: &selection.cwd },
            selection,
            ignore: Wildcards::new(ignore, selection.ignore_case)?,
            only: Wildcards::new(
                selection.only.iter().map(|pattern| anywhere(pattern)),
                selection.ignore_case,
            )?,
            found: Vec::new(),
            skipped: Skipped::default(),
        })
    }

    /// The paths that have been found since the last call, of the kinds that are wanted.
    fn take(&mut self, wanted: impl Fn(FileKind) -> bool) -> Vec<String> {
        self.found.drain(..).filter(|(_, kind)| wanted(*kind)).map(|(path, _)| path).collect()
    }

    fn add_matches(&mut self, pattern: &str) -> Result<(), Fault> {
        let pattern = tidy(pattern).trim_end_matches('/');
        let plain = pattern.split(WILD).next().unwrap_or_default();
        let (root, rest) = pattern.split_at(plain.rfind('/').map_or(0, |slash| slash + 1));
        match self.add_below(root, rest) {
            Err(fault) if matches!(fault.code.as_str(), "ENOENT" | "ENOTDIR") => Ok(()),
            other => other,
        }
    }

    fn add_below(&mut self, root: &str, pattern: &str) -> Result<(), Fault> {
        let Selection { dot, ignore_case, .. } = *self.selection;
        let matcher = Wildcards::new((pattern != "**").then_some(pattern), ignore_case)?;
        let deepest = if pattern.contains("**") { usize::MAX } else { pattern.split('/').count() };
        let patterns = self.selection.only.iter().map(String::as_str).chain([pattern]);
        let named = patterns.map(wildcards::dotted_names).collect::<Result<Vec<_>, _>>()?;
        let dotted = Wildcards::new(named.iter().flatten(), ignore_case)?;
        let is_hidden = |name: &str| match name {
            ".git" => !named.iter().any(|names| names.contains(name)),
            _ => name.starts_with('.') && !dot && !dotted.is_match(name),
        };
        let start = root.len() + usize::from(!root.is_empty() && !root.ends_with('/'));

        let visit = |&Entry { path, name, kind, depth }: &Entry| {
            let below = path.get(start..).unwrap_or(path);
            let is_in = |set: &Wildcards| set.is_match(path) || set.is_match(below);
            if is_hidden(name) || is_in(&self.ignore) {
                return false;
            }
            if (matcher.is_empty() || matcher.is_match(below)) && (self.only.is_empty() || is_in(&self.only))
            {
                self.found.push((path.to_owned(), kind));
            }
            depth < deepest
        };
        walk(self.files, root, &mut self.skipped, visit).map_err(about(if root.is_empty() {
            "."
        } else {
            root
        }))
    }
}

fn tidy(path: &str) -> &str {
    if path == "." { "" } else { path.trim_start_matches("./") }
}

fn sorted(mut paths: Vec<String>) -> Vec<String> {
    paths.sort();
    paths.dedup();
    paths
}
