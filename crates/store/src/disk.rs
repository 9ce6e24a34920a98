//! Files that only their owner can read and that survive a power cut.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::path::Path;

use crate::{Error, Result};

/// Options under which a file, if it is created, has mode 0600.
pub(crate) fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

/// Creates a folder and its missing parents with mode 0700.
pub(crate) fn create_folder(path: &Path) -> Result<()> {
    let missing: Vec<_> = path.ancestors().take_while(|folder| !folder.exists()).collect();
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).map_err(Error::file(path))?;
    missing.into_iter().try_for_each(sync_name).map_err(Error::file(path))
}

/// Makes a new file's entry in its folder durable, which syncing the file itself does not.
pub(crate) fn sync_name(path: &Path) -> io::Result<()> {
    match path.parent() {
        Some(folder) if cfg!(unix) && folder.is_dir() => File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}

/// Opens a file that exists only to be locked. The lock is the OS's, so it ends with its process.
pub(crate) fn lock_file(path: &Path) -> Result<File> {
    private().create(true).open(path).map_err(Error::file(path))
}

/// Runs file work off the async threads. It finishes even if the caller stops waiting.
pub(crate) async fn unblock<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|_| Error::Interrupted)?
}
