//! The gateway token that Moltbot makes for itself when the owner gives none.

use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::paths::create_private_dir;
use crate::{Diagnostic, Error, Paths, Secret, text_file};

const FILE_NAME: &str = "gateway-token";

pub(crate) fn existing(paths: &Paths) -> Option<Secret> {
    text_file::read(&paths.credentials_dir().join(FILE_NAME)).ok().map(|token| Secret::new(token.trim()))
}

/// Reads the stored token, making it first if there is none.
pub(crate) fn stored(paths: &Paths) -> Result<Secret, Error> {
    let folder = paths.credentials_dir();
    let file = folder.join(FILE_NAME);
    if text_file::is_absent(&file) {
        paths.ensure_state_dir()?;
        create_private_dir(&folder)?;
        create(&folder, &file).map_err(Error::io("create", &file))?;
    }
    match text_file::read(&file).map_err(Error::io("read", &file))?.trim() {
        "" => Err(Diagnostic::new(&file, None, "is empty; delete it to have a new token made").into()),
        token => Ok(Secret::new(token)),
    }
}

/// The file appears whole, with mode 0600, and never replaces another, so racing processes agree on one token.
fn create(folder: &Path, file: &Path) -> io::Result<()> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
    let mut draft = NamedTempFile::new_in(folder)?;
    writeln!(draft, "{}", hex::encode(random))?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(file) {
        Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}
