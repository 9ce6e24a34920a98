//! What goes wrong while loading. Messages name keys and never quote values, since any value may be a secret.

use std::path::{Path, PathBuf};
use std::{fmt, io};

/// Why the configuration, or something kept beside it, cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file says something that cannot be accepted.
    #[error(transparent)]
    Invalid(#[from] Diagnostic),
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("cannot find your home folder; set HOME to it")]
    NoHome,
    #[error("{0:?} is not a profile name; use up to 64 letters, digits, `-` and `_`")]
    Profile(String),
    #[error("MOLTBOT_GATEWAY_PORT must be a port number from 0 to 65535")]
    PortVariable,
    #[error("there is no agent {id:?}; the agents are: {}", known.join(", "))]
    UnknownAgent { id: String, known: Vec<String> },
}

impl Error {
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }
}

/// A remark about a place in a file, shown as `file:line: key: message`.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Diagnostic {
    pub file: PathBuf,
    pub line: Option<usize>,
    /// The key as it was written, such as `agents.list[0].id`.
    pub key: Option<String>,
    pub message: String,
}

impl Diagnostic {
    pub(crate) fn new(file: &Path, line: Option<usize>, message: impl Into<String>) -> Self {
        Self { file: file.to_owned(), line, key: None, message: message.into() }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        if let Some(key) = &self.key {
            write!(f, ": {key}")?;
        }
        write!(f, ": {}", self.message)
    }
}
