//! Reading the end of the log.
//!
//! A cursor names a file, by a hash of its first line, and an offset in it. So a reader goes on where it was
//! when the log turns over, and across restarts.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use moltbot_protocol::{LogsTail, LogsTailResult};
use sha2::{Digest, Sha256};

use super::{LINE_BYTES, current_file, previous_file};

const DEFAULT_LINES: usize = 500;
const MAX_LINES: usize = 5000;
const DEFAULT_BYTES: u64 = 250_000;
const MAX_BYTES: u64 = 1_000_000;
/// With the 24 bits of a file's name, a cursor is exact as a JavaScript number.
const OFFSET_BITS: u32 = 28;

/// The latest lines of the log in `state_dir`. No gateway need be running.
pub fn tail_log(state_dir: &Path, request: &LogsTail) -> io::Result<LogsTailResult> {
    let path = current_file(state_dir);
    let mut result = LogsTailResult { file: path.display().to_string(), ..LogsTailResult::default() };
    let mut parts =
        Vec::from_iter(Part::open(&previous_file(state_dir))?.into_iter().chain(Part::open(&path)?));
    // The log may have turned over between the two.
    parts.dedup_by_key(|part| part.name);

    let mut from = 0;
    if let Some(cursor) = request.cursor.filter(|&cursor| cursor > 0) {
        let (name, offset) = (cursor >> OFFSET_BITS, cursor & ((1 << OFFSET_BITS) - 1));
        match parts.iter().position(|part| part.name == name && offset <= part.size) {
            Some(index) => (parts, from) = (parts.split_off(index), offset),
            None => result.reset = true,
        }
    }

    let unread = parts.iter().map(|part| part.size).sum::<u64>() - from;
    let excess = unread.saturating_sub(request.max_bytes.unwrap_or(DEFAULT_BYTES).min(MAX_BYTES));
    // The byte before the cut is read too, as it tells whether a line begins there.
    let mut skip = from + excess.saturating_sub(1);
    let mut bytes = Vec::new();
    for part in &mut parts {
        let start = skip.min(part.size);
        skip -= start;
        let whole_lines = part.whole_lines_from(start)?;
        (result.cursor, result.size) =
            (part.name << OFFSET_BITS | (start + whole_lines.len() as u64), part.size);
        bytes.extend(whole_lines);
    }
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<_> = text.lines().skip(usize::from(excess > 0)).collect();
    let surplus = lines.len().saturating_sub(request.limit.unwrap_or(DEFAULT_LINES).min(MAX_LINES));
    result.truncated = excess > 0 || surplus > 0;
    result.lines = lines.into_iter().skip(surplus).map(str::to_owned).collect();
    Ok(result)
}

/// One of the log's two files.
struct Part {
    file: File,
    name: u64,
    size: u64,
}

impl Part {
    /// `None` if it has no line yet.
    fn open(path: &Path) -> io::Result<Option<Self>> {
        let file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other?,
        };
        let mut first_line = Vec::new();
        BufReader::new(&file).take(LINE_BYTES as u64 + 1).read_until(b'\n', &mut first_line)?;
        let name =
            Sha256::digest(&first_line).iter().take(3).fold(0, |name, &byte| name << 8 | u64::from(byte));
        let size = file.metadata()?.len();
        Ok(first_line.ends_with(b"\n").then_some(Self { file, name, size }))
    }

    /// Leaves out a last line that is still being written.
    fn whole_lines_from(&mut self, start: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.file.seek(SeekFrom::Start(start))?;
        (&self.file).take(self.size - start).read_to_end(&mut bytes)?;
        bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1));
        Ok(bytes)
    }
}
