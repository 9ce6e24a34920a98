//! The unified diff of a changeset, for people to read. It is bounded, and undo does not rely on it.

use std::fmt::Write;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use similar::TextDiff;

use crate::disk::{self, FileKind};

const MAX_FILE_BYTES: u64 = 512 << 10;
const MAX_BYTES: usize = 256 << 10;
const MAX_FILES: usize = 200;
/// After this the comparison settles for a longer diff.
const PATIENCE: Duration = Duration::from_millis(200);

#[derive(Debug, Default)]
pub(crate) struct Diff {
    text: String,
    files: usize,
    left_out: usize,
    has_unshown: bool,
    deadline: Option<Instant>,
}

impl Diff {
    /// Adds the change to `path`, whose content was at `old` and is at `new`.
    pub fn add(&mut self, path: &Path, old: Option<&Path>, new: Option<&Path>) {
        if self.files >= MAX_FILES || self.text.len() >= MAX_BYTES {
            self.left_out += 1;
            return;
        }
        self.files += 1;
        let shown = path.to_string_lossy();
        let label = |side: Option<&Path>| if side.is_some() { &*shown } else { "/dev/null" };
        let text = |side: Option<&Path>| side.map_or(Ok(String::new()), text_of);
        // Writing to a `String` cannot fail.
        let _ = match (text(old), text(new)) {
            (Ok(before), Ok(after)) => {
                let deadline = *self.deadline.get_or_insert_with(|| Instant::now() + PATIENCE);
                let diff = TextDiff::configure().deadline(deadline).diff_lines(&before, &after);
                write!(self.text, "{}", diff.unified_diff().header(label(old), label(new)))
            }
            _ => {
                self.has_unshown = true;
                writeln!(self.text, "{shown} is binary or large, and is not shown")
            }
        };
    }

    pub fn is_whole(&self) -> bool {
        self.left_out == 0 && !self.has_unshown
    }

    pub fn into_text(mut self) -> String {
        if self.left_out > 0 {
            let _ = writeln!(self.text, "{} more files are not shown", self.left_out);
        }
        self.text
    }
}

pub(crate) fn text_of(source: &Path) -> io::Result<String> {
    match disk::stat(source)? {
        Some(stat) if stat.kind == FileKind::Dir => Ok(String::new()),
        Some(stat) if stat.kind == FileKind::Link => {
            Ok(format!("link to {}\n", disk::read_link(source)?.display()))
        }
        Some(stat) if stat.size <= MAX_FILE_BYTES => {
            let text = io::read_to_string(disk::open(source)?.0)?;
            if text.contains('\0') { Err(io::ErrorKind::InvalidData.into()) } else { Ok(text) }
        }
        _ => Err(io::ErrorKind::FileTooLarge.into()),
    }
}
