//! The table of host calls: everything a program can ask of the world outside its worker.
//!
//! A call is a JSON object plus a body of raw bytes, and so is its answer. Paths are absolute or start at
//! the workspace, and reach the host as written: only the host can tell what `..` means after a link.
//!
//! `tests/host_calls.rs` derives the guest's declarations and `docs/host-calls.md` from it.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

/// The most paths that [`Call::ReadDirs`] or [`Call::ReadFiles`] answers for at once.
pub const MAX_BATCH: usize = 512;
/// The fewest files or folders that a search asks for in one call, if it has as many.
pub const PATHS_PER_BATCH: usize = 64;
/// The most bytes of needles that [`Call::ReadFiles`] heeds.
pub const MAX_NEEDLE_BYTES: usize = 2048;
/// How much of a file [`Call::ReadFiles`] gives: all of most texts, and little of a video.
pub const HEAD_BYTES: usize = 128 << 10;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "call", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Call {
    /// Answers with the file's bytes as the body, or with at most `length` of them from `offset`.
    ReadFile { path: String, offset: Option<u64>, length: Option<u64> },
    /// Writes the body, creating the file with `mode` if it is absent.
    WriteFile { path: String, position: Position, mode: Option<u32> },
    /// Cuts the file, or pads it with zeros, to `length` bytes.
    Truncate { path: String, length: u64 },
    /// Answers with a [`Stat`]: of a link's target if `follow` is set, else of the link.
    #[schemars(transform = answers::<Stat>)]
    Stat { path: String, follow: bool },
    /// As `stat`, before a change. A question for the owner is about writing, so that one serves for both.
    #[schemars(transform = answers::<Stat>)]
    StatTarget { path: String, follow: bool },
    /// Answers with a list of [`DirEntry`], sorted by name.
    #[schemars(transform = answers::<Vec<DirEntry>>)]
    ReadDir { path: String },
    /// Answers with a result for each of the first folders, at most [`MAX_BATCH`], as `readDir` does.
    /// It never asks the owner.
    #[schemars(transform = answers::<Vec<Result<Vec<DirEntry>, Fault>>>)]
    ReadDirs { paths: Vec<String> },
    /// Answers with a result for each of the first files: how many bytes of the body are its start, at most
    /// [`HEAD_BYTES`]. It follows no link at the end of a path, and never asks the owner. A small file that holds
    /// none of the byte strings in `needles` may be given as empty.
    #[schemars(transform = answers::<Vec<Result<usize, Fault>>>)]
    ReadFiles { paths: Vec<String>, needles: Option<Vec<Vec<u8>>> },
    /// Answers with the first folder that it had to create, or null.
    #[schemars(transform = answers::<Option<String>>)]
    MakeDir { path: String, recursive: bool, mode: Option<u32> },
    /// Removes a file, a link or a folder.
    Remove { path: String, what: Removal },
    /// Moves a file, link or folder, replacing a file or an empty folder at `to`.
    Rename { from: String, to: String },
    /// Copies a file's content and mode. With `exclusive`, fails if `to` exists.
    CopyFile { from: String, to: String, exclusive: bool },
    /// Creates a symbolic link at `path`.
    Symlink { target: String, path: String },
    /// Answers with a link's target.
    #[schemars(transform = answers::<String>)]
    ReadLink { path: String },
    /// Answers with the absolute path, every link resolved.
    #[schemars(transform = answers::<String>)]
    RealPath { path: String },
    /// Sets the permission bits.
    Chmod { path: String, mode: u32 },
    /// Sets the modification time, in Unix milliseconds.
    SetModified { path: String, modified_ms: f64 },
    /// Calls one of the agent's tools and answers with its result.
    #[schemars(transform = answers::<serde_json::Value>)]
    Tool { name: String, args: serde_json::Value },
    /// Sends the body, and answers with a [`ResponseHead`] and the response's whole body.
    #[schemars(transform = answers::<ResponseHead>)]
    Fetch(Fetch),
    /// Gives up the fetch with this `id`, which then fails.
    AbortFetch { id: u32 },
    /// Runs native programs on the body as their input, and answers with [`Ended`].
    #[schemars(transform = answers::<Ended>)]
    Execute(Pipeline),
    /// As `execute`, in the background. Answers with the job's number.
    #[schemars(transform = answers::<u32>)]
    StartJob(Pipeline),
    /// Acts on a job, and answers with [`Ended`] and its output since the last look.
    #[schemars(transform = answers::<Ended>)]
    Job { id: u32, action: JobAction },
    /// Sends the body to a job's input.
    WriteJob { id: u32 },
}

/// Records the type of a call's answer, which is otherwise null.
fn answers<T: JsonSchema>(call: &mut Schema) {
    let mut generator = SchemaSettings::default().for_serialize().into_generator();
    let mut answer = generator.subschema_for::<T>();
    answer.insert("$defs".to_owned(), generator.take_definitions(true).into());
    call.insert("answer".to_owned(), answer.into());
}

impl Call {
    /// Whether the call may take long, so that others must not queue behind it.
    pub fn may_overlap(&self) -> bool {
        matches!(
            self,
            Self::Tool { .. }
                | Self::Fetch(_)
                | Self::Execute(_)
                | Self::ReadDirs { .. }
                | Self::ReadFiles { .. }
                | Self::Job { action: JobAction::Wait, .. }
        )
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Fetch {
    /// The program's own number for it.
    pub id: u32,
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub redirect: Redirect,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Redirect {
    Follow,
    Manual,
    Error,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResponseHead {
    pub status: u16,
    pub status_text: String,
    /// After any redirects.
    pub url: String,
    pub redirected: bool,
    pub headers: Vec<(String, String)>,
}

/// Commands that run at once, each reading what the one before it writes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pipeline {
    pub commands: Vec<Command>,
    pub timeout_ms: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Command {
    pub program: String,
    pub args: Vec<String>,
    pub cwd: String,
    pub env: Vec<(String, String)>,
    #[serde(default)]
    pub stderr: Stderr,
}

/// Where a command's error output goes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Stderr {
    /// Into the pipeline's.
    #[default]
    Capture,
    /// Wherever its standard output goes, as with `2>&1`.
    Merge,
    Discard,
}

/// How far a pipeline has got. The body that goes with it is its stdout and then its stderr.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ended {
    /// The last command's, or none while a job runs.
    pub code: Option<i32>,
    /// One for each command, unless the pipeline still runs or was stopped.
    pub codes: Vec<i32>,
    pub stdout_bytes: usize,
    pub truncated: bool,
    pub timed_out: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum JobAction {
    Poll,
    /// Ends its input first.
    Wait,
    Kill,
}

/// Where `writeFile` puts its body.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Position {
    /// In place of the whole content.
    Replace,
    /// In a file that must not exist yet.
    CreateNew,
    /// After the content.
    Append,
    /// Over the content from this byte on.
    At(u64),
}

/// What `remove` may remove.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Removal {
    /// Anything but a folder.
    File,
    /// A folder with nothing in it.
    EmptyDir,
    /// Anything, with all that is below it.
    Tree,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum FileKind {
    File,
    Dir,
    Link,
    /// A device, socket or pipe, which cannot be opened.
    Other,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stat {
    pub kind: FileKind,
    pub size: u64,
    /// The permission bits, without the file type.
    pub mode: u32,
    pub modified_ms: f64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DirEntry {
    pub name: String,
    pub kind: FileKind,
}

/// A failed call, which the program can catch.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{code}: {message}")]
pub struct Fault {
    /// A POSIX error name such as `ENOENT`. A refusal by the policy is `EACCES`.
    pub code: String,
    /// Node's words for a plain system error ("no such file or directory"), or a whole explanation.
    pub message: String,
}

impl Fault {
    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into() }
    }
}

/// What a call that succeeded gives back.
#[derive(Debug, Clone, Default)]
pub struct Answer {
    /// As text, since it is only passed on.
    pub value: Box<RawValue>,
    pub body: Vec<u8>,
}

impl Answer {
    /// The value must be one that JSON can hold, as all of this module's are.
    pub fn new(value: impl Serialize, body: Vec<u8>) -> Self {
        Self { value: to_raw_value(&value).unwrap_or_default(), body }
    }

    /// An answer with no body.
    pub fn json(value: impl Serialize) -> Self {
        Self::new(value, Vec::new())
    }

    /// An answer that is only a body.
    pub fn bytes(body: Vec<u8>) -> Self {
        Self::new((), body)
    }
}
