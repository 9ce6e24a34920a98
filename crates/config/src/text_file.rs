//! Reading the small text files that hold settings.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

/// The most that one settings file may hold, and that a config and its includes may hold together.
pub(crate) const MAX_BYTES: usize = 4 << 20;

/// Reads a regular file as UTF-8, or as the encoding that its byte order mark names.
pub(crate) fn read(path: &Path) -> io::Result<String> {
    // Opening a pipe would wait for a writer.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_BYTES >> 20)));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(io::Error::other("it is not UTF-8 text; save it again as UTF-8")),
    }
}

/// Whether nothing has this name. A dangling link is not absent: its owner meant settings to be there.
pub(crate) fn is_absent(path: &Path) -> bool {
    fs::symlink_metadata(path).is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
}
