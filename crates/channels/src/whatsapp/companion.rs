//! A running `moltbot-whatsapp`. Dropping it closes the program's input, so that it saves its keys and ends.

use std::collections::HashMap;
use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::StreamExt;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::task::AbortOnDropHandle;

use super::wire::{self, Call, Failure, Order, Report};
use super::{MAX_FILE_BYTES, Settings};
use crate::{Error, Result, http, locked};

const NAME: &str = "moltbot-whatsapp";
const HOW_TO_INSTALL: &str =
    "`cargo install --locked --path companions/whatsapp`, in Moltbot's source, installs it";
const MAX_LINE_BYTES: usize = 2 * MAX_FILE_BYTES as usize;
const TIME_TO_END: Duration = Duration::from_secs(10);

type Answer = Result<String, Failure>;

pub(super) struct Companion {
    pub calls: Arc<Calls>,
    reports: mpsc::UnboundedReceiver<Report>,
    /// Dropping this tells `supervisor` to close the program's input.
    keep_running: oneshot::Sender<()>,
    supervisor: tokio::task::JoinHandle<()>,
}

/// The way in, which any number of tasks may share.
pub(super) struct Calls {
    orders: mpsc::UnboundedSender<Order>,
    next_id: AtomicU64,
    /// `None` once the program has ended.
    waiting: Mutex<Option<HashMap<u64, oneshot::Sender<Answer>>>>,
}

/// The program at `companionPath`, or else beside this one, or else on `PATH`.
pub(super) fn locate(settings: &Settings) -> Result<PathBuf> {
    if let Some(path) = &settings.companion_path {
        let missing =
            || Error::Settings(format!("`companionPath` names {}, which is no file", path.display()));
        return path.is_file().then(|| path.clone()).ok_or_else(missing);
    }
    let beside = std::env::current_exe().ok().and_then(|exe| exe.parent().map(Path::to_owned));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders =
        beside.into_iter().chain(std::env::split_paths(&path).filter(|folder| folder.is_absolute()));
    folders.map(|folder| folder.join(format!("{NAME}{EXE_SUFFIX}"))).find(|file| file.is_file()).ok_or_else(
        || {
            Error::Settings(format!(
                "WhatsApp needs {NAME}, which is neither beside moltbot nor on PATH. {HOW_TO_INSTALL}"
            ))
        },
    )
}

impl Companion {
    pub async fn start(settings: &Settings, mode: &str, keys: &Path) -> Result<Self> {
        let cannot_start = |why: String| Error::Settings(format!("{NAME} cannot be started: {why}"));
        let mut command = Command::new(locate(settings)?);
        command.arg(mode).arg(keys).args(&settings.api_root).stdin(Stdio::piped()).stdout(Stdio::piped());
        // It parses what strangers send, and has no use for the API keys in our environment.
        command.env_clear().envs(std::env::var_os("SystemRoot").map(|folder| ("SystemRoot", folder)));
        let mut child = command.spawn().map_err(|error| cannot_start(error.to_string()))?;
        let (input, output) = child
            .stdin
            .take()
            .zip(child.stdout.take())
            .ok_or_else(|| cannot_start("it has no pipes".into()))?;

        let (orders, queue) = mpsc::unbounded_channel();
        let (reporter, reports) = mpsc::unbounded_channel();
        let (keep_running, stop) = oneshot::channel();
        let calls =
            Arc::new(Calls { orders, next_id: AtomicU64::new(0), waiting: Some(HashMap::new()).into() });
        let reader = AbortOnDropHandle::new(tokio::spawn(read(output, calls.clone(), reporter)));
        let supervisor = tokio::spawn(supervise(child, input, queue, stop, reader));
        let mut companion = Self { calls, reports, keep_running, supervisor };
        match companion.next_within(TIME_TO_END * 3).await? {
            Report::Hello { version: wire::VERSION } => Ok(companion),
            _ => Err(Error::Settings(format!("{NAME} is from another release of Moltbot. {HOW_TO_INSTALL}"))),
        }
    }

    /// The next report that is not an answer.
    pub async fn next(&mut self) -> Result<Report> {
        self.reports.recv().await.ok_or_else(|| Error::Unavailable(format!("{NAME} ended unexpectedly")))
    }

    pub async fn next_within(&mut self, limit: Duration) -> Result<Report> {
        timeout(limit, self.next())
            .await
            .map_err(|_| Error::Unavailable("WhatsApp did not answer in time".into()))?
    }

    /// Returns when the program has ended.
    pub async fn stop(self) {
        drop(self.keep_running);
        let _ = self.supervisor.await;
    }
}

impl Calls {
    pub async fn make(&self, call: Call) -> Result<String> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (answerer, answer) = oneshot::channel();
        locked(&self.waiting).as_mut().ok_or_else(not_connected)?.insert(id, answerer);
        self.orders.send(Order::Call { id, call }).map_err(|_| not_connected())?;
        match timeout(http::TRANSFER_TIMEOUT, answer).await {
            Ok(Ok(answer)) => Ok(answer?),
            Ok(Err(_)) => Err(Error::Unknown(format!("{NAME} ended before it answered"))),
            Err(_) => Err(Error::Unknown(format!("{NAME} did not answer in time"))),
        }
    }

    pub fn confirm(&self, receipt: u64) {
        // If the program has ended, WhatsApp delivers the message again.
        let _ = self.orders.send(Order::Stored { receipt });
    }
}

pub(super) fn not_connected() -> Error {
    Error::Unavailable("WhatsApp is not connected".into())
}

/// One task does all writing, so that a caller who gives up leaves no half line behind.
async fn supervise(
    mut child: Child,
    mut input: ChildStdin,
    mut orders: mpsc::UnboundedReceiver<Order>,
    stop: oneshot::Receiver<()>,
    reader: AbortOnDropHandle<()>,
) {
    let write = async move {
        while let Some(order) = orders.recv().await {
            let mut line = serde_json::to_vec(&order)?;
            line.push(b'\n');
            input.write_all(&line).await?;
        }
        std::io::Result::Ok(())
    };
    tokio::select! {
        _ = write => {}
        _ = stop => {}
    }
    if timeout(TIME_TO_END, child.wait()).await.is_err() {
        let _ = child.kill().await;
    }
    let _ = timeout(TIME_TO_END, reader).await;
}

async fn read(output: ChildStdout, calls: Arc<Calls>, reporter: mpsc::UnboundedSender<Report>) {
    let mut lines = FramedRead::new(output, LinesCodec::new_with_max_length(MAX_LINE_BYTES));
    while let Some(Ok(line)) = lines.next().await {
        match serde_json::from_str(&line) {
            Ok(Report::Answer { id, result }) => {
                if let Some(answerer) =
                    locked(&calls.waiting).as_mut().and_then(|waiting| waiting.remove(&id))
                {
                    let _ = answerer.send(result);
                }
            }
            Ok(report) => drop(reporter.send(report)),
            Err(_) => break,
        }
    }
    *locked(&calls.waiting) = None;
}
