//! Compiled programs by the hash of their inputs. They lie in the state folder, which no guest can write.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{cmp, fs};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use tokio::task::spawn_blocking;

use crate::Error;

const MAX_MODULES: usize = 256;

pub struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// A file starts with the digest of the rest, so a damaged one is a miss.
    pub async fn get(&self, key: &str) -> Option<Vec<u8>> {
        let stored = tokio::fs::read(self.folder.join("modules").join(key)).await.ok()?;
        let (digest, module) = stored.split_at_checked(Sha256::output_size())?;
        (Sha256::digest(module).as_slice() == digest).then(|| module.to_vec())
    }

    /// A program that cannot be stored can still be run.
    pub async fn put(&self, key: &str, module: &[u8]) {
        let (folder, key) = (self.folder.join("modules"), key.to_owned());
        let content = [Sha256::digest(module).as_slice(), module].concat();
        if let Ok(Err(error)) = spawn_blocking(move || store(&folder, &key, &content)).await {
            tracing::warn!("cannot cache a MoonBit program: {error}");
        }
    }

    /// A folder for the compilers' temporary folders, named without links.
    pub fn scratch(&self) -> Result<PathBuf, Error> {
        let folder = self.folder.join("scratch");
        fs::create_dir_all(&folder).and_then(|()| folder.canonicalize()).map_err(Error::io(&folder))
    }
}

fn store(folder: &Path, key: &str, content: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    file.persist(folder.join(key))?;

    let written = |entry: &fs::DirEntry| entry.metadata()?.modified();
    let mut entries: Vec<_> = fs::read_dir(folder)?.flatten().collect();
    entries.sort_by_cached_key(|entry| cmp::Reverse(written(entry).unwrap_or(SystemTime::UNIX_EPOCH)));
    entries.iter().skip(MAX_MODULES).try_for_each(|entry| fs::remove_file(entry.path()))
}
