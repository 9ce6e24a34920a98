//! A running pipeline as others see it, and the background jobs of each session.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use tokio::sync::mpsc::error::TrySendError;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::capture::Capture;
use super::{Output, failed, lock};
use crate::{Caller, Committed, Error, Run, TextOrigin};

const MAX_RUNNING_PER_SESSION: usize = 8;
const MAX_RUNNING: usize = 32;
/// Beyond this the oldest job that has ended is forgotten.
const MAX_REMEMBERED: usize = 64;
/// The writes that may wait for a job to read them, and the size of each.
const MAX_WAITING_WRITES: usize = 16;
const MAX_WRITE_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Ground {
    Fore,
    Back,
}

/// A pipeline in the background. It belongs to a session, and dies with this process.
#[derive(Clone)]
pub struct Job(pub(super) Arc<Shared>);

pub(super) struct Shared {
    id: u32,
    line: String,
    started: Instant,
    pub ground: Ground,
    pub stdout: Mutex<Capture>,
    pub stderr: Mutex<Capture>,
    pub kill: CancellationToken,
    pub source: Mutex<Source>,
    input: Mutex<Option<mpsc::Sender<Vec<u8>>>>,
    ending: Mutex<Option<(Ending, Duration)>>,
    ended: CancellationToken,
}

/// Where a job's output may have come from. That can grow for as long as it runs.
pub(super) enum Source {
    Running(Run),
    Ended(BTreeSet<TextOrigin>),
}

#[derive(Debug, Clone, Default)]
pub(super) struct Ending {
    pub codes: Vec<i32>,
    pub timed_out: bool,
    pub committed: Option<Committed>,
}

pub(super) type Input = mpsc::Receiver<Vec<u8>>;

#[derive(Default)]
pub(super) struct Jobs(Mutex<Table>);

#[derive(Default)]
struct Table {
    last_id: u32,
    jobs: Vec<(Holder, Job)>,
}

/// An agent and one of its sessions.
type Holder = (String, Option<String>);

impl Job {
    pub fn id(&self) -> u32 {
        self.0.id
    }

    /// The commands, quoted for people to read.
    pub fn command_line(&self) -> &str {
        &self.0.line
    }

    /// How long it has run, or ran.
    pub fn elapsed(&self) -> Duration {
        lock(&self.0.ending).as_ref().map_or_else(|| self.0.started.elapsed(), |(_, elapsed)| *elapsed)
    }

    /// One exit code for each command, once it has ended.
    pub fn codes(&self) -> Option<Vec<i32>> {
        lock(&self.0.ending).as_ref().map(|(ending, _)| ending.codes.clone())
    }

    /// What it has written since the last poll.
    pub fn poll(&self) -> Output {
        self.output(Capture::fresh)
    }

    /// All that is kept of what it has written, which is the latest part.
    pub fn log(&self) -> Output {
        self.output(|capture, _| capture.all())
    }

    /// Sends input, and with `close` ends the input after it.
    pub(super) fn write(&self, input: Vec<u8>, close: bool) -> Result<(), Error> {
        if input.len() > MAX_WRITE_BYTES {
            return Err(Error::TooLarge("one write to a job may hold 1 MiB".to_owned()));
        }
        let mut sender = lock(&self.0.input);
        match sender.as_ref().map(|sender| sender.try_send(input)) {
            Some(Ok(())) => drop(sender.take_if(|_| close)),
            Some(Err(TrySendError::Full(_))) => {
                return Err(failed("EAGAIN", "the job is not reading its input"));
            }
            _ => {
                return Err(failed(
                    "EPIPE",
                    "the job's input is closed; that of a shell or a wrapper always is",
                ));
            }
        }
        Ok(())
    }

    /// Waits until it has ended and its changes are recorded, and returns their changeset.
    pub async fn wait(&self) -> Option<Committed> {
        self.0.ended.cancelled().await;
        lock(&self.0.ending).as_ref().and_then(|(ending, _)| ending.committed.clone())
    }

    /// Kills it with all its descendants, and waits.
    pub async fn kill(&self) {
        self.0.kill.cancel();
        self.wait().await;
    }

    pub(super) fn new(id: u32, line: String, ground: Ground) -> (Self, Input) {
        let (sender, input) = mpsc::channel(MAX_WAITING_WRITES);
        let shared = Shared {
            id,
            line,
            started: Instant::now(),
            ground,
            stdout: Mutex::new(Capture::new(ground)),
            stderr: Mutex::new(Capture::new(ground)),
            kill: CancellationToken::new(),
            source: Mutex::new(Source::Ended(BTreeSet::new())),
            input: Mutex::new(Some(sender)),
            ending: Mutex::new(None),
            ended: CancellationToken::new(),
        };
        (Self(Arc::new(shared)), input)
    }

    pub(super) fn origins(&self) -> BTreeSet<TextOrigin> {
        match &*lock(&self.0.source) {
            Source::Running(run) => run.origins(),
            Source::Ended(origins) => origins.clone(),
        }
    }

    pub(super) fn take_on(&self, origins: BTreeSet<TextOrigin>) {
        match &mut *lock(&self.0.source) {
            Source::Running(run) => origins.into_iter().for_each(|origin| run.mark(origin)),
            Source::Ended(known) => known.extend(origins),
        }
    }

    pub(super) fn kill_on_drop(&self) -> DropGuard {
        self.0.kill.clone().drop_guard()
    }

    /// Wakes those who wait, even if the supervisor panics.
    pub(super) fn end_on_drop(&self) -> DropGuard {
        self.0.ended.clone().drop_guard()
    }

    pub fn close_input(&self) {
        lock(&self.0.input).take();
    }

    pub(super) fn set_ending(&self, ending: Ending) {
        *lock(&self.0.ending) = Some((ending, self.0.started.elapsed()));
    }

    fn output(&self, read: impl Fn(&mut Capture, bool) -> (Vec<u8>, bool)) -> Output {
        // The ending is looked at first, so that codes never come without the last of the output.
        let ending =
            lock(&self.0.ending).as_ref().map(|(ending, _)| (ending.codes.clone(), ending.timed_out));
        let (stdout, stdout_cut) = read(&mut lock(&self.0.stdout), ending.is_some());
        let (stderr, stderr_cut) = read(&mut lock(&self.0.stderr), ending.is_some());
        let (codes, timed_out) = ending.unwrap_or_default();
        Output { codes, stdout, stderr, truncated: stdout_cut || stderr_cut, timed_out }
    }

    fn is_running(&self) -> bool {
        !self.0.ended.is_cancelled()
    }
}

impl Jobs {
    pub fn add(&self, caller: &Caller, line: String) -> Result<(Job, Input), Error> {
        let (holder, mut table) = (holder(caller), lock(&self.0));
        let running = || table.jobs.iter().filter(|(_, job)| job.is_running());
        if running().count() >= MAX_RUNNING
            || running().filter(|(other, _)| *other == holder).count() >= MAX_RUNNING_PER_SESSION
        {
            let limits = format!("{MAX_RUNNING_PER_SESSION} jobs, and all sessions {MAX_RUNNING}");
            return Err(failed("EAGAIN", format!("a session may run {limits}; kill one first")));
        }
        if table.jobs.len() >= MAX_REMEMBERED
            && let Some(oldest) = table.jobs.iter().position(|(_, job)| !job.is_running())
        {
            table.jobs.remove(oldest);
        }
        table.last_id += 1;
        let (job, input) = Job::new(table.last_id, line, Ground::Back);
        table.jobs.push((holder, job.clone()));
        Ok((job, input))
    }

    pub fn of(&self, caller: &Caller) -> Vec<Job> {
        let holder = holder(caller);
        lock(&self.0).jobs.iter().filter(|(other, _)| *other == holder).map(|(_, job)| job.clone()).collect()
    }

    pub fn forget(&self, id: u32) {
        lock(&self.0).jobs.retain(|(_, job)| job.id() != id);
    }
}

fn holder(caller: &Caller) -> Holder {
    (caller.agent.clone(), caller.session.clone())
}
