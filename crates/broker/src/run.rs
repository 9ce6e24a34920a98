//! The authority and the transaction of one program or tool call.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::SystemTime;

use moltbot_policy::Policy;
use tokio::sync::watch;

use crate::broker::blocking;
use crate::files::Files;
use crate::gate::{Gate, Halt};
use crate::overlay::Overlay;
use crate::plan::Plan;
use crate::{Committed, DirEntry, Error, Position, Preview, Removal, Stat, TextOrigin, native, net};
use crate::{commit, content_check};

/// Clones share one transaction, which is how a tool joins the program that calls it.
///
/// Relative paths start at the workspace, and `~` is the home folder.
#[derive(Clone)]
pub struct Run(Arc<Shared>);

struct Shared {
    gate: Gate,
    overlay: Mutex<Overlay>,
    net: net::RunState,
    native: native::RunState,
    content_check: content_check::RunState,
}

impl Run {
    pub(crate) fn new(gate: Gate) -> Self {
        let overlay = Mutex::new(Overlay::new(gate.broker.vault().clone()));
        Self(Arc::new(Shared {
            gate,
            overlay,
            net: Default::default(),
            native: Default::default(),
            content_check: Default::default(),
        }))
    }

    /// Notes that the run, or the session behind it, has read text from outside.
    pub fn mark(&self, origin: TextOrigin) {
        self.0.gate.mark(origin);
    }

    pub fn origins(&self) -> BTreeSet<TextOrigin> {
        self.0.gate.origins()
    }

    pub fn policy(&self) -> &Policy {
        self.0.gate.policy()
    }

    /// True while the run waits for the owner, which does not count against its time.
    pub fn waiting(&self) -> watch::Receiver<bool> {
        self.0.gate.waiting()
    }

    /// Reads a file from `offset` to its end, or at most `length` bytes of it.
    pub async fn read(
        &self,
        path: impl AsRef<Path>,
        offset: u64,
        length: Option<u64>,
    ) -> Result<Vec<u8>, Error> {
        self.at(path, move |files, path| files.read(path, offset, length)).await
    }

    /// Writes to a file, creating it with `mode` if it is absent. Its folder must exist.
    pub async fn write(
        &self,
        path: impl AsRef<Path>,
        content: impl AsRef<[u8]> + Send + 'static,
        position: Position,
        mode: Option<u32>,
    ) -> Result<(), Error> {
        self.at(path, move |files, path| files.write(path, content.as_ref(), position, mode)).await
    }

    pub async fn truncate(&self, path: impl AsRef<Path>, length: u64) -> Result<(), Error> {
        self.at(path, move |files, path| files.truncate(path, length)).await
    }

    /// Describes a path: with `follow` the target of a link, otherwise the link.
    pub async fn stat(&self, path: impl AsRef<Path>, follow: bool) -> Result<Stat, Error> {
        self.at(path, move |files, path| files.stat(path, follow)).await
    }

    /// As [`stat`](Self::stat), before a change. A question for the owner is about writing, so one serves for both.
    pub async fn stat_target(&self, path: impl AsRef<Path>, follow: bool) -> Result<Stat, Error> {
        self.at(path, move |files, path| files.stat_target(path, follow)).await
    }

    /// Lists a folder, sorted by name.
    pub async fn read_dir(&self, path: impl AsRef<Path>) -> Result<Vec<DirEntry>, Error> {
        self.at(path, |files, path| files.read_dir(path)).await
    }

    /// Returns the first folder that it had to create.
    pub async fn make_dir(
        &self,
        path: impl AsRef<Path>,
        recursive: bool,
        mode: Option<u32>,
    ) -> Result<Option<PathBuf>, Error> {
        self.at(path, move |files, path| files.make_dir(path, recursive, mode)).await
    }

    pub async fn remove(&self, path: impl AsRef<Path>, what: Removal) -> Result<(), Error> {
        self.at(path, move |files, path| files.remove(path, what)).await
    }

    pub async fn rename(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<(), Error> {
        let to = to.as_ref().to_owned();
        self.at(from, move |files, from| files.rename(from, &to)).await
    }

    /// Copies a file's content and mode. With `exclusive`, fails if `to` exists.
    pub async fn copy_file(
        &self,
        from: impl AsRef<Path>,
        to: impl AsRef<Path>,
        exclusive: bool,
    ) -> Result<(), Error> {
        let to = to.as_ref().to_owned();
        self.at(from, move |files, from| files.copy_file(from, &to, exclusive)).await
    }

    pub async fn symlink(&self, target: impl AsRef<Path>, path: impl AsRef<Path>) -> Result<(), Error> {
        let target = target.as_ref().to_owned();
        self.at(path, move |files, path| files.symlink(&target, path)).await
    }

    pub async fn read_link(&self, path: impl AsRef<Path>) -> Result<PathBuf, Error> {
        self.at(path, |files, path| files.read_link(path)).await
    }

    pub async fn real_path(&self, path: impl AsRef<Path>) -> Result<PathBuf, Error> {
        self.at(path, |files, path| files.real_path(path)).await
    }

    pub async fn chmod(&self, path: impl AsRef<Path>, mode: u32) -> Result<(), Error> {
        self.at(path, move |files, path| files.chmod(path, mode)).await
    }

    pub async fn set_modified(&self, path: impl AsRef<Path>, time: SystemTime) -> Result<(), Error> {
        self.at(path, move |files, path| files.set_modified(path, time)).await
    }

    /// Lands the staged changes, all or none, and starts an empty transaction. `None` means that there were none.
    pub async fn commit(&self) -> Result<Option<Committed>, Error> {
        if self.0.overlay.try_lock().is_ok_and(|overlay| overlay.is_empty()) {
            return Ok(None);
        }
        self.check_content().await?;
        let watch = self.watch().await?;
        let outcome = self.perform(move |overlay, gate| commit::land_run(overlay, gate, &watch)).await;
        if outcome.is_err() {
            self.perform(|overlay, _| {
                overlay.clear();
                Ok(())
            })
            .await?;
        }
        outcome
    }

    /// What a commit would change, for a dry run.
    pub async fn preview(&self) -> Result<Preview, Error> {
        self.check_content().await?;
        self.perform(|overlay, gate| {
            let Plan { changes, diff, .. } = Plan::of(overlay)?;
            Ok(Preview { changes, diff: gate.broker.masker().mask(&diff.into_text()).into_owned() })
        })
        .await
    }

    pub(crate) fn gate(&self) -> &Gate {
        &self.0.gate
    }

    /// It may wait for the disk, so it is not for the async threads.
    pub(crate) fn overlay(&self) -> io::Result<MutexGuard<'_, Overlay>> {
        self.0.overlay.lock().map_err(|_| io::Error::other("an earlier request panicked"))
    }

    pub(crate) fn net(&self) -> &net::RunState {
        &self.0.net
    }

    pub(crate) fn content_check(&self) -> &content_check::RunState {
        &self.0.content_check
    }

    pub(crate) fn native(&self) -> &native::RunState {
        &self.0.native
    }

    pub(crate) async fn at<T: Send + 'static>(
        &self,
        path: impl AsRef<Path>,
        operation: impl Fn(&mut Files<'_>, &Path) -> Result<T, Halt> + Send + 'static,
    ) -> Result<T, Error> {
        let path = path.as_ref().to_owned();
        self.perform(move |overlay, gate| operation(&mut Files { overlay, gate }, &path)).await
    }

    /// Makes an operation off the async threads, and makes it again each time the owner's answer opens the gate.
    pub(crate) async fn perform<T: Send + 'static>(
        &self,
        mut operation: impl Fn(&mut Overlay, &Gate) -> Result<T, Halt> + Send + 'static,
    ) -> Result<T, Error> {
        loop {
            let run = self.clone();
            let attempt = move || Ok((operation(&mut *run.overlay()?, run.gate()), operation));
            let outcome;
            (outcome, operation) = blocking(attempt).await?;
            match outcome {
                Ok(value) => return Ok(value),
                Err(Halt::Failed(error)) => return Err(error),
                Err(Halt::Undecided(open)) => self.0.gate.settle(*open).await?,
            }
        }
    }
}
