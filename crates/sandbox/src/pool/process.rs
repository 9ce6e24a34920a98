//! One worker process, as its parent holds it. Dropping it kills the process.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use bytes::Buf;
use tokio::fs::File;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

use super::PoolOptions;
use super::cache::Cache;
use crate::run::Failure;
use crate::wire::{self, FromWorker, ToWorker};

/// Compiling the engine takes about a second, so this allows for a very slow machine.
const START_TIME: Duration = Duration::from_secs(120);
const MAX_ENGINE_BYTES: usize = 64 << 20;
const ENGINE_PIECE_BYTES: usize = 256 << 10;
#[cfg(target_os = "linux")]
const PIPE_BYTES: usize = 1 << 20;
const LAST_WORDS_BYTES: u64 = 1024;

pub struct Worker {
    child: Child,
    pub stdin: ChildStdin,
    pub stdout: BufReader<ChildStdout>,
    /// The hash of the module that it holds.
    pub module: Option<String>,
}

/// Why a worker stopped answering.
#[derive(Debug, thiserror::Error)]
pub enum Death {
    #[error("it ran out of memory")]
    OutOfMemory,
    #[error("it ran out of stack")]
    OutOfStack,
    #[error("{0}")]
    Other(String),
}

impl Worker {
    pub async fn start(options: &PoolOptions, cache: &Cache) -> Result<Self, Failure> {
        let _turn = cache.lock().await;
        let mut worker = Self::spawn(options)
            .map_err(|error| Failure::NoWorker(format!("{}: {error}", options.command.display())))?;
        match timeout(START_TIME, worker.greet(cache)).await {
            Ok(Ok(())) => Ok(worker),
            Ok(Err(error)) => Err(Failure::NoWorker(worker.death(error).await.to_string())),
            Err(_) => Err(Failure::NoWorker(format!("it was not ready after {START_TIME:?}"))),
        }
    }

    fn spawn(options: &PoolOptions) -> io::Result<Self> {
        let mut command = Command::new(&options.command);
        command.args(&options.args).env_clear().kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Ctrl-C at a terminal is for the parent to act on.
        #[cfg(unix)]
        command.process_group(0);
        let mut child = command.spawn()?;
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        // A batch of files then crosses in one write. The kernel may refuse, which costs only speed.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&stdin, PIPE_BYTES);
        Ok(Self { child, stdin, stdout: BufReader::with_capacity(64 << 10, stdout), module: None })
    }

    /// This is the only moment at which a worker may fill the cache: it has not seen any program yet.
    async fn greet(&mut self, cache: &Cache) -> io::Result<()> {
        match cache.open().await {
            Some((engine, length)) => self.send_engine(engine, length).await?,
            None => send(&mut self.stdin, &ToWorker::Start, &[]).await?,
        }
        let (FromWorker::Ready, engine) = receive(&mut self.stdout, MAX_ENGINE_BYTES).await? else {
            return Err(out_of_turn());
        };
        if !engine.is_empty() {
            cache.write(engine).await;
        }
        Ok(())
    }

    /// Sends it in pieces, so that the worker reads while this process does, and no copy is held here.
    async fn send_engine(&mut self, engine: File, length: u64) -> io::Result<()> {
        self.stdin.write_all(&wire::head(&ToWorker::Start, length as usize)?).await?;
        // A file that is cut short meanwhile fails its checksum, and leaves no worker waiting.
        let body = engine.chain(tokio::io::repeat(0)).take(length);
        tokio::io::copy_buf(&mut BufReader::with_capacity(ENGINE_PIECE_BYTES, body), &mut self.stdin).await?;
        Ok(())
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Finds out what lies behind an error on the worker's pipes.
    pub async fn death(&mut self, error: io::Error) -> Death {
        if !matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::BrokenPipe) {
            return Death::Other(format!("it sent a bad frame: {error}"));
        }
        let mut last_words = Vec::new();
        if let Some(stderr) = self.child.stderr.take() {
            // Whatever was read before an error is still worth showing.
            let _ = stderr.take(LAST_WORDS_BYTES).read_to_end(&mut last_words).await;
        }
        let last_words = String::from_utf8_lossy(&last_words);
        let status = match self.child.wait().await {
            Ok(status) => status,
            Err(error) => return Death::Other(error.to_string()),
        };
        // Rust's runtime aborts in both these cases, and only its message tells them apart.
        if last_words.contains("has overflowed its stack") {
            Death::OutOfStack
        } else if last_words.contains("memory allocation of")
            || status.code() == Some(wire::EXIT_OUT_OF_MEMORY)
        {
            Death::OutOfMemory
        } else if last_words.is_empty() {
            Death::Other(status.to_string())
        } else {
            Death::Other(format!("{status}: {}", last_words.trim()))
        }
    }
}

pub async fn send(stdin: &mut ChildStdin, header: &ToWorker, body: &[u8]) -> io::Result<()> {
    let head = wire::head(header, body.len())?;
    stdin.write_all_buf(&mut Buf::chain(&head[..], body)).await?;
    stdin.flush().await
}

/// Reads a frame, refusing an oversized one before anything is allocated for it.
pub async fn receive(
    stdout: &mut (impl AsyncRead + Unpin),
    max_body_bytes: usize,
) -> io::Result<(FromWorker, Vec<u8>)> {
    let mut prefix = [0; 8];
    stdout.read_exact(&mut prefix).await?;
    let (header_len, body_len) = wire::lengths(prefix);
    if header_len > wire::MAX_HEADER_BYTES || body_len > max_body_bytes {
        return Err(io::Error::other("too large"));
    }
    let (mut header, mut body) = (vec![0; header_len], vec![0; body_len]);
    stdout.read_exact(&mut header).await?;
    stdout.read_exact(&mut body).await?;
    Ok((serde_json::from_slice(&header).map_err(io::Error::other)?, body))
}

pub fn out_of_turn() -> io::Error {
    io::Error::other("out of turn")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::run::Stream;

    fn read(mut bytes: &[u8], max_body_bytes: usize) -> io::Result<(FromWorker, Vec<u8>)> {
        futures_util::FutureExt::now_or_never(receive(&mut bytes, max_body_bytes)).unwrap()
    }

    #[test]
    fn an_oversized_frame_is_refused_from_its_lengths_alone() {
        for prefix in [[255, 255, 255, 255, 0, 0, 0, 0], [2, 0, 0, 0, 101, 0, 0, 0]] {
            assert_eq!(read(&prefix, 100).unwrap_err().to_string(), "too large");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_frame_is_read_whole_or_not_at_all(body: Vec<u8>, cut: prop::sample::Index) {
            let head = wire::head(&FromWorker::Output(Stream::Stderr), body.len()).unwrap();
            let frame = [&head[..], &body].concat();
            prop_assert_eq!(&read(&frame, body.len()).unwrap().1, &body);
            let torn = read(&frame[..cut.index(frame.len())], body.len());
            prop_assert_eq!(torn.unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
        }
    }
}
