//! A running module: its arguments, clocks and ending.

use std::io::Cursor;
use std::path::Path;
use std::rc::Rc;
use std::thread;
use std::time::{Duration, Instant, UNIX_EPOCH};

use super::abi::{Errno, Memory, Result, require, rights, size};
use super::descriptors::Descriptors;
use super::files::Files;
use super::host::Host;
use super::view::View;
use crate::run::{Limits, Program};
use crate::wire::End;
use crate::worker::Link;

pub const WALL_CLOCK: u32 = 0;
/// The monotonic clock and the two of processor time all count from the module's start.
const LAST_CLOCK: u32 = 3;

const MAX_SUBSCRIPTIONS: u32 = 4096;
const SUBSCRIPTION_BYTES: usize = 48;
const CLOCK_EVENT: u8 = 0;
const READ_EVENT: u8 = 1;
const WRITE_EVENT: u8 = 2;
const ABSOLUTE_TIME: u64 = 1;

pub struct Process {
    pub args: Vec<String>,
    /// Each as `NAME=value`.
    pub env: Vec<String>,
    pub stdin: Cursor<Vec<u8>>,
    pub descriptors: Descriptors,
    pub files: Files,
    pub view: View,
    started: Instant,
}

impl Process {
    pub fn new(link: Rc<Link>, mut program: Program, limits: Limits, knows_folder: bool) -> Self {
        let view = View::new(&program, knows_folder);
        let name = Path::new(&program.path).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        if knows_folder {
            program.env.insert("PWD".to_owned(), program.cwd);
        } else {
            // It would disagree with `getcwd`.
            program.env.remove("PWD");
        }
        Self {
            args: [name].into_iter().chain(program.args).collect(),
            env: program.env.iter().map(|(name, value)| format!("{name}={value}")).collect(),
            stdin: Cursor::new(program.source),
            descriptors: Descriptors::standard(),
            files: Files::new(Host::new(link), limits.memory_bytes),
            view,
            started: Instant::now(),
        }
    }

    /// Saves what is still buffered, as a kernel would however the process ended.
    pub fn finish(mut self, end: End) -> End {
        // A failure is noted, and remembered in `lost_write`.
        let _ = self.files.flush_all();
        let end = match end {
            End::Exit(0) if self.files.lost_write => End::Exit(1),
            other => other,
        };
        if let Some(note) = self.view.unasked().filter(|_| !matches!(end, End::Exit(0))) {
            self.files.host.note(note);
        }
        self.files.host.print_notes();
        end
    }

    /// In nanoseconds.
    pub fn now(&self, clock: u32) -> Result<u64> {
        let time = match clock {
            WALL_CLOCK => UNIX_EPOCH.elapsed().unwrap_or_default(),
            // Go takes a reading of zero for a broken clock.
            1..=LAST_CLOCK => self.started.elapsed().max(Duration::from_nanos(1)),
            _ => return Err(Errno::Invalid),
        };
        time.as_nanos().try_into().map_err(|_| Errno::Overflow)
    }

    /// No descriptor ever blocks, so there is something to wait for only if all subscriptions are to clocks.
    pub fn poll(&mut self, memory: &mut Memory, at: u32, events: u32, count: u32, out: u32) -> Result {
        require((1..=MAX_SUBSCRIPTIONS).contains(&count), Errno::Invalid)?;
        let subscriptions = memory.slice(at, count * SUBSCRIPTION_BYTES as u32)?.as_chunks().0.iter();
        let all = subscriptions.map(|bytes| self.subscribe(bytes)).collect::<Result<Vec<_>>>()?;
        let soonest = all.iter().map(|(wait, _)| *wait).min().unwrap_or(0);
        thread::sleep(Duration::from_nanos(soonest));
        let due: Vec<_> =
            all.into_iter().filter(|(wait, _)| *wait == soonest).map(|(_, event)| event).collect();
        memory.put_words(events, due.as_flattened())?;
        memory.put_size(out, due.len())
    }

    /// How many nanoseconds remain until a subscription's event, and the event.
    fn subscribe(&mut self, subscription: &[u8; SUBSCRIPTION_BYTES]) -> Result<(u64, [u64; 4])> {
        let word = |index: usize| u64::from_le_bytes(subscription.as_chunks().0[index]);
        let (tag, kind, subject, time, flags) = (word(0), word(1) as u8, word(2) as u32, word(3), word(5));
        let outcome = match kind {
            CLOCK_EVENT => self
                .now(subject)
                .map(|now| (if flags & ABSOLUTE_TIME == 0 { time } else { time.saturating_sub(now) }, 0)),
            READ_EVENT => self.unread(subject).map(|bytes| (0, bytes)),
            WRITE_EVENT => self.descriptors.get(subject, rights::WRITE).map(|_| (0, 0)),
            _ => return Err(Errno::Invalid),
        };
        let (wait, bytes) = outcome.unwrap_or_default();
        let errno = outcome.map_or_else(|errno| errno as u64, |_| 0);
        Ok((wait, [tag, errno | u64::from(kind) << 16, bytes, 0]))
    }
}

pub fn clock_resolution(clock: u32) -> Result<u64> {
    require(clock <= LAST_CLOCK, Errno::Invalid).map(|()| 1000)
}

pub fn random(buffer: &mut [u8]) -> Result {
    getrandom::fill(buffer).map_err(|_| Errno::Io)
}

pub fn put_string_sizes(memory: &mut Memory, strings: &[String], count: u32, bytes: u32) -> Result {
    memory.put_size(count, strings.len())?;
    memory.put_size(bytes, strings.iter().map(|string| string.len() + 1).sum())
}

pub fn put_strings(memory: &mut Memory, strings: &[String], pointers: u32, text: u32) -> Result {
    let (mut addresses, mut bytes) = (Vec::new(), Vec::new());
    for string in strings {
        addresses.extend(size(text as usize + bytes.len())?.to_le_bytes());
        bytes.extend(string.bytes().chain([0]));
    }
    memory.put(pointers, &addresses)?;
    memory.put(text, &bytes)
}
