//! What can go wrong with stored data.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    /// The cause is shared because one failed commit fails every write in its group.
    #[error("the database failed: {0}")]
    Database(Arc<rusqlite::Error>),
    #[error("cannot open the database {}: {cause}", path.display())]
    Open { path: PathBuf, cause: Arc<rusqlite::Error> },
    #[error(
        "{} was written by a newer Moltbot (its version is {found}, and this one knows up to {known}). \
         Upgrade Moltbot; nothing was changed",
        path.display()
    )]
    NewerDatabase { path: PathBuf, found: u32, known: u32 },
    #[error("a stored record is not the JSON it should be: {0}")]
    Json(serde_json::Error),
    #[error("a storage operation stopped before it finished")]
    Interrupted,
}

impl Error {
    /// For `map_err`: names the file that an operation failed on.
    pub fn file(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause }
    }

    /// Whether the same write can be expected to work once there is room.
    pub fn is_disk_full(&self) -> bool {
        match self {
            Self::File { cause, .. } => {
                matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
            }
            Self::Database(cause) => cause.sqlite_error_code() == Some(rusqlite::ErrorCode::DiskFull),
            _ => false,
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        Self::Database(Arc::new(cause))
    }
}

impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Self {
        Self::Json(cause)
    }
}
