//! The reports of programs, each kept in a file until the gateway has taken it.
//!
//! The file is first written before the program starts, saying that the node stopped. So a crash is reported too.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, bail};
use moltbot_broker::ProgramReport;
use tempfile::NamedTempFile;
use tokio::sync::{oneshot, watch};

const INTERRUPTED: &str = "The node stopped before the program had ended. Its staged changes were dropped; \
                           `moltbot nodes changes` shows any that had landed.";

pub struct Reports {
    folder: PathBuf,
    /// Sending on one stops its program.
    running: Mutex<HashMap<String, Option<oneshot::Sender<()>>>>,
    ended: watch::Sender<()>,
    /// Another process would take the running programs for interrupted ones.
    _lock: File,
}

impl Reports {
    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        let lock = fs::create_dir_all(folder).and_then(|()| File::create(folder.join("lock")));
        let lock = lock.with_context(|| format!("cannot use {}", folder.display()))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("a node is already running here; for a second gateway, use another --profile")
            }
            locked => locked?,
        }
        Ok(Self {
            folder: folder.to_owned(),
            running: Mutex::default(),
            ended: watch::Sender::new(()),
            _lock: lock,
        })
    }

    pub fn running(&self) -> usize {
        self.table().len()
    }

    /// `id` must be fit for a file's name. The receiver tells the program to stop; `None` means that the id is in use.
    pub fn begin(&self, id: &str) -> io::Result<Option<oneshot::Receiver<()>>> {
        let mut running = self.table();
        if running.contains_key(id) || self.file(id).exists() {
            return Ok(None);
        }
        self.write(&ProgramReport {
            id: id.to_owned(),
            text: INTERRUPTED.into(),
            ..ProgramReport::default()
        })?;
        let (stop, stopped) = oneshot::channel();
        running.insert(id.to_owned(), Some(stop));
        Ok(Some(stopped))
    }

    /// Says whether it was running.
    pub fn stop(&self, id: &str) -> bool {
        self.table().get_mut(id).and_then(Option::take).is_some_and(|stop| stop.send(()).is_ok())
    }

    pub fn end(&self, report: &ProgramReport) -> io::Result<()> {
        let written = self.write(report);
        self.table().remove(&report.id);
        self.ended.send_replace(());
        written
    }

    /// Changes whenever a program ends.
    pub fn watch(&self) -> watch::Receiver<()> {
        self.ended.subscribe()
    }

    /// Those of the programs that are not running.
    pub fn ready(&self) -> io::Result<Vec<ProgramReport>> {
        let (running, mut ready) = (self.table(), Vec::new());
        for entry in fs::read_dir(&self.folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "json") {
                match serde_json::from_slice::<ProgramReport>(&fs::read(&path)?) {
                    Ok(report) if running.contains_key(&report.id) => {}
                    Ok(report) => ready.push(report),
                    Err(error) => tracing::warn!("{} is not a report: {error}", path.display()),
                }
            }
        }
        Ok(ready)
    }

    pub fn forget(&self, id: &str) -> io::Result<()> {
        fs::remove_file(self.file(id))
    }

    fn write(&self, report: &ProgramReport) -> io::Result<()> {
        let mut draft = NamedTempFile::new_in(&self.folder)?;
        draft.write_all(&serde_json::to_vec(report)?)?;
        draft.as_file().sync_all()?;
        draft.persist(self.file(&report.id))?;
        Ok(())
    }

    fn file(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.json"))
    }

    fn table(&self) -> MutexGuard<'_, HashMap<String, Option<oneshot::Sender<()>>>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
