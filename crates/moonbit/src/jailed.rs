//! A compiler's process: in a jail, read line by line, and with a reason if it dies.

use moltbot_confine::{Child, Command, Gap, Jail};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdout};
use tokio::task::JoinHandle;

use crate::Error;

/// Bounds a line of output, and so a module.
pub const MAX_OUTPUT_BYTES: u64 = 64 << 20;
const TAIL_BYTES: usize = 8 << 10;
const MAX_REASON_CHARS: usize = 600;

/// Where Linux refuses user namespaces, every jail has this gap. Installing tells the owner so.
pub const ACCEPTED_GAPS: &[Gap] = &[Gap::Metadata];

/// Dropping it kills the process.
pub struct Jailed {
    child: Child,
    stdout: BufReader<ChildStdout>,
    last_words: JoinHandle<String>,
}

impl Jailed {
    pub fn spawn(jail: &Jail, command: Command) -> Result<Self, Error> {
        let mut child = jail.spawn(command, ACCEPTED_GAPS).map_err(Error::Jail)?;
        let (stdout, stderr) =
            child.stdout.take().zip(child.stderr.take()).ok_or_else(|| Error::failed("it has no output"))?;
        Ok(Self { child, stdout: BufReader::new(stdout), last_words: tokio::spawn(tail(stderr)) })
    }

    /// A process that does not take the line has ended, which the next read shows.
    pub async fn write_line(&mut self, line: String) {
        if let Some(stdin) = &mut self.child.stdin {
            let _ = stdin.write_all((line + "\n").as_bytes()).await;
        }
    }

    pub async fn read_line(&mut self) -> Result<Option<String>, Error> {
        let mut line = String::new();
        let read = (&mut self.stdout).take(MAX_OUTPUT_BYTES).read_line(&mut line).await;
        Ok((read.map_err(Error::failed)? > 0).then_some(line))
    }

    /// Waits for its end. A failure carries the last that it wrote to standard error.
    pub async fn finish(mut self) -> Result<(), Error> {
        let status = self.child.wait().await.map_err(Error::failed)?;
        if status.success() {
            return Ok(());
        }
        let last_words = self.last_words.await.unwrap_or_default();
        Err(Error::failed(format!("{status}\n{last_words}").trim_end()))
    }
}

async fn tail(mut stderr: ChildStderr) -> String {
    let mut kept = Vec::new();
    while stderr.read_buf(&mut kept).await.is_ok_and(|read| read > 0) {
        kept.drain(..kept.len().saturating_sub(TAIL_BYTES));
    }
    // The compiler echoes diagnostics there, and those may be about an earlier program, of another session.
    let text = String::from_utf8_lossy(&kept);
    let mut lines: Vec<_> = text.lines().rev().take_while(|line| !line.ends_with("\"}")).collect();
    lines.reverse();
    lines.join("\n").chars().take(MAX_REASON_CHARS).collect()
}
