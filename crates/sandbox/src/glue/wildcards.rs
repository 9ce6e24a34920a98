//! Sets of globs that go by character. globset goes by byte, so that `??` would miss 笔记.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};
use regex::{Captures, Regex};

use super::invalid;
use crate::calls::Fault;

const MAX_ALTERNATIVES: usize = 100_000;

pub struct Wildcards {
    /// Those for which it makes no difference, which is most.
    by_byte: GlobSet,
    by_character: Vec<Regex>,
}

impl Wildcards {
    pub fn new(patterns: impl IntoIterator<Item: AsRef<str>>, ignore_case: bool) -> Result<Self, Fault> {
        let (mut by_byte, mut by_character) = (GlobSetBuilder::new(), Vec::new());
        for pattern in patterns {
            let pattern = pattern.as_ref();
            let glob = parse(pattern, ignore_case).map_err(invalid)?;
            if pattern.contains(['?', '[']) || ignore_case && !pattern.is_ascii() {
                by_character.push(in_characters(&glob).map_err(invalid)?);
            } else {
                by_byte.add(glob);
            }
        }
        Ok(Self { by_byte: by_byte.build().map_err(invalid)?, by_character })
    }

    pub fn is_empty(&self) -> bool {
        self.by_byte.is_empty() && self.by_character.is_empty()
    }

    pub fn is_match(&self, path: &str) -> bool {
        !self.by_byte.is_empty() && self.by_byte.is_match(path)
            || self.by_character.iter().any(|regex| regex.is_match(path))
    }
}

/// The globs for single names that a pattern starts with a dot, within braces too.
pub fn dotted_names(pattern: &str) -> Result<BTreeSet<String>, Fault> {
    let has_dotted_choice = ["{.", ",.", "/.", "}."].iter().any(|start| pattern.contains(start));
    let (mut names, mut pending) = (BTreeSet::new(), vec![pattern.to_owned()]);
    for _ in 0..MAX_ALTERNATIVES {
        let Some(pattern) = pending.pop() else { return Ok(names) };
        let innermost =
            pattern.split_once('}').and_then(|(head, after)| Some((head.rsplit_once('{')?, after)));
        match innermost.filter(|_| has_dotted_choice) {
            Some(((before, choices), after)) if !before.ends_with('\\') => {
                pending.extend(choices.split(',').map(|choice| [before, choice, after].concat()));
            }
            _ => {
                let is_dotted = |name: &&str| name.starts_with('.') && parse(name, false).is_ok();
                names.extend(pattern.split('/').filter(is_dotted).map(str::to_owned));
            }
        }
    }
    Err(invalid(format!("the braces of a pattern stand for more than {MAX_ALTERNATIVES} others")))
}

fn parse(pattern: &str, ignore_case: bool) -> Result<Glob, globset::Error> {
    let mut glob = GlobBuilder::new(pattern);
    glob.literal_separator(true)
        .backslash_escape(true)
        .empty_alternates(true)
        .case_insensitive(ignore_case)
        .build()
}

fn in_characters(glob: &Glob) -> Result<Regex, regex::Error> {
    /// An escaped backslash, or characters that are spelled as bytes.
    static ESCAPES: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(r"\\\\|(?:\\x[89a-f][0-9a-f])+"));
    let escapes = ESCAPES.as_ref().map_err(Clone::clone)?;
    let characters = |escapes: &Captures| match hex::decode(escapes[0].replace(r"\x", "")) {
        Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        Err(_) => escapes[0].to_owned(),
    };
    Regex::new(&escapes.replace_all(glob.regex(), characters).replacen("(?-u)", "(?s)", 1))
}
