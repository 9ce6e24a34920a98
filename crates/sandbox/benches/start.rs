//! What it costs to run a program, beside `bash -c true`. This binary is its own worker.

use std::error::Error;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use moltbot_sandbox::calls::{Answer, Call, Fault};
use moltbot_sandbox::{Host, Limits, Pool, PoolOptions, Program, Stream, worker_main};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Between runs, long enough for a worker to prepare its next instance.
const REST: Duration = Duration::from_millis(10);

const TRIVIAL: &str = "const n: number = 1; console.log(n);";
const IMPORTING: &str = "import fs from 'node:fs'; console.log(fs.readFileSync('a', 'utf8'));";
const CALLING: &str = "const fs = require('fs'); for (let n = 0; n < 1000; n++) fs.readFileSync('a');";

fn main() -> Result<ExitCode> {
    if std::env::args().nth(1).as_deref() == Some("--worker") {
        return Ok(worker_main());
    }
    tokio::runtime::Runtime::new()?.block_on(measure_all())?;
    Ok(ExitCode::SUCCESS)
}

async fn measure_all() -> Result<()> {
    let cache = tempfile::tempdir()?;
    let warm = pool(cache.path())?;
    run(&warm, TRIVIAL).await?;

    let bash = async || Ok(Command::new("bash").args(["-c", "true"]).status().map(drop)?);
    measure("bash -c true", 200, REST, bash).await?;
    measure("warm worker, one line", 200, REST, async || run(&warm, TRIVIAL).await).await?;
    measure("the same, back to back", 200, Duration::ZERO, async || run(&warm, TRIVIAL).await).await?;
    measure("warm worker, import fs and read", 200, REST, async || run(&warm, IMPORTING).await).await?;
    measure("warm worker, 1,000 host calls", 20, REST, async || run(&warm, CALLING).await).await?;
    measure("new worker, cached engine", 20, REST, async || run(&pool(cache.path())?, TRIVIAL).await).await?;
    let cold = async || run(&pool(tempfile::tempdir()?.path())?, TRIVIAL).await;
    measure("new worker, empty cache", 3, REST, cold).await
}

async fn measure(
    name: &str,
    rounds: usize,
    rest: Duration,
    work: impl AsyncFn() -> Result<()>,
) -> Result<()> {
    let mut times = Vec::new();
    for _ in 0..rounds {
        std::thread::sleep(rest);
        let start = Instant::now();
        work().await?;
        times.push(start.elapsed());
    }
    times.sort();
    println!("{name:<34}{:>9.1?} (median of {rounds})", times[rounds / 2]);
    Ok(())
}

fn pool(cache: &Path) -> Result<Pool> {
    Ok(Pool::new(PoolOptions {
        command: std::env::current_exe()?,
        args: vec!["--worker".into()],
        cache_dir: cache.into(),
        max_workers: 1,
        idle_time: Duration::from_secs(60),
    }))
}

async fn run(pool: &Pool, source: &str) -> Result<()> {
    let program =
        Program { source: source.into(), path: "main.ts".into(), cwd: "/".into(), ..Program::default() };
    Ok(pool.run(program, Limits::default(), Arc::new(EmptyFiles), Default::default()).await?)
}

struct EmptyFiles;

#[async_trait]
impl Host for EmptyFiles {
    async fn call(&self, _: Call, _: Vec<u8>) -> std::result::Result<Answer, Fault> {
        Ok(Answer::default())
    }

    async fn output(&self, _: Stream, _: &[u8]) {}
}
