//! The compiler's errors, each with the line that was written.

use std::fmt;

use serde::Deserialize;

use crate::project::MAIN_FILE;

/// Later errors mostly follow from the first ones.
const MAX_SHOWN: usize = 10;
/// How much of a long line is shown on either side of the mark.
const CONTEXT_CHARS: usize = 80;
const LEXING_ERROR: u32 = 3001;
const PARSE_ERROR: u32 = 3002;
const UNKNOWN_PACKAGE: u32 = 4020;

/// The errors in one source, in the order of their places.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Diagnostics {
    pub name: String,
    pub errors: Vec<Diagnostic>,
    text: String,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    /// Absent if the error is about the program as a whole.
    pub place: Option<Place>,
    /// MoonBit's number for this kind of error.
    pub code: u32,
    pub message: String,
}

/// Both count from 1, and columns count characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub line: usize,
    pub column: usize,
}

impl Diagnostic {
    /// Reads one line of the compiler's JSON. Warnings and other lines give nothing.
    pub(crate) fn parse(line: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Reported {
            level: String,
            error_code: u32,
            path: String,
            loc: String,
            message: String,
        }

        let Reported { level, error_code, path, loc, message } = serde_json::from_str(line).ok()?;
        let place = || {
            let (line, column) = loc.split('-').next()?.split_once(':')?;
            Some(Place { line: line.parse().ok()?, column: column.parse().ok()? })
        };
        let place = place().filter(|_| path.ends_with(MAIN_FILE));
        (level == "error").then_some(Self { place, code: error_code, message })
    }

    pub(crate) fn is_about_syntax(&self) -> bool {
        self.place.is_some() && matches!(self.code, LEXING_ERROR | PARSE_ERROR)
    }
}

impl Diagnostics {
    pub(crate) fn new(name: &str, text: &str, mut errors: Vec<Diagnostic>) -> Self {
        // What the compiler makes of text that it could not parse is noise.
        if errors.iter().any(Diagnostic::is_about_syntax) {
            errors.retain(Diagnostic::is_about_syntax);
        }
        errors.sort();
        errors.dedup();
        Self { name: name.into(), errors, text: text.into() }
    }

    fn show(&self, Diagnostic { place, code, message }: &Diagnostic) -> String {
        let heading = format!("error[E{code:04}]: {}", message.trim_end());
        let Some(Place { line, column }) = *place else {
            return format!("{heading}\n    in {}", self.name);
        };
        let written = self.text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
        let before = column.saturating_sub(1);
        let skipped = before.saturating_sub(CONTEXT_CHARS);
        let excerpt: String = written.chars().skip(skipped).take(2 * CONTEXT_CHARS).collect();
        let gutter = format!("      {line} | ");
        let indent = " ".repeat(gutter.len() + before - skipped);
        format!("{heading}\n    at {}:{line}:{column}\n{gutter}{excerpt}\n{indent}^", self.name)
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts: Vec<_> = self.errors.iter().take(MAX_SHOWN).map(|error| self.show(error)).collect();
        if self.errors.len() > MAX_SHOWN {
            parts.push(format!("and {} more", self.errors.len() - MAX_SHOWN));
        }
        if self.errors.iter().any(|error| error.code == UNKNOWN_PACKAGE) {
            parts.push(
                "Only core and @moltbot exist. @moltbot has files, HTTP, arguments and variables.".into(),
            );
        }
        f.write_str(&parts.join("\n"))
    }
}
