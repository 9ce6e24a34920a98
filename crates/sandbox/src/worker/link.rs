//! The worker's end of the pipes: a guest's only way to make a call or to write output.
//!
//! A thread of its own reads the parent's frames. So the parent can always finish writing, and the worker
//! exits as soon as its parent is gone, whatever the guest is doing.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{process, thread};

use serde_json::value::RawValue;

use crate::calls::{Answer, Fault};
use crate::run::{Stream, size};
use crate::wire::{self, FromWorker, ToWorker};

/// Leaves room in the frame's header for what surrounds the call.
const MAX_CALL_BYTES: usize = wire::MAX_HEADER_BYTES - 64;

type Frame = (ToWorker, Vec<u8>);

/// A `Result<Answer, Fault>`, with the JSON left as text for the guest to parse.
pub struct RawAnswer {
    pub result: Box<RawValue>,
    pub body: Vec<u8>,
}

impl RawAnswer {
    pub fn new(answer: Result<Answer, Fault>) -> serde_json::Result<Self> {
        let result = serde_json::value::to_raw_value(&answer.as_ref().map(|answer| &answer.value))?;
        Ok(Self { result, body: answer.map(|answer| answer.body).unwrap_or_default() })
    }

    fn bytes(&self) -> usize {
        self.result.get().len() + self.body.len()
    }
}

pub struct Link {
    frames: Receiver<Frame>,
    last_id: Cell<u32>,
    /// Answers that have come and that the guest has not taken yet.
    answered: RefCell<VecDeque<(u32, RawAnswer)>>,
    /// The bytes of those answers and of the ones still in `frames`.
    backlog: Arc<AtomicUsize>,
}

impl Link {
    /// Also returns the cached engine, which the parent sends first.
    pub fn open() -> io::Result<(Self, Vec<u8>)> {
        let (ToWorker::Start, cached) = wire::read(&mut io::stdin().lock())? else {
            return Err(out_of_turn());
        };
        let (sender, frames) = mpsc::channel();
        let link =
            Self { frames, last_id: Cell::new(0), answered: RefCell::default(), backlog: Arc::default() };
        let backlog = Arc::clone(&link.backlog);
        thread::Builder::new().name("link".into()).spawn(move || read_frames(&sender, &backlog))?;
        Ok((link, cached))
    }

    /// Waits for the next thing to do, dropping the answers that the last run did not take.
    pub fn next_order(&self) -> io::Result<Frame> {
        self.answered.take();
        self.frames
            .iter()
            .find(|(header, _)| !matches!(header, ToWorker::Answer { .. }))
            .ok_or_else(out_of_turn)
    }

    pub fn send(&self, header: &FromWorker, body: &[u8]) -> io::Result<()> {
        let mut frame = wire::head(header, body.len())?;
        frame.extend_from_slice(body);
        let mut stdout = io::stdout().lock();
        stdout.write_all(&frame)?;
        stdout.flush()
    }

    pub fn output(&self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        self.send(&FromWorker::Output(stream), bytes)
    }

    /// Sends a [`Call`](crate::calls::Call) and returns the id under which its answer will come.
    pub fn call(&self, call: Box<RawValue>, body: &[u8]) -> io::Result<u32> {
        let id = self.last_id.get().wrapping_add(1);
        self.last_id.set(id);
        if call.get().len() > MAX_CALL_BYTES {
            let message = format!("the arguments are larger than {}", size(wire::MAX_HEADER_BYTES));
            let refusal = RawAnswer::new(Err(Fault::new("E2BIG", message)))?;
            self.backlog.fetch_add(refusal.bytes(), Ordering::Relaxed);
            self.answered.borrow_mut().push_back((id, refusal));
        } else {
            self.send(&FromWorker::Call { id, call }, body)?;
        }
        Ok(id)
    }

    /// Waits for the answer to one call. Other answers are kept.
    pub fn receive(&self, id: u32) -> io::Result<RawAnswer> {
        let mut answered = self.answered.borrow_mut();
        let mut found = answered.iter().position(|(answered, _)| *answered == id);
        while found.is_none() {
            let next = answer_in(self.frames.recv().map_err(io::Error::other)?)?;
            found = (next.0 == id).then_some(answered.len());
            answered.push_back(next);
        }
        let (_, answer) = found.and_then(|at| answered.remove(at)).ok_or_else(out_of_turn)?;
        self.backlog.fetch_sub(answer.bytes(), Ordering::Relaxed);
        Ok(answer)
    }

    /// Waits until some call is answered and returns its id, unless the time runs out.
    pub fn wait(&self, timeout: Duration) -> io::Result<Option<u32>> {
        let mut answered = self.answered.borrow_mut();
        if answered.is_empty() {
            match self.frames.recv_timeout(timeout) {
                Ok(frame) => answered.push_back(answer_in(frame)?),
                Err(RecvTimeoutError::Timeout) => {}
                Err(error) => return Err(io::Error::other(error)),
            }
        }
        Ok(answered.front().map(|(id, _)| *id))
    }
}

fn read_frames(frames: &Sender<Frame>, backlog: &AtomicUsize) -> ! {
    let mut stdin = io::stdin().lock();
    let mut memory_limit = 0;
    while let Ok((header, body)) = wire::read(&mut stdin) {
        match &header {
            ToWorker::Run { limits, .. } => {
                memory_limit = limits.memory_bytes;
                backlog.store(0, Ordering::Relaxed);
            }
            ToWorker::Answer { result, .. } => {
                if backlog.fetch_add(result.get().len() + body.len(), Ordering::Relaxed) > memory_limit {
                    process::exit(wire::EXIT_OUT_OF_MEMORY);
                }
            }
            ToWorker::Compile { .. } | ToWorker::Load => {}
            ToWorker::Start => break,
        }
        if frames.send((header, body)).is_err() {
            // The other thread has failed, and ends the process once it has said why.
            loop {
                thread::park();
            }
        }
    }
    process::exit(0)
}

fn answer_in(frame: Frame) -> io::Result<(u32, RawAnswer)> {
    match frame {
        (ToWorker::Answer { id, result }, body) => Ok((id, RawAnswer { result, body })),
        _ => Err(out_of_turn()),
    }
}

fn out_of_turn() -> io::Error {
    io::Error::other("the parent sent a frame out of turn")
}
