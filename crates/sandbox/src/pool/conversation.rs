//! One run, from the parent's side: it relays the worker's calls and output, and enforces the limits on
//! time, output and bytes in transit. None of this depends on the program's language.

use std::time::Duration;
use std::{io, mem};

use futures_util::StreamExt;
use futures_util::stream::poll_fn;
use serde_json::value::to_raw_value;
use tokio::io::BufReader;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{Mutex, Semaphore, SemaphorePermit, mpsc};
use tokio::time::{Instant, sleep};

use super::process::{Death, Worker, out_of_turn, receive, send};
use crate::calls::{Call, Fault};
use crate::run::{Failure, Host, Limits, Outcome, Program};
use crate::wire::{End, FromWorker, ToWorker};

const MAX_TOOL_CALLS_AT_ONCE: usize = 16;
/// What a waiting call is charged beyond its own bytes, so that many small ones are bounded too.
const CALL_OVERHEAD_BYTES: usize = 1024;
/// The least time between two looks at a clock that the owner has stopped just short of the limit.
const CLOCK_RESOLUTION: Duration = Duration::from_millis(50);

pub struct Ending {
    pub outcome: Outcome,
    /// Whether the worker is at rest, with nothing left in its pipes.
    pub reusable: bool,
}

/// After an error the worker is of no more use.
pub async fn run(
    worker: &mut Worker,
    program: Program,
    limits: Limits,
    host: &dyn Host,
) -> Result<Ending, Failure> {
    let run = async {
        match converse(worker, program, limits, host).await {
            Ok(ending) => Ok(ending),
            Err(error) => Err(match worker.death(error).await {
                Death::OutOfMemory => Failure::MemoryLimit(limits.memory_bytes),
                Death::OutOfStack => Failure::NestingLimit,
                Death::Other(why) => Failure::WorkerDied(why),
            }),
        }
    };
    tokio::select! {
        ending = run => ending,
        () = time_is_up(limits.time, host) => Err(Failure::TimeLimit(limits.time)),
    }
}

pub async fn time_is_up(limit: Duration, host: &dyn Host) {
    let (start, waited_before) = (Instant::now(), host.waited());
    while let Some(left) = limit.checked_sub((start.elapsed() + waited_before).saturating_sub(host.waited()))
    {
        sleep(left.max(CLOCK_RESOLUTION)).await;
    }
}

async fn converse(
    worker: &mut Worker,
    mut program: Program,
    limits: Limits,
    host: &dyn Host,
) -> io::Result<Ending> {
    let source = mem::take(&mut program.source);
    send(&mut worker.stdin, &ToWorker::Run { program: Box::new(program), limits }, &source).await?;

    let capacity = u32::try_from(limits.memory_bytes).unwrap_or(u32::MAX);
    let in_transit = Semaphore::new(capacity as usize);
    let conversation =
        Conversation { host, limits, capacity, in_transit, stdin: Mutex::new(&mut worker.stdin) };

    // File calls take turns, which keeps their order and holds one file's content in memory at a time.
    let (files, mut file_queue) = mpsc::unbounded_channel();
    let (overlapping, mut overlapping_queue) = mpsc::unbounded_channel();
    let answer = |request| conversation.answer(request);
    let answer_files = poll_fn(|cx| file_queue.poll_recv(cx)).for_each(answer);
    let answer_overlapping =
        poll_fn(|cx| overlapping_queue.poll_recv(cx)).for_each_concurrent(MAX_TOOL_CALLS_AT_ONCE, answer);
    tokio::select! {
        ending = conversation.listen(&mut worker.stdout, &files, &overlapping) => ending,
        () = answer_files => unreachable!("the queue's sender outlives this select"),
        () = answer_overlapping => unreachable!("the queue's sender outlives this select"),
    }
}

struct Conversation<'a> {
    host: &'a dyn Host,
    limits: Limits,
    /// One permit for each byte of the calls that are not yet answered. When they run out, the worker's
    /// pipe is not read and the program blocks.
    in_transit: Semaphore,
    capacity: u32,
    stdin: Mutex<&'a mut ChildStdin>,
}

struct Request<'a> {
    id: u32,
    call: serde_json::Result<Call>,
    body: Vec<u8>,
    _charge: SemaphorePermit<'a>,
}

impl Conversation<'_> {
    async fn listen<'a>(
        &'a self,
        stdout: &mut BufReader<ChildStdout>,
        files: &mpsc::UnboundedSender<Request<'a>>,
        overlapping: &mpsc::UnboundedSender<Request<'a>>,
    ) -> io::Result<Ending> {
        let mut output_left = self.limits.output_bytes;
        loop {
            let (frame, body) = receive(stdout, self.limits.memory_bytes).await?;
            match frame {
                FromWorker::Call { id, call } => {
                    let cost = u32::try_from(call.get().len() + body.len() + CALL_OVERHEAD_BYTES);
                    let cost = cost.unwrap_or(u32::MAX).min(self.capacity);
                    let _charge = self.in_transit.acquire_many(cost).await.map_err(io::Error::other)?;
                    let call = serde_json::from_str::<Call>(call.get());
                    let queue = if call.as_ref().is_ok_and(Call::may_overlap) { overlapping } else { files };
                    queue.send(Request { id, call, body, _charge }).map_err(|_| out_of_turn())?;
                }
                FromWorker::Output(stream) if body.len() > output_left => {
                    self.host.output(stream, whole_characters(&body, output_left)).await;
                    let outcome = Err(Failure::OutputLimit(self.limits.output_bytes));
                    return Ok(Ending { outcome, reusable: false });
                }
                FromWorker::Output(stream) => {
                    output_left -= body.len();
                    self.host.output(stream, &body).await;
                }
                FromWorker::Done(end) => {
                    let reusable = self.in_transit.available_permits() == self.capacity as usize;
                    return Ok(Ending { outcome: self.outcome(end), reusable });
                }
                FromWorker::Ready | FromWorker::Module(_) => return Err(out_of_turn()),
            }
        }
    }

    async fn answer(&self, request: Request<'_>) {
        let answer = match request.call {
            Ok(call) => self.host.call(call, request.body).await,
            Err(error) => Err(Fault::new("EINVAL", format!("invalid argument ({error})"))),
        };
        if let Ok(result) = to_raw_value(&answer.as_ref().map(|answer| &answer.value)) {
            let body = answer.map(|answer| answer.body).unwrap_or_default();
            // If the worker is gone, `listen` finds out why.
            let _ = send(*self.stdin.lock().await, &ToWorker::Answer { id: request.id, result }, &body).await;
        }
    }

    fn outcome(&self, end: End) -> Outcome {
        match end {
            End::Exit(0) => Ok(()),
            End::Exit(code) => Err(Failure::Exit(code)),
            End::Error(report) => Err(Failure::Error(report)),
            End::OutOfMemory => Err(Failure::MemoryLimit(self.limits.memory_bytes)),
            End::OutOfStack => Err(Failure::NestingLimit),
        }
    }
}

/// At most `limit` of the bytes, which are more than that, without splitting a UTF-8 character.
fn whole_characters(bytes: &[u8], limit: usize) -> &[u8] {
    let starts_character = |&at: &usize| bytes[at] & 0xC0 != 0x80;
    &bytes[..(limit.saturating_sub(3)..=limit).rfind(starts_character).unwrap_or(limit)]
}
