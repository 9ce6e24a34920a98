//! The supported part of the shell's language, and how brush's syntax tree is narrowed to it.

mod braces;
mod lower;
mod nesting;
mod words;

use std::panic;

const MAX_LINE_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("exec is not a shell and does not support {0}. Use the run tool and write this as a program.")]
    Unsupported(String),
    #[error(
        "exec does not support `&`. Quote it if it is part of a URL, set background: true to start a job, \
         or use the run tool."
    )]
    Ampersand,
    #[error(
        "With background: true the last pipeline cannot write to a file. \
         Leave out the redirect, and read its output with the process tool."
    )]
    BackgroundRedirect,
    #[error("The command line cannot be parsed: {0}.")]
    Malformed(String),
    #[error("The command line is beyond a limit: {0}. Use the run tool and write this as a program.")]
    Limit(String),
}

type Parsed<T> = Result<T, Refusal>;

fn unsupported<T>(part: impl Into<String>) -> Parsed<T> {
    Err(Refusal::Unsupported(part.into()))
}

fn malformed(error: impl ToString) -> Refusal {
    Refusal::Malformed(error.to_string())
}

/// Pipelines in the order written.
pub type Script = Vec<Step>;

pub struct Step {
    pub condition: Condition,
    pub negated: bool,
    pub commands: Vec<Command>,
}

/// What the status so far must be for a step to run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    Always,
    Success,
    Failure,
}

#[derive(Default)]
pub struct Command {
    pub assignments: Vec<(String, Word)>,
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
}

pub enum Redirect {
    Read(Word),
    /// A here-document or a here-string.
    Text(Word),
    Write {
        from: Descriptor,
        path: Word,
        append: bool,
    },
    Duplicate {
        from: Descriptor,
        to: Descriptor,
    },
}

#[derive(Clone, Copy)]
pub enum Descriptor {
    Out,
    Err,
}

pub type Word = Vec<Piece>;

pub struct Piece {
    pub kind: PieceKind,
    /// Quoted text is neither split nor matched against file names.
    pub quoted: bool,
}

pub enum PieceKind {
    Text(String),
    Variable(String),
    /// `${name:-word}` and its kin. With `or_empty`, an empty value counts as none.
    Conditional {
        name: String,
        or_empty: bool,
        operator: Operator,
        word: Word,
    },
    Status,
    Substitution(Script),
}

#[derive(Clone, Copy)]
pub enum Operator {
    Default,
    Alternative,
    Required,
}

pub fn parse(line: &str, background: bool) -> Parsed<Script> {
    if line.len() > MAX_LINE_BYTES {
        return Err(Refusal::Limit(format!("it is longer than {} MB", MAX_LINE_BYTES >> 20)));
    }
    let line = line.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    // brush panics on a number that does not fit, as in `{1..99999999999999999999}`.
    let script = panic::catch_unwind(|| lower::Lowering::default().script(&line))
        .map_err(|_| malformed("the parser gave up on it, perhaps on a very large number"))??;

    if background && script.last().is_some_and(Step::writes_file) {
        return Err(Refusal::BackgroundRedirect);
    }
    Ok(script)
}

impl Step {
    pub fn writes_file(&self) -> bool {
        let mut redirects = self.commands.iter().flat_map(|command| &command.redirects);
        redirects.any(
            |redirect| matches!(redirect, Redirect::Write { path, .. } if literal(path) != Some("/dev/null")),
        )
    }
}

/// The text of a word that is one piece of plain text.
fn literal(word: &[Piece]) -> Option<&str> {
    match word {
        [Piece { kind: PieceKind::Text(text), .. }] => Some(text),
        _ => None,
    }
}

impl Piece {
    fn quoted(text: impl Into<String>) -> Self {
        Self { kind: PieceKind::Text(text.into()), quoted: true }
    }
}
