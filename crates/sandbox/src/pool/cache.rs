//! The compiled engine and modules on disk. To the parent they are opaque: a worker checks them, and they are
//! made again if need be.

use std::cmp::Reverse;
use std::fs::{self, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::NamedTempFile;
use tokio::fs::File;
use tokio::sync::{Mutex, MutexGuard};

const PREFIX: &str = "quickjs-";
const FILE_NAME: &str = concat!("quickjs-", env!("ENGINE_ID"), ".bin");
const MODULES: &str = "modules";
/// Beyond this, the modules that were compiled longest ago are dropped.
const MAX_MODULES_BYTES: u64 = 2 << 30;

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

    /// The engine and its length, if there is one.
    pub async fn open(&self) -> Option<(File, u64)> {
        let file = File::open(self.dir.join(FILE_NAME)).await.ok()?;
        let length = file.metadata().await.ok().filter(Metadata::is_file)?.len();
        Some((file, length))
    }

    pub async fn write(&self, engine: Vec<u8>) {
        self.change(move |dir| replace(dir, FILE_NAME, &engine).and_then(|()| remove_other_engines(dir)))
            .await;
    }

    /// Empty if there is none.
    pub async fn read_module(&self, key: &str) -> Vec<u8> {
        tokio::fs::read(self.dir.join(MODULES).join(key)).await.unwrap_or_default()
    }

    pub async fn write_module(&self, key: &str, compiled: Arc<Vec<u8>>) {
        let (dir, key) = (self.dir.join(MODULES), key.to_owned());
        self.change(move |_| replace(&dir, &key, &compiled).and_then(|()| remove_oldest(&dir))).await;
    }

    pub async fn remove_module(&self, key: &str) {
        // It may never have been compiled.
        let _ = tokio::fs::remove_file(self.dir.join(MODULES).join(key)).await;
    }

    /// A failure costs the next worker time and nothing else, so it is only logged.
    async fn change(&self, work: impl FnOnce(&Path) -> io::Result<()> + Send + 'static) {
        let dir = self.dir.clone();
        let written = tokio::task::spawn_blocking(move || work(&dir)).await;
        if let Err(error) = written.map_err(io::Error::other).flatten() {
            tracing::warn!("could not cache compiled code in {}: {error}", self.dir.display());
        }
    }
}

/// Another process sees the old file or the new one. A file torn by a power cut fails its checksum.
fn replace(dir: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(dir)?;
    let mut file = NamedTempFile::new_in(dir)?;
    file.write_all(bytes)?;
    file.persist(dir.join(name))?;
    Ok(())
}

fn remove_oldest(dir: &Path) -> io::Result<()> {
    let mut files: Vec<_> = fs::read_dir(dir)?
        .flatten()
        .filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)))
        .collect();
    files.sort_by_key(|(_, file)| Reverse(file.modified().ok()));
    let mut total = 0;
    for (path, file) in files {
        total += file.len();
        if total > MAX_MODULES_BYTES {
            // Another process may be making room too.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

fn remove_other_engines(dir: &Path) -> io::Result<()> {
    for entry in fs::read_dir(dir)?.flatten() {
        if entry.file_name().to_str().is_some_and(|name| name.starts_with(PREFIX) && name != FILE_NAME) {
            // Another process may be clearing away other versions too.
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}
