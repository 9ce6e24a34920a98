//! What the pool promises its callers. This binary is its own worker, so it cannot use the usual harness.
#![allow(clippy::unwrap_used)]

use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use moltbot_sandbox::calls::{Answer, Call, Fault};
use moltbot_sandbox::{Failure, Host, Limits, Outcome, Pool, PoolOptions, Program, Stream, worker_main};
use tokio::sync::Barrier;
use tokio_util::sync::CancellationToken;

const PATIENCE: Duration = Duration::from_secs(120);

fn main() -> ExitCode {
    if std::env::args().nth(1).as_deref() == Some("--worker") {
        return worker_main();
    }
    let cache = tempfile::tempdir().unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    macro_rules! run {
        ($($test:ident,)*) => {$(
            runtime.block_on(async { tokio::time::timeout(PATIENCE, $test(cache.path())).await }).unwrap();
            println!("test {} ... ok", stringify!($test));
        )*};
    }
    run! {
        nothing_is_left_from_one_run_to_the_next,
        a_program_awaits_many_calls_at_once,
        a_nested_run_needs_no_place,
        waiting_for_the_owner_is_not_counted,
        answers_that_a_program_does_not_take_count_as_memory,
        output_is_cut_between_characters,
        dates_follow_the_time_zone,
        a_missing_worker_is_named,
    }
    #[cfg(target_os = "linux")]
    run! { an_idle_worker_exits, }
    ExitCode::SUCCESS
}

async fn nothing_is_left_from_one_run_to_the_next(cache: &Path) {
    let pool = Pool::new(options(cache));
    let source =
        "console.log(globalThis.mark, [].mark, Math.random()); globalThis.mark = Array.prototype.mark = 1;";
    let (first, second) = (run(&pool, source).await, run(&pool, source).await);
    assert!(second.1.starts_with("undefined undefined 0."), "{second:?}");
    assert_ne!(first, second);
}

async fn a_program_awaits_many_calls_at_once(cache: &Path) {
    let pool = Pool::new(options(cache));
    let source = "
        console.log(await Promise.all([1, 2, 3].map((n) => tools.meet({ n }))));
        const { readFile } = require('fs/promises');
        const files = await Promise.all(Array.from({ length: 2000 }, (_, n) => readFile(`/${n}`)));
        console.log(files.every((file, n) => file.length === n));";
    assert_eq!(run(&pool, source).await, (Ok(()), "[ 1, 2, 3 ]\ntrue\n".into()));
}

async fn a_nested_run_needs_no_place(cache: &Path) {
    let pool = Pool::new(options(cache));
    let source = "console.log(await tools.nest({ source: 'console.log(6 * 7)' }))";
    assert_eq!(run(&pool, source).await, (Ok(()), "42\n\n".into()));
}

async fn waiting_for_the_owner_is_not_counted(cache: &Path) {
    let pool = Pool::new(options(cache));
    let limits = Limits { time: Duration::from_secs(2), ..Limits::default() };
    let ended = run_within(&pool, "await tools.ask({}); console.log('allowed'); for (;;) {}", limits).await;
    assert_eq!(ended, (Err(Failure::TimeLimit(limits.time)), "allowed\n".into()));
}

async fn answers_that_a_program_does_not_take_count_as_memory(cache: &Path) {
    let pool = Pool::new(options(cache));
    let limits = Limits { memory_bytes: 8 << 20, ..Limits::default() };
    let source =
        "for (let n = 0; n < 20; n++) require('fs/promises').readFile('/1000000'); await null; for (;;) {}";
    assert_eq!(run_within(&pool, source, limits).await.0, Err(Failure::MemoryLimit(8 << 20)));
}

async fn output_is_cut_between_characters(cache: &Path) {
    let pool = Pool::new(options(cache));
    let limits = Limits { output_bytes: 10, ..Limits::default() };
    let ended = run_within(&pool, "console.log('a'); console.log('一二三四')", limits).await;
    assert_eq!(ended, (Err(Failure::OutputLimit(10)), "a\n一二".into()));
}

async fn dates_follow_the_time_zone(cache: &Path) {
    let source = "console.log([0, 6].map((month) => new Date(2026, month).getTimezoneOffset()).join())";
    assert_eq!(run(&Pool::new(options(cache)), source).await, (Ok(()), "300,240\n".into()));
}

async fn a_missing_worker_is_named(cache: &Path) {
    let pool = Pool::new(PoolOptions { command: cache.join("absent"), ..options(cache) });
    let message = run(&pool, "").await.0.unwrap_err().to_string();
    assert!(
        message.starts_with("No worker process could be started") && message.contains("absent"),
        "{message}"
    );
}

#[cfg(target_os = "linux")]
async fn an_idle_worker_exits(cache: &Path) {
    let has_children = || {
        let mut threads = std::fs::read_dir("/proc/self/task").unwrap();
        threads
            .any(|thread| std::fs::read(thread.unwrap().path().join("children")).is_ok_and(|c| !c.is_empty()))
    };
    let pool = Pool::new(PoolOptions { idle_time: Duration::from_secs(2), ..options(cache) });
    assert_eq!(run(&pool, "").await.0, Ok(()));
    assert!(has_children());
    while has_children() {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    assert_eq!(run(&pool, "").await.0, Ok(()));
}

fn options(cache: &Path) -> PoolOptions {
    PoolOptions {
        command: std::env::current_exe().unwrap(),
        args: vec!["--worker".into()],
        cache_dir: cache.into(),
        max_workers: 1,
        idle_time: PATIENCE,
    }
}

async fn run(pool: &Pool, source: &str) -> (Outcome, String) {
    run_within(pool, source, Limits::default()).await
}

async fn run_within(pool: &Pool, source: &str, limits: Limits) -> (Outcome, String) {
    let host = FakeHost::new(pool);
    (pool.run(program(source), limits, host.clone(), CancellationToken::new()).await, host.printed())
}

fn program(source: &str) -> Program {
    let (path, cwd, time_zone) = ("main.ts".into(), "/".into(), "America/New_York".into());
    Program { source: source.into(), path, cwd, time_zone, ..Program::default() }
}

/// Its file `/N` holds N bytes.
struct FakeHost {
    pool: Pool,
    output: Mutex<Vec<u8>>,
    meeting: Barrier,
    asked: Mutex<Option<Instant>>,
}

impl FakeHost {
    const OWNER_TAKES: Duration = Duration::from_secs(3);

    fn new(pool: &Pool) -> Arc<Self> {
        let (output, asked) = Default::default();
        Arc::new(Self { pool: pool.clone(), output, meeting: Barrier::new(3), asked })
    }

    fn printed(&self) -> String {
        String::from_utf8(self.output.lock().unwrap().clone()).unwrap()
    }
}

#[async_trait]
impl Host for FakeHost {
    async fn call(&self, call: Call, _body: Vec<u8>) -> Result<Answer, Fault> {
        match call {
            Call::ReadFile { path, .. } => {
                Ok(Answer::bytes(vec![0; path.trim_start_matches('/').parse().unwrap()]))
            }
            Call::Tool { name, args } if name == "meet" => {
                self.meeting.wait().await;
                Ok(Answer::json(args["n"].clone()))
            }
            Call::Tool { name, args } if name == "nest" => {
                let (program, host) = (program(args["source"].as_str().unwrap()), Self::new(&self.pool));
                self.pool
                    .run_nested(program, Limits::default(), host.clone(), Default::default())
                    .await
                    .unwrap();
                Ok(Answer::json(host.printed()))
            }
            Call::Tool { name, .. } if name == "ask" => {
                *self.asked.lock().unwrap() = Some(Instant::now());
                tokio::time::sleep(Self::OWNER_TAKES).await;
                Ok(Answer::default())
            }
            other => panic!("unexpected call: {other:?}"),
        }
    }

    async fn output(&self, _stream: Stream, bytes: &[u8]) {
        self.output.lock().unwrap().extend_from_slice(bytes);
    }

    fn waited(&self) -> Duration {
        self.asked.lock().unwrap().map_or(Duration::ZERO, |asked| asked.elapsed().min(Self::OWNER_TAKES))
    }
}
