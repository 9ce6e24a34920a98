//! What a parent and its worker say to each other over the worker's stdin and stdout.
//!
//! A frame is two little-endian `u32` lengths, a JSON header and a body of raw bytes. Both ends are the
//! same binary, so the format carries no version. The parent believes nothing that a worker sends.

use std::io::{self, Read};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::run::{Limits, Program, Stream};

/// The most JSON that a worker may send in one frame.
pub const MAX_HEADER_BYTES: usize = 16 << 20;

/// The status with which a worker exits when more answers wait for its program than its memory limit allows.
pub const EXIT_OUT_OF_MEMORY: i32 = 12;

#[derive(Debug, Serialize, Deserialize)]
pub enum ToWorker {
    /// The first frame. Its body is the cached engine, or empty.
    Start,
    /// Its body is the program's source.
    Run { program: Box<Program>, limits: Limits },
    /// Its body is a Wasm module. With `is_tool`, one that is not a plain WASI command is refused.
    Compile { is_tool: bool },
    /// Its body is a compiled module, which takes the place of the one that the worker holds.
    Load,
    /// The result is a `Result<Value, Fault>`.
    Answer { id: u32, result: Box<RawValue> },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromWorker {
    /// The reply to `Start`. Its body is a newly compiled engine, or empty if the cached one served.
    Ready,
    /// The call is parsed apart from its frame, so that a wrong argument fails the call and not the run.
    Call {
        id: u32,
        call: Box<RawValue>,
    },
    /// The reply to `Load`, and to `Compile`, when its body is the compiled module.
    Module(Result<(), String>),
    Output(Stream),
    Done(End),
}

/// How a program ended, as its worker saw it.
#[derive(Debug, Clone, Serialize, Deserialize, thiserror::Error)]
pub enum End {
    #[error("exit code {0}")]
    Exit(i32),
    #[error("{0}")]
    Error(String),
    #[error("out of memory")]
    OutOfMemory,
    #[error("out of stack")]
    OutOfStack,
}

/// Encodes all of a frame that comes before its body.
pub fn head(header: &impl Serialize, body_len: usize) -> io::Result<Vec<u8>> {
    let json = serde_json::to_vec(header)?;
    let length = |len: usize| u32::try_from(len).map(u32::to_le_bytes).map_err(io::Error::other);
    Ok([&length(json.len())?[..], &length(body_len)?, &json].concat())
}

/// The lengths of the header and the body, from a frame's first bytes.
pub fn lengths([a, b, c, d, e, f, g, h]: [u8; 8]) -> (usize, usize) {
    (u32::from_le_bytes([a, b, c, d]) as usize, u32::from_le_bytes([e, f, g, h]) as usize)
}

/// Reads a frame from a source that is trusted not to overstate its size.
pub fn read<Header: DeserializeOwned>(source: &mut impl Read) -> io::Result<(Header, Vec<u8>)> {
    let mut prefix = [0; 8];
    source.read_exact(&mut prefix)?;
    let (header_len, body_len) = lengths(prefix);
    let (mut header, mut body) = (vec![0; header_len], vec![0; body_len]);
    source.read_exact(&mut header)?;
    source.read_exact(&mut body)?;
    Ok((serde_json::from_slice(&header)?, body))
}
