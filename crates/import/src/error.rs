//! What stops an import. Anything smaller is a line in the report.

use std::io;
use std::path::{Path, PathBuf};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "{} is not a state folder of Clawdbot, Moltbot or OpenClaw; that is usually ~/.openclaw or ~/.clawdbot",
        .0.display()
    )]
    NotAStateFolder(PathBuf),
    #[error("the config cannot be used here, so nothing was imported: {0}")]
    Unusable(String),
    #[error("{0:?} names no owner; write the app and one id, as in telegram:123456789")]
    Owner(String),
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Config(#[from] moltbot_config::Error),
    #[error(transparent)]
    Store(#[from] moltbot_store::Error),
}

pub(crate) fn cannot(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::Io { action, path: path.to_owned(), cause }
}
