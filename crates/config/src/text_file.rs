//! Reading and replacing the small text files that hold settings.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use tempfile::NamedTempFile;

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

/// Replaces a file's text in one step, keeping its mode and byte order mark. A new file is private.
pub(crate) fn replace(path: &Path, text: &str) -> io::Result<()> {
    let is_new = is_absent(path);
    let real = if is_new { std::path::absolute(path)? } else { fs::canonicalize(path)? };
    let folder = real.parent().ok_or(io::ErrorKind::IsADirectory)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    let mut start = Vec::new();
    if !is_new {
        // Renaming would pass over a file that its owner has made read-only, so ask to write it.
        let present = File::options().read(true).write(true).open(&real)?;
        draft.as_file().set_permissions(present.metadata()?.permissions())?;
        present.take(3).read_to_end(&mut start)?;
    }
    let marked = || std::iter::once(0xfeff).chain(text.encode_utf16());
    draft.write_all(&match start[..] {
        [0xef, 0xbb, 0xbf] => [&start, text.as_bytes()].concat(),
        [0xff, 0xfe, ..] => marked().flat_map(u16::to_le_bytes).collect(),
        [0xfe, 0xff, ..] => marked().flat_map(u16::to_be_bytes).collect(),
        _ => text.into(),
    })?;
    draft.as_file().sync_all()?;
    draft.persist(&real)?;
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// Whether nothing has this name. A dangling link is not absent: its owner meant settings to be there.
pub(crate) fn is_absent(path: &Path) -> bool {
    fs::symlink_metadata(path).is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
}
