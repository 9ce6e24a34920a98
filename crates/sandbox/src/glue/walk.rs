//! Walks a folder level by level, with many folders to a host call.

use std::mem;
use std::ops::ControlFlow;

use super::files::Files;
use crate::calls::{Call, DirEntry, Fault, FileKind};
use crate::run::Stream;

const MAX_ENTRIES: usize = 1_000_000;
const MAX_NOTES: usize = 5;

pub struct Entry<'a> {
    /// The root as it was given, and the rest.
    pub path: &'a str,
    pub name: &'a str,
    pub kind: FileKind,
    /// 1 for the root's own entries.
    pub depth: usize,
}

/// What could not be read, and why.
#[derive(Default)]
pub struct Skipped(pub Vec<(String, Fault)>);

/// Shows `visit` all below `root`, entering the folders for which it answers true. Links are not entered.
///
/// The owner may be asked about the root, which is "" for the working folder, and about nothing below it.
pub fn walk(
    files: Files,
    root: &str,
    skipped: &mut Skipped,
    mut visit: impl FnMut(&Entry) -> bool,
) -> Result<(), Fault> {
    let path = files.absolute(if root.is_empty() { "." } else { root });
    let mut listed: Vec<(String, Vec<DirEntry>)> =
        vec![(root.to_owned(), files.ask(&Call::ReadDir { path })?)];
    let (mut depth, mut seen) = (0, 0);
    while !listed.is_empty() {
        depth += 1;
        let mut folders = Vec::new();
        for (folder, entries) in mem::take(&mut listed) {
            let slash = if folder.is_empty() || folder.ends_with('/') { "" } else { "/" };
            for DirEntry { name, kind } in entries {
                let path = [&folder, slash, &name].concat();
                if visit(&Entry { path: &path, name: &name, kind, depth }) && kind == FileKind::Dir {
                    folders.push(path);
                }
            }
        }
        let take = |batch: &[String], answers: Vec<Result<Vec<DirEntry>, Fault>>, _| {
            for (folder, answer) in batch.iter().cloned().zip(answers) {
                match answer {
                    Ok(entries) => {
                        seen += entries.len();
                        listed.push((folder, entries));
                    }
                    Err(fault) => skipped.0.push((folder, fault)),
                }
            }
            if seen > MAX_ENTRIES { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        if files.in_batches(&folders, |paths| Call::ReadDirs { paths }, take)?.is_break() {
            let message = format!("there are more than {MAX_ENTRIES} entries; start from a smaller folder");
            return Err(Fault::new("EFBIG", message));
        }
    }
    Ok(())
}

impl Skipped {
    /// Tells the program's reader, so that part of a result does not pass for the whole.
    pub fn note(&self, files: Files, function: &str) {
        let line =
            |(path, fault): &(String, Fault)| format!("{function}: skipped {path}: {}\n", fault.message);
        let mut text: String = self.0.iter().take(MAX_NOTES).map(line).collect();
        if self.0.len() > MAX_NOTES {
            text += &format!("{function}: skipped {} more\n", self.0.len() - MAX_NOTES);
        }
        if !text.is_empty() {
            // The worker exits by itself once its parent is gone.
            let _ = files.link.output(Stream::Stderr, text.as_bytes());
        }
    }
}
