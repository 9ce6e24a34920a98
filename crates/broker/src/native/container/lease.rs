//! A file for each container, written before it exists and locked by the process that answers for it. One that
//! nobody has locked was left by a crash.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::ContainerStore;
use super::docker::Docker;

#[derive(Serialize, Deserialize)]
pub(super) struct Terms {
    pub docker: Docker,
    pub scope: String,
    /// The host folders that the container can change.
    pub writable: Vec<PathBuf>,
    /// The paths in those that it cannot move, since they are mount points.
    pub pinned: BTreeSet<PathBuf>,
}

pub(super) struct Lease {
    /// The container's, and the file's.
    pub name: String,
    pub terms: Terms,
    path: PathBuf,
    file: File,
}

impl Lease {
    pub fn take(store: &ContainerStore, terms: Terms) -> io::Result<Self> {
        let name = format!("moltbot-{}", Uuid::new_v4().simple());
        fs::create_dir_all(folder(store))?;
        let path = folder(store).join(&name);
        let mut file = File::create_new(&path)?;
        file.lock()?;
        file.write_all(&serde_json::to_vec(&terms)?)?;
        file.sync_all()?;
        Ok(Self { name, terms, path, file })
    }

    /// Kills and removes the container. If Docker cannot, the lease stays for the next start.
    pub fn destroy(self) -> Result<(), String> {
        match self.terms.docker.run(["rm", "--force", "--volumes", &self.name]) {
            Err(why) if !why.contains("No such container") && !why.contains("already in progress") => {
                Err(format!("cannot remove the container {}: {why}", self.name))
            }
            _ => {
                self.release();
                Ok(())
            }
        }
    }

    /// For a container that does not exist.
    pub fn release(self) {
        // Whoever destroyed the container's session has removed it already.
        let _ = fs::remove_file(self.path);
    }
}

pub(super) fn all(store: &ContainerStore) -> io::Result<Vec<Lease>> {
    let read = |entry: fs::DirEntry| {
        let (path, name) = (entry.path(), entry.file_name().into_string().ok()?);
        let file = File::open(&path).ok()?;
        Some(Lease { name, terms: serde_json::from_reader(io::BufReader::new(&file)).ok()?, path, file })
    };
    match fs::read_dir(folder(store)) {
        Ok(entries) => Ok(entries.flatten().filter_map(read).collect()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

pub(super) fn destroy_abandoned(store: &ContainerStore) -> io::Result<()> {
    destroy_where(store, |lease| lease.file.try_lock().is_ok())
}

pub(super) fn destroy_scope(store: &ContainerStore, scope: &str) -> io::Result<()> {
    destroy_where(store, |lease| lease.terms.scope == scope)
}

fn destroy_where(store: &ContainerStore, is_due: impl Fn(&Lease) -> bool) -> io::Result<()> {
    for why in all(store)?.into_iter().filter(is_due).filter_map(|lease| lease.destroy().err()) {
        tracing::warn!("{why}");
    }
    Ok(())
}

fn folder(store: &ContainerStore) -> PathBuf {
    store.0.join("leases")
}
