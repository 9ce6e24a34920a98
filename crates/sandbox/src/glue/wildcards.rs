//! Sets of globs that go by character, where globset's own go by byte and `??` would miss 笔记.

use std::sync::LazyLock;

use globset::GlobBuilder;
use regex::{Captures, Regex, RegexSet, RegexSetBuilder};

use super::invalid;
use crate::calls::Fault;

/// An escaped backslash, or characters that globset has spelled as bytes.
static ESCAPES: LazyLock<Result<Regex, regex::Error>> =
    LazyLock::new(|| Regex::new(r"\\\\|(?:\\x[89a-f][0-9a-f])+"));

/// An empty set costs nothing to make or to ask.
pub struct Wildcards(Option<RegexSet>);

impl Wildcards {
    pub fn new(patterns: impl IntoIterator<Item: AsRef<str>>, ignore_case: bool) -> Result<Self, Fault> {
        let regexes = patterns.into_iter().map(|pattern| regex_of(pattern.as_ref()));
        let regexes = regexes.collect::<Result<Vec<_>, _>>()?;
        let build = || {
            RegexSetBuilder::new(&regexes).case_insensitive(ignore_case).dot_matches_new_line(true).build()
        };
        Ok(Self((!regexes.is_empty()).then(build).transpose().map_err(invalid)?))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn is_match(&self, path: &str) -> bool {
        self.0.as_ref().is_some_and(|set| set.is_match(path))
    }
}

pub fn is_valid(pattern: &str) -> bool {
    regex_of(pattern).is_ok()
}

fn regex_of(pattern: &str) -> Result<String, Fault> {
    let mut glob = GlobBuilder::new(pattern);
    let glob = glob.literal_separator(true).backslash_escape(true).empty_alternates(true).build();
    let by_byte = glob.map_err(invalid)?.regex().trim_start_matches("(?-u)").to_owned();
    if pattern.is_ascii() {
        return Ok(by_byte);
    }
    let characters = |escapes: &Captures| match hex::decode(escapes[0].replace(r"\x", "")) {
        Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        Err(_) => escapes[0].to_owned(),
    };
    Ok(ESCAPES.as_ref().map_err(invalid)?.replace_all(&by_byte, characters).into_owned())
}
