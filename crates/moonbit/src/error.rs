//! Why there is no module, in words for the model and the owner alike.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::Diagnostics;
use crate::project::MAX_SOURCE_BYTES;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Rejected(#[from] Diagnostics),
    #[error(
        "MoonBit is not installed. The owner can install it with `moltbot toolchain install moonbit`. \
         TypeScript runs without it."
    )]
    NotInstalled,
    #[error(
        "The MoonBit compiler was installed for {}, which is gone. The owner can mend that with \
         `moltbot toolchain install moonbit`.",
        .0.display()
    )]
    NodeGone(PathBuf),
    #[error("The MoonBit compiler is not started, because the agent may write to {}.", .0.display())]
    Writable(PathBuf),
    #[error("The program is not UTF-8 text.")]
    NotText,
    #[error(
        "The program is larger than the limit of {} MB. Keep data in a file and read it.",
        MAX_SOURCE_BYTES >> 20
    )]
    TooLarge,
    #[error("The MoonBit compiler was stopped at its time limit of {0:?}.")]
    TimeLimit(Duration),
    #[error("The MoonBit compiler failed: {0}")]
    Failed(String),
    #[error("The MoonBit compiler is not started: {0}")]
    Jail(moltbot_confine::Error),
    #[error("the MoonBit compiler needs `{0}`, which is not on the PATH: install Node.js, which includes it")]
    Missing(&'static str),
    #[error("`{program}` failed:\n{output}")]
    Helper { program: &'static str, output: String },
    #[error("cannot use {}: {error}", path.display())]
    Io { path: PathBuf, error: io::Error },
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::Io { path: path.into(), error }
    }

    pub(crate) fn failed(reason: impl ToString) -> Self {
        Self::Failed(reason.to_string())
    }
}
