//! What to start, and what came of it.

use std::path::PathBuf;
use std::time::Duration;

use moltbot_policy::spawn::quote;

/// One program. Nothing in it is expanded or interpreted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Command {
    /// A name to look up in Moltbot's own `PATH`, or a path from `cwd`.
    pub program: String,
    pub args: Vec<String>,
    /// The workspace by default, which is also where a relative path starts.
    pub cwd: Option<PathBuf>,
    /// Added to the clean environment. A variable that could change what runs needs a rule or the owner's yes.
    pub env: Vec<(String, String)>,
    pub stderr: Stderr,
}

/// Where a command's error output goes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Stderr {
    /// Into [`Output::stderr`].
    #[default]
    Capture,
    /// Wherever its standard output goes, as with `2>&1`.
    Merge,
    Discard,
}

/// Commands that run at once, each reading what the one before it writes.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Pipeline {
    pub commands: Vec<Command>,
    /// What the first command reads. A background job's input stays open after it.
    pub stdin: Vec<u8>,
    /// After this it is killed. By default the run's time limit, or for a background job [`MAX_LIFE`](super::MAX_LIFE).
    pub timeout: Option<Duration>,
}

/// What a pipeline wrote, with secrets masked.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Output {
    /// One for each command, or none while a job runs. Death by a signal counts as 128 plus its number.
    pub codes: Vec<i32>,
    pub stdout: Vec<u8>,
    /// Ends with Moltbot's own notes, such as what it reverted, each on a line that starts with `moltbot:`.
    pub stderr: Vec<u8>,
    /// Whether some output was dropped at the limit.
    pub truncated: bool,
    pub timed_out: bool,
}

impl Command {
    pub fn new(program: impl Into<String>, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { program: program.into(), args: args.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Its variables, program and arguments, quoted for people to read.
    pub(super) fn line(&self) -> String {
        let env = self.env.iter().map(|(name, value)| format!("{name}={} ", quote([value.as_str()])));
        env.chain([quote([&self.program].into_iter().chain(&self.args).map(String::as_str))]).collect()
    }
}

impl Pipeline {
    pub(super) fn line(&self) -> String {
        self.commands.iter().map(Command::line).collect::<Vec<_>>().join(" | ")
    }
}

impl From<Command> for Pipeline {
    fn from(command: Command) -> Self {
        Self { commands: vec![command], ..Self::default() }
    }
}

impl Output {
    /// The last command's code, which a shell would report.
    pub fn code(&self) -> Option<i32> {
        self.codes.last().copied()
    }
}
