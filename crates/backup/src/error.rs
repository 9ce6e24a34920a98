//! What can go wrong with a backup.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {verb} {}: {cause}", path.display())]
    File { verb: &'static str, path: PathBuf, cause: io::Error },
    #[error("{} cannot be restored, and nothing was changed: {reason}", file.display())]
    Unusable { file: PathBuf, reason: String },
    #[error(
        "{} is not empty, and nothing was changed. With --move-aside, what is there is kept under another name",
        .0.display()
    )]
    Occupied(PathBuf),
    /// What was asked for makes no sense, and why.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Broker(#[from] moltbot_broker::Error),
    #[error(transparent)]
    Config(#[from] moltbot_config::Error),
    #[error(transparent)]
    Store(#[from] moltbot_store::Error),
}

/// For `map_err`.
pub fn cannot(verb: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::File { verb, path: path.to_owned(), cause }
}
