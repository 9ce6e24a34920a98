//! What goes into a run and what comes out of it.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::calls::{Answer, Call, Fault};
use crate::wasi::Toolbox;

/// The most that one source file may hold.
pub const MAX_SOURCE_BYTES: usize = 8 << 20;
/// The most that a Wasm module may hold.
pub const MAX_MODULE_BYTES: usize = 128 << 20;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Program {
    pub kind: Kind,
    /// The main file's bytes. They travel as the body of a frame.
    #[serde(skip)]
    pub source: Vec<u8>,
    /// The main file's name, absolute or from `cwd`; it need not exist. Imports start at its folder.
    /// `.js`, `.mjs` and `.cjs` are JavaScript, `.wasm` is a module, and anything else is TypeScript.
    pub path: String,
    pub args: Vec<String>,
    /// The workspace, as an absolute path.
    pub cwd: String,
    pub home: String,
    pub env: BTreeMap<String, String>,
    /// An IANA name such as `Asia/Shanghai`.
    pub time_zone: String,
    pub toolbox: Toolbox,
}

impl Program {
    /// Whether a file of this name is a Wasm module, and not a script.
    pub fn is_module(path: impl AsRef<Path>) -> bool {
        path.as_ref().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wasm"))
    }
}

/// What a program's source is written in.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub enum Kind {
    /// TypeScript or JavaScript.
    #[default]
    Script,
    /// It succeeds if it runs to its end, and prints its exit code unless that is 0.
    CommandLine(CommandLine),
    /// A WASI preview 1 module. The pool loads it into the worker, whose `source` is then its standard input.
    Module,
    /// A module that was compiled from MoonBit, and has that language's imports as well.
    MoonBit,
    /// Files that are parsed, and not run.
    Syntax(Vec<crate::syntax::Packed>),
    /// The body of a response, which is turned into text.
    Page(crate::page::Page),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct CommandLine {
    /// Where it starts, if not in the workspace.
    pub workdir: Option<String>,
    /// Variables that it starts with as if it had exported them.
    pub exports: BTreeMap<String, String>,
    /// For each pipeline of native programs, request and sleep.
    pub timeout: Option<Duration>,
    /// Whether its last pipeline is started as a job.
    pub background: bool,
    /// How long its last pipeline is waited for before it is left to run as a job.
    pub yield_after: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Time on the wall clock, less [`Host::waited`].
    pub time: Duration,
    /// Bounds the program's heap, and separately the bytes in transit to and from it.
    pub memory_bytes: usize,
    /// Bounds stdout and stderr together.
    pub output_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: Duration::from_secs(60), memory_bytes: 256 << 20, output_bytes: 16 << 20 }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// The world as one run sees it. When the run ends, the futures of its unfinished calls are dropped.
#[async_trait]
pub trait Host: Send + Sync {
    /// Performs a call. File calls come one at a time, in the program's order; tool calls may overlap.
    /// A read of more than [`Limits::memory_bytes`] should be refused before it is made.
    async fn call(&self, call: Call, body: Vec<u8>) -> Result<Answer, Fault>;

    /// Takes what the program wrote, as it writes it. The bytes need not be UTF-8.
    async fn output(&self, stream: Stream, bytes: &[u8]);

    /// How long this run has waited for its owner so far, a wait still going on included.
    fn waited(&self) -> Duration {
        Duration::ZERO
    }
}

/// A run succeeds when its program ends with exit code 0.
pub type Outcome = Result<(), Failure>;

/// Why a run failed, in words for the model and the owner alike.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// A syntax error or an uncaught one, with its place and the line of source.
    #[error("{0}")]
    Error(String),
    #[error("The program exited with code {0}.")]
    Exit(i32),
    #[error("The program was stopped at its time limit of {0:?}.")]
    TimeLimit(Duration),
    #[error("The program was stopped at its memory limit of {}. Work on less data at a time.", size(*.0))]
    MemoryLimit(usize),
    #[error("The program was stopped at its output limit of {}. Print less, or write to a file.", size(*.0))]
    OutputLimit(usize),
    #[error(
        "The program is larger than the limit of {}. Keep data in a file and read it.",
        size(MAX_SOURCE_BYTES)
    )]
    SourceLimit,
    #[error("The program is nested too deeply to run. Flatten its brackets, expressions or data.")]
    NestingLimit,
    #[error("The module cannot be run: {0}.")]
    Module(String),
    #[error("The program was cancelled.")]
    Cancelled,
    #[error("The worker process that ran the program died ({0}).")]
    WorkerDied(String),
    #[error("No worker process could be started: {0}.")]
    NoWorker(String),
}

pub(crate) fn size(bytes: usize) -> String {
    match bytes {
        0..0x400 => format!("{bytes} bytes"),
        0x400..0x10_0000 => format!("{} KB", bytes >> 10),
        _ => format!("{} MB", bytes >> 20),
    }
}
