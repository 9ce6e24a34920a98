//! Native programs, started by argument list and confined.

mod command;

use std::path::PathBuf;
use std::time::Duration;

use moltbot_policy::{Decision, Grant, Policy};

pub use command::{Command, Output, Pipeline, Stderr};

use crate::{Committed, Error, Run};

/// The longest that any native program lives.
pub const MAX_LIFE: Duration = Duration::from_hours(24);

/// What all runs of a process share.
#[derive(Default)]
pub(crate) struct BrokerState {}

/// What one run holds.
#[derive(Default)]
pub(crate) struct RunState {}

/// A pipeline in the background. It belongs to a session, and dies with this process.
#[derive(Clone)]
pub struct Job {}

/// What would happen to a command.
#[derive(Debug)]
pub struct Explanation {
    /// The file that would run.
    pub program: PathBuf,
    pub decision: Decision,
}

fn unbuilt() -> Error {
    Error::Failed { code: "ENOSYS", message: "native programs cannot be started yet".to_owned() }
}

/// Resolves a command as a run would and decides on it, without starting anything. It reads the disk.
pub fn explain(_policy: &Policy, _command: &Command, _grants: &[Grant]) -> Result<Explanation, Error> {
    Err(unbuilt())
}

impl Run {
    /// Lands the staged changes, runs a pipeline and waits for it. Dropping the future kills it.
    ///
    /// A program that is not found is an error with the code `ENOENT`; one that exits with a failure is not an error.
    pub async fn execute(&self, _pipeline: Pipeline) -> Result<Output, Error> {
        Err(unbuilt())
    }

    /// As [`execute`](Self::execute), in the background.
    pub async fn start_job(&self, _pipeline: Pipeline) -> Result<Job, Error> {
        Err(unbuilt())
    }

    /// The background jobs of this run's session, oldest first.
    pub fn jobs(&self) -> Vec<Job> {
        Vec::new()
    }

    pub fn job(&self, _id: u32) -> Result<Job, Error> {
        Err(unbuilt())
    }

    /// What is on the disk whether or not the run succeeds: what landed for native programs, and what they changed.
    pub fn landed(&self) -> Vec<Committed> {
        Vec::new()
    }

    /// Kills the native programs that the run still waits for, and returns once [`landed`](Self::landed) is complete.
    pub async fn stop_children(&self) {}
}

impl Job {
    pub fn id(&self) -> u32 {
        0
    }

    /// The commands, quoted for people to read.
    pub fn command_line(&self) -> &str {
        ""
    }

    /// How long it has run, or ran.
    pub fn elapsed(&self) -> Duration {
        Duration::ZERO
    }

    /// One exit code for each command, once it has ended.
    pub fn codes(&self) -> Option<Vec<i32>> {
        None
    }

    /// What it has written since the last poll.
    pub fn poll(&self) -> Output {
        Output::default()
    }

    /// All that is kept of what it has written, which is the latest part.
    pub fn log(&self) -> Output {
        Output::default()
    }

    /// Sends input, and with `close` ends the input after it.
    pub fn write(&self, _input: Vec<u8>, _close: bool) -> Result<(), Error> {
        Err(unbuilt())
    }

    /// Waits until it has ended and its changes are recorded, and returns their changeset.
    pub async fn wait(&self) -> Option<Committed> {
        None
    }

    /// Kills it with all its descendants, and waits.
    pub async fn kill(&self) {}
}
