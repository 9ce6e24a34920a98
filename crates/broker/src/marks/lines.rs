//! A note is marked line by line, since one day's file holds both the owner's words and what a page said.
//!
//! Only digests are stored, so a note that is deleted is forgotten.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::disk;

/// A longer note is marked as a whole.
const MAX_NOTE_BYTES: u64 = 1 << 20;

pub(super) fn is_note(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
        && path.ancestors().any(|above| above.ends_with("memory") || above.ends_with("MEMORY.md"))
}

/// `None` for what cannot be told apart into lines.
pub(super) fn text_at(path: &Path) -> Option<String> {
    let mut text = String::new();
    disk::open(path).ok()?.0.take(MAX_NOTE_BYTES + 1).read_to_string(&mut text).ok()?;
    Some(text).filter(|text| text.len() as u64 <= MAX_NOTE_BYTES)
}

/// It outlasts a change of spacing, line ends or bullets. A line with nothing else on it has none.
pub(super) fn digest(line: &str) -> Option<String> {
    let is_layout = |c: &char| c.is_whitespace() || c.is_ascii_punctuation() || *c == '\u{feff}';
    let content: String = line.chars().filter(|c| !is_layout(c)).collect();
    (!content.is_empty()).then(|| hex::encode(&Sha256::digest(content)[..12]))
}

pub(super) fn trimmed(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim()
}

pub(super) fn digests(text: &str) -> BTreeSet<String> {
    text.lines().filter_map(digest).collect()
}

pub(super) fn is_among(line: &str, digests: &BTreeSet<String>) -> bool {
    digest(line).is_some_and(|digest| digests.contains(&digest))
}

/// The lines that have one of these digests, numbered from 1.
pub(super) fn marked(text: &str, digests: &BTreeSet<String>) -> Vec<(usize, String)> {
    let numbered = text.lines().enumerate().filter(|(_, line)| is_among(line, digests));
    numbered.map(|(index, line)| (index + 1, line.to_owned())).collect()
}
