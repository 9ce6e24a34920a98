//! Files as the library reads them: many to a host call, and large ones in pieces.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::{self, BufRead, Read};
use std::ops::ControlFlow;

use serde::de::DeserializeOwned;
use serde_json::value::to_raw_value;

use crate::calls::{Call, Fault, HEAD_BYTES, MAX_BATCH, PATHS_PER_BATCH, Stat};
use crate::worker::Link;

const PIECE_BYTES: usize = 1 << 20;
/// How many batches the host reads while one is visited.
const BATCHES_AHEAD: usize = 4;
/// Each call wakes five threads, so batches grow with the work, as long as there are enough to share among the cores.
const BATCHES_WANTED: usize = 16;

#[derive(Clone, Copy)]
pub struct Files<'a> {
    pub link: &'a Link,
    /// Absolute.
    pub cwd: &'a str,
}

/// A file whose start has been read.
pub struct Content<'a> {
    files: Files<'a>,
    path: &'a str,
    piece: Cow<'a, [u8]>,
    consumed: usize,
    /// Where the next piece starts, unless this one is the last.
    next: Option<u64>,
}

impl<'a> Files<'a> {
    /// Opens a file that was asked for by name: links are followed, and the owner may be asked.
    pub fn open(self, path: &'a str) -> Result<Content<'a>, Fault> {
        Ok(Content::new(self, path, self.read(path, 0, HEAD_BYTES)?.into()))
    }

    /// Visits files that a walk has found, in order. One that holds none of the `needles` may seem empty.
    pub fn open_each<B>(
        self,
        paths: &[String],
        needles: Option<&[Vec<u8>]>,
        mut visit: impl FnMut(&str, Result<Content, Fault>) -> ControlFlow<B>,
    ) -> Result<ControlFlow<B>, Fault> {
        let call = |paths| Call::ReadFiles { paths, needles: needles.map(Vec::from) };
        self.in_batches(paths, call, |batch, lengths: Vec<Result<usize, Fault>>, body| {
            let mut rest = body.as_slice();
            batch.iter().zip(lengths).try_for_each(|(path, length)| {
                let head = length.map(|length| rest.split_off(..length).unwrap_or_default());
                visit(path, head.map(|head| Content::new(self, path, head.into())))
            })
        })
    }

    /// Makes a call for each batch of the paths, and hands `take` the batch, the results for its first paths and the
    /// body. Each path gets one result, in order.
    pub fn in_batches<T: DeserializeOwned, B>(
        self,
        paths: &[String],
        call: impl Fn(Vec<String>) -> Call,
        mut take: impl FnMut(&[String], Vec<T>, Vec<u8>) -> ControlFlow<B>,
    ) -> Result<ControlFlow<B>, Fault> {
        let send =
            |batch: &[String]| self.send(&call(batch.iter().map(|path| self.absolute(path)).collect()));
        let size = (paths.len() / BATCHES_WANTED).clamp(PATHS_PER_BATCH, MAX_BATCH / 2);
        let mut requests = paths.chunks(size).map(|batch| Ok((batch, send(batch)?)));
        let mut pending: VecDeque<_> = requests.by_ref().take(BATCHES_AHEAD).collect::<Result<_, Fault>>()?;
        let mut flow = Ok(ControlFlow::Continue(()));
        // Every answer is received, wanted or not, so that none is left for the program to find.
        while let Some((batch, id)) = pending.pop_front() {
            let answer = self.receive::<Vec<T>>(id);
            if matches!(flow, Ok(ControlFlow::Continue(()))) {
                // An answer ends early once it is large.
                match answer.as_ref().ok().and_then(|(results, _)| batch.get(results.len()..)) {
                    Some(rest @ [_, ..]) => pending.push_front((rest, send(rest)?)),
                    _ => pending.extend(requests.next().transpose()?),
                }
                flow = answer.map(|(results, body)| take(batch, results, body));
            }
        }
        flow
    }

    pub fn read(self, path: &str, offset: u64, length: usize) -> Result<Vec<u8>, Fault> {
        let call =
            Call::ReadFile { path: self.absolute(path), offset: Some(offset), length: Some(length as u64) };
        Ok(self.receive::<()>(self.send(&call)?)?.1)
    }

    pub fn stat(self, path: &str) -> Result<Stat, Fault> {
        self.ask(&Call::Stat { path: self.absolute(path), follow: true })
    }

    pub fn ask<T: DeserializeOwned>(self, call: &Call) -> Result<T, Fault> {
        Ok(self.receive(self.send(call)?)?.0)
    }

    /// An empty path stays empty, so that it cannot come to mean this folder.
    pub fn absolute(self, path: &str) -> String {
        if path.is_empty() || path.starts_with('/') {
            path.to_owned()
        } else {
            [self.cwd, "/", path].concat()
        }
    }

    fn send(self, call: &Call) -> Result<u32, Fault> {
        self.link.call(to_raw_value(call).map_err(broken)?, &[]).map_err(broken)
    }

    fn receive<T: DeserializeOwned>(self, id: u32) -> Result<(T, Vec<u8>), Fault> {
        let answer = self.link.receive(id).map_err(broken)?;
        let value: Result<T, Fault> = serde_json::from_str(answer.result.get()).map_err(broken)?;
        Ok((value?, answer.body))
    }
}

impl<'a> Content<'a> {
    fn new(files: Files<'a>, path: &'a str, head: Cow<'a, [u8]>) -> Self {
        let next = (head.len() == HEAD_BYTES).then_some(HEAD_BYTES as u64);
        Self { files, path, piece: head, consumed: 0, next }
    }

    /// Bytes that are all at hand, such as a pipe's.
    pub fn whole(files: Files<'a>, bytes: Vec<u8>) -> Self {
        Self { files, path: "", piece: bytes.into(), consumed: 0, next: None }
    }

    /// The start of the file, before anything has been taken from it.
    pub fn head(&self) -> &[u8] {
        &self.piece
    }

    /// Searches in place if the head is the whole file.
    pub fn search<S: grep_searcher::Sink>(
        self,
        searcher: &mut grep_searcher::Searcher,
        matcher: &grep_regex::RegexMatcher,
        sink: S,
    ) -> Result<(), S::Error> {
        match self.next {
            None => searcher.search_slice(matcher, &self.piece, sink),
            Some(_) => searcher.search_reader(matcher, self, sink),
        }
    }
}

impl BufRead for Content<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.consumed == self.piece.len()
            && let Some(offset) = self.next
        {
            let piece = self.files.read(self.path, offset, PIECE_BYTES).map_err(io::Error::other)?;
            self.next = (piece.len() == PIECE_BYTES).then_some(offset + PIECE_BYTES as u64);
            (self.piece, self.consumed) = (piece.into(), 0);
        }
        Ok(&self.piece[self.consumed..])
    }

    fn consume(&mut self, amount: usize) {
        self.consumed += amount;
    }
}

impl Read for Content<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}

/// Puts the path in a fault's message.
pub fn about(path: &str) -> impl FnOnce(Fault) -> Fault {
    move |fault| Fault::new(fault.code, format!("{path}: {}", fault.message))
}

pub fn broken(error: impl ToString) -> Fault {
    Fault::new("EIO", error.to_string())
}
