//! File name patterns, matched against folders that the host lists.

use brush_parser::pattern::pattern_to_regex_str;
use regex::Regex;

use super::shell::{Shell, is_absent};
use super::{Halt, Outcome};
use crate::calls::{Call, DirEntry, FileKind};

/// The most paths that a pattern may match at any one level.
const MAX_MATCHES: usize = 100_000;
/// No file has a name this long, and URLs and JSON are spared the compiling.
const MAX_PATTERN_BYTES: usize = 1024;

/// One argument before matching.
#[derive(Default)]
pub struct Pattern {
    text: String,
    /// The same, with a backslash before each special character that was quoted.
    escaped: String,
    is_wild: bool,
}

impl Pattern {
    pub fn push(&mut self, text: &str, quoted: bool) {
        self.text.push_str(text);
        self.is_wild |= !quoted && text.contains(['*', '?', '[']);
        for character in text.chars() {
            if character == '\\' || quoted && matches!(character, '*' | '?' | '[' | ']') {
                self.escaped.push('\\');
            }
            self.escaped.push(character);
        }
    }
}

impl Shell<'_> {
    /// The matching paths in order, or the pattern's own text if there are none.
    pub fn glob(&self, pattern: Pattern) -> Outcome<Vec<String>> {
        if !pattern.is_wild || pattern.text.contains("://") {
            return Ok(vec![pattern.text]);
        }
        let mut paths = vec![String::new()];
        let mut are_listed = false;
        let mut levels = pattern.text.split('/').zip(pattern.escaped.split('/')).peekable();
        let mut any_wild = false;
        while let Some((text, escaped)) = levels.next() {
            let slash = if levels.peek().is_some() { "/" } else { "" };
            let matcher = matcher(text, escaped);
            are_listed = matcher.is_some();
            any_wild |= are_listed;
            let Some(matcher) = matcher else {
                self.charge(paths.len() * text.len())?;
                paths.iter_mut().for_each(|path| path.extend([text, slash]));
                continue;
            };
            let wanted = |entry: &DirEntry| {
                (slash.is_empty() || matches!(entry.kind, FileKind::Dir | FileKind::Link))
                    && (text.starts_with('.') || !entry.name.starts_with('.'))
                    && matcher.is_match(&entry.name)
            };
            for folder in std::mem::take(&mut paths) {
                let entries = self.list(&folder)?.into_iter().filter(wanted);
                paths.extend(entries.map(|entry| format!("{folder}{}{slash}", entry.name)));
                if paths.len() > MAX_MATCHES {
                    return Err(Halt::Abort(format!(
                        "{} matches more than {MAX_MATCHES} paths.",
                        pattern.text
                    )));
                }
            }
        }
        let mut found = Vec::new();
        for path in paths {
            if are_listed || any_wild && self.stat(&path, path.ends_with('/'))?.is_some() {
                found.push(path);
            }
        }
        found.sort();
        Ok(if found.is_empty() { vec![pattern.text] } else { found })
    }

    fn list(&self, folder: &str) -> Outcome<Vec<DirEntry>> {
        let folder = if folder.is_empty() { "." } else { folder };
        match self.ask(&Call::ReadDir { path: self.path(folder) }) {
            Err(fault) if is_absent(&fault) => Ok(Vec::new()),
            other => other.map_err(Halt::about(folder)),
        }
    }
}

/// `None` for a name that stands for itself.
fn matcher(text: &str, escaped: &str) -> Option<Regex> {
    let is_wild = text.contains(['*', '?']) || text.contains('[') && text.contains(']');
    if !is_wild || escaped.len() > MAX_PATTERN_BYTES {
        return None;
    }
    Regex::new(&format!("(?s)^{}$", pattern_to_regex_str(escaped, false).ok()?)).ok()
}
