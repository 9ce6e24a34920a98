//! What a backup needs to know of the state folder. Whatever is not named here is saved as it is.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use jiff::Timestamp;

pub const DATABASE: &str = "moltbot.db";
pub const CONFIG: &str = "moltbot.json";
pub const CREDENTIALS: &str = "credentials";
/// Where backups go by default: they hold keys, and no rule lets an agent read the state folder.
pub const BACKUPS: &str = "backups";

/// Earlier copies, what can be made again, and what means something only to the processes of one machine.
const STAYING: [&str; 10] = [
    BACKUPS,
    "before-import",
    "browser",
    "bundled-skills",
    "cache",
    "containers",
    "gateway.json",
    "logs",
    "spending",
    "toolchains",
];

/// Whether this part of the state folder is neither saved, nor touched by a restore.
pub fn stays(path: &Path) -> bool {
    let is_lock = path.extension().is_some_and(|extension| extension == "lock");
    STAYING.iter().any(|name| path.starts_with(name)) || (is_lock && path.iter().count() == 1)
}

/// Whether it is one of the files that SQLite keeps beside a database of ours.
pub fn is_beside_a_database(path: &Path) -> bool {
    let is_ours = path.iter().count() == 1 || path.starts_with(CREDENTIALS);
    is_ours && ["db-wal", "db-shm", "db-journal"].iter().any(|end| path.extension() == Some(end.as_ref()))
}

/// Whether it is a database that may be in use, and so cannot be read as a file.
pub fn is_database(path: &Path) -> bool {
    path == Path::new(DATABASE) || (path.starts_with(CREDENTIALS) && path.extension() == Some("db".as_ref()))
}

/// The present time, for a file's name.
pub fn stamp() -> String {
    Timestamp::now().strftime("%Y%m%dT%H%M%SZ").to_string()
}

pub fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}
