//! The compiled engine on disk. To the parent it is opaque: a worker checks it, and makes a new one if need be.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use tokio::sync::{Mutex, MutexGuard};

const PREFIX: &str = "quickjs-";
const FILE_NAME: &str = concat!("quickjs-", env!("ENGINE_ID"), ".bin");

pub struct Cache {
    dir: PathBuf,
    turn: Mutex<()>,
}

impl Cache {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir, turn: Mutex::new(()) }
    }

    /// Held while a worker starts, so that several starting together compile once.
    pub async fn lock(&self) -> MutexGuard<'_, ()> {
        self.turn.lock().await
    }

    /// Empty if there is none.
    pub async fn read(&self) -> Vec<u8> {
        tokio::fs::read(self.dir.join(FILE_NAME)).await.unwrap_or_default()
    }

    /// A failure costs the next worker time and nothing else, so it is only logged.
    pub async fn write(&self, engine: Vec<u8>) {
        let dir = self.dir.clone();
        let written = tokio::task::spawn_blocking(move || replace(&dir, &engine)).await;
        if let Err(error) = written.map_err(io::Error::other).flatten() {
            tracing::warn!("could not cache the compiled engine in {}: {error}", self.dir.display());
        }
    }
}

/// Another process sees the old file or the new one. A file torn by a power cut fails its checksum.
fn replace(dir: &Path, engine: &[u8]) -> io::Result<()> {
    fs::create_dir_all(dir)?;
    let mut file = NamedTempFile::new_in(dir)?;
    file.write_all(engine)?;
    file.persist(dir.join(FILE_NAME))?;

    for entry in fs::read_dir(dir)?.flatten() {
        if entry.file_name().to_str().is_some_and(|name| name.starts_with(PREFIX) && name != FILE_NAME) {
            // Another process may be clearing away other versions too.
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}
