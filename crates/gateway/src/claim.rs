//! Which gateway owns a state folder, and where it listens.
//!
//! Ownership is an OS lock, so it ends with the process however that dies. The recorded address counts only
//! while the lock is held: after a crash the port may belong to any program, which must not be sent the token.

use std::fs::{self, File, TryLockError};
use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use moltbot_protocol::Fingerprint;
use serde::{Deserialize, Serialize};

use crate::Error;

const LOCK_FILE: &str = "gateway.lock";
const RECORD_FILE: &str = "gateway.json";
const RECORD_VERSION: u32 = 1;

/// An owner that is starting or stopping has no address. It is waited for in this many pauses.
const ATTEMPTS: u32 = 500;
const PAUSE: Duration = Duration::from_millis(20);

/// The gateway that is serving a state folder.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Running {
    version: u32,
    /// Its process id.
    pub pid: u32,
    /// Where it listens on loopback.
    pub address: SocketAddr,
    /// That of its certificate, if it speaks TLS.
    pub fingerprint: Option<Fingerprint>,
    /// The addresses at which other machines reach it.
    #[serde(default)]
    pub other_urls: Vec<String>,
}

impl Running {
    pub(crate) fn new(
        address: SocketAddr,
        fingerprint: Option<Fingerprint>,
        other_urls: Vec<String>,
    ) -> Self {
        Self { version: RECORD_VERSION, pid: std::process::id(), address, fingerprint, other_urls }
    }

    /// Finds the gateway of `state_dir`, if one is running.
    pub async fn find(state_dir: &Path) -> Result<Option<Self>, Error> {
        let failed = |source| Error::State { path: state_dir.into(), source };
        let lock = match File::open(state_dir.join(LOCK_FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other.map_err(failed)?,
        };
        for _ in 0..ATTEMPTS {
            if acquired(lock.try_lock_shared()).map_err(failed)? {
                return Ok(None);
            }
            if let Some(running) = Self::read(state_dir) {
                return Ok(Some(running));
            }
            tokio::time::sleep(PAUSE).await;
        }
        Err(Error::Locked(state_dir.join(LOCK_FILE)))
    }

    /// Its WebSocket address.
    pub fn url(&self) -> String {
        format!("{}://{}", if self.fingerprint.is_some() { "wss" } else { "ws" }, self.address)
    }

    /// A record that is absent or half written reads as none.
    fn read(state_dir: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(state_dir.join(RECORD_FILE)).ok()?).ok()
    }
}

/// The right to serve a state folder.
#[derive(Debug)]
pub struct Claim {
    state_dir: PathBuf,
    _lock: File,
}

impl Claim {
    /// Claims `state_dir`, which must exist, or says which gateway has it.
    pub async fn take(state_dir: &Path) -> Result<Self, Error> {
        let failed = |source| Error::State { path: state_dir.into(), source };
        let path = state_dir.join(LOCK_FILE);
        let lock = File::options().create(true).truncate(false).write(true).open(&path).map_err(failed)?;
        for _ in 0..ATTEMPTS {
            // A dead gateway's record goes first, under the shared lock, so that it is never read as ours.
            if acquired(lock.try_lock_shared()).map_err(failed)? {
                remove_record(state_dir).and_then(|()| lock.unlock()).map_err(failed)?;
                if acquired(lock.try_lock()).map_err(failed)? {
                    return Ok(Self { state_dir: state_dir.into(), _lock: lock });
                }
            } else if let Some(running) = Running::read(state_dir) {
                return Err(Error::AlreadyRunning { state_dir: state_dir.into(), running: running.into() });
            }
            tokio::time::sleep(PAUSE).await;
        }
        Err(Error::Locked(path))
    }

    /// Records an address that this process has bound.
    pub(crate) fn publish(&self, running: &Running) -> Result<(), Error> {
        serde_json::to_vec(running)
            .map_err(io::Error::from)
            .and_then(|record| fs::write(self.state_dir.join(RECORD_FILE), record))
            .map_err(|source| Error::State { path: self.state_dir.clone(), source })
    }

    /// Removes the record. This must come before the port is given up.
    pub(crate) fn withdraw(&self) {
        if let Err(error) = remove_record(&self.state_dir) {
            tracing::warn!("cannot remove {RECORD_FILE}: {error}");
        }
    }
}

fn acquired(attempt: Result<(), TryLockError>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn remove_record(state_dir: &Path) -> io::Result<()> {
    match fs::remove_file(state_dir.join(RECORD_FILE)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}
