//! Why a program was not started.

use std::io;
use std::path::PathBuf;

use crate::Gap;

/// Why a program was not started.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The jail has gaps that the caller had not accepted.
    #[error("this system cannot confine the program as asked: {}", list(.0))]
    Unenforceable(Vec<Gap>),
    /// A path of the jail is relative, leads through a link or cannot be opened.
    #[error("cannot confine a program to {}: {source}", path.display())]
    Path { path: PathBuf, source: io::Error },
    /// The working folder lies in none of the jail's roots.
    #[error("the program may not read its working folder {}", .0.display())]
    WorkingFolder(PathBuf),
    /// The system refused to build the jail or to run the program.
    #[error("cannot start {}: {source}", program.display())]
    Start { program: PathBuf, source: io::Error },
}

fn list(gaps: &[Gap]) -> String {
    gaps.iter().map(Gap::to_string).collect::<Vec<_>>().join("; ")
}
