//! Our own state, and the one way in which an import changes it.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use moltbot_config::Paths;
use moltbot_store::{Database, Pending};

use crate::error::{Result, cannot};
use crate::ledger::{self, Ledger};
use crate::source::Source;
use crate::{Kind, Report, disk};

const BACKUPS: &str = "before-import";

pub struct Target {
    pub paths: Paths,
    pub ledger: Ledger,
    pub report: Report,
    /// Whether this is the first import of our own folder, whose files are therefore still the source's.
    pub is_taking_over: bool,
    /// The source, unless it is our own folder.
    untouchable: Option<PathBuf>,
    /// Absent while there is no file, which a dry run does not make.
    database: Option<Database>,
    _lock: Option<File>,
}

impl Target {
    pub fn open(paths: &Paths, source: &Source, report: Report) -> Result<Self> {
        let lock = (!report.dry_run).then(|| lock(paths)).transpose()?;
        let database = paths.database().exists().then(|| Database::open(&paths.database())).transpose()?;
        Ok(Self {
            paths: paths.clone(),
            ledger: Ledger::read(paths, &source.folder)?,
            report,
            is_taking_over: source.is_in_place && !ledger::file(paths).exists(),
            untouchable: (!source.is_in_place).then(|| source.folder.clone()),
            database,
            _lock: lock,
        })
    }

    /// Comes before the first change.
    pub fn begin(&mut self) -> Result<()> {
        if self.report.dry_run {
            return Ok(());
        }
        if self.is_taking_over {
            // Closing a copied file would drop the locks of an open database.
            self.database = None;
            // The backup holds keys, so it stays inside the state folder, where no rule lets an agent read.
            let state = self.paths.state_dir();
            let backup = state.join(BACKUPS).join(Timestamp::now().strftime("%Y%m%dT%H%M%SZ").to_string());
            disk::copy_folder(state, &backup).map_err(cannot("back up", state))?;
            self.report.backup = Some(backup);
        }
        if self.database.is_none() {
            self.database = Some(Database::open(&self.paths.database())?);
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Report> {
        if !self.report.dry_run {
            self.ledger.save(&self.paths)?;
        }
        Ok(self.report)
    }

    pub fn read<T: Default>(&self, query: impl FnOnce(&Database) -> Pending<T>) -> Result<T> {
        Ok(self.database.as_ref().map(|database| query(database).wait()).transpose()?.unwrap_or_default())
    }

    pub fn store(&self, change: impl FnOnce(&Database) -> moltbot_store::Result<()>) -> Result<()> {
        Ok(self.database.as_ref().filter(|_| !self.report.dry_run).map_or(Ok(()), change)?)
    }

    /// Changes the file or folder at `path`. A link on the way there must not lead back into the source.
    pub fn write(&self, path: &Path, change: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
        let folder = disk::real(path.parent().unwrap_or(path));
        let outcome = if self.untouchable.as_ref().is_some_and(|source| folder.starts_with(source)) {
            Err(io::Error::other("it lies in the folder that is being imported"))
        } else if self.report.dry_run {
            Ok(())
        } else {
            change(path)
        };
        outcome.map_err(cannot("write", path))
    }

    /// Brings a thing unless it is here, or once was.
    pub fn bring_once(
        &mut self,
        kind: Kind,
        name: String,
        is_here: bool,
        bring: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let is_new = !is_here && !self.ledger.has(&name);
        if is_new {
            bring(self)?;
        }
        self.ledger.add(name);
        self.report.count(kind, is_new);
        Ok(())
    }
}

/// Imports take turns, since any two commands may be the first to open a folder.
fn lock(paths: &Paths) -> Result<File> {
    paths.ensure_state_dir()?;
    let path = paths.state_dir().join("import.lock");
    let file = File::options().create(true).truncate(false).write(true).open(&path);
    file.and_then(|file| file.lock().map(|()| file)).map_err(cannot("lock", &path))
}
