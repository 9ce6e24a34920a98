//! The gateway's log file, `logs/gateway.log` in the state folder.
//!
//! Only the gateway that holds the folder writes it. A full file replaces `gateway.log.1`, so the two bound the
//! log's size.

mod tail;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde_json::{Value, json};

pub use self::tail::tail_log;
use crate::locked;

const FILE_BYTES: u64 = 4 << 20;
const LINE_BYTES: usize = 32 << 10;

/// The log belongs to the process, and is set up before there is a gateway.
static OPEN: Mutex<Option<Log>> = Mutex::new(None);

/// The writer for the process's log, which must be given whole lines. It discards them until a gateway listens.
pub struct LogFile;

impl Write for LogFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if let Some(log) = &mut *locked(&OPEN) {
            log.append(&String::from_utf8_lossy(line))?;
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Starts to keep the log in `state_dir`. A gateway that cannot is of use all the same.
pub fn start(state_dir: &Path) {
    match Log::open(state_dir) {
        Ok(log) => *locked(&OPEN) = Some(log),
        Err(error) => tracing::warn!("cannot write {}: {error}", current_file(state_dir).display()),
    }
}

fn current_file(state_dir: &Path) -> PathBuf {
    state_dir.join("logs").join("gateway.log")
}

fn previous_file(state_dir: &Path) -> PathBuf {
    current_file(state_dir).with_extension("log.1")
}

struct Log {
    state_dir: PathBuf,
    file: File,
}

impl Log {
    fn open(state_dir: &Path) -> io::Result<Self> {
        let path = current_file(state_dir);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        Ok(Self { state_dir: state_dir.to_owned(), file: options.create(true).append(true).open(path)? })
    }

    fn append(&mut self, line: &str) -> io::Result<()> {
        let path = current_file(&self.state_dir);
        match fs::metadata(&path) {
            Ok(file) if file.len() < FILE_BYTES => {}
            Ok(_) => {
                fs::rename(path, previous_file(&self.state_dir))?;
                *self = Self::open(&self.state_dir)?;
            }
            // Its owner has deleted it.
            Err(_) => *self = Self::open(&self.state_dir)?,
        }
        self.file.write_all(format!("{}\n", shortened(line.trim_end())).as_bytes())
    }
}

/// A line that is too long loses the end of its message, and stays JSON.
fn shortened(line: &str) -> String {
    if line.len() <= LINE_BYTES {
        return line.to_owned();
    }
    let entry: Value = serde_json::from_str(line).unwrap_or_default();
    let (message, mut room) = (entry["message"].as_str().unwrap_or(line), LINE_BYTES);
    loop {
        // Escapes make a message longer, by how much depends on its text.
        room = room * 7 / 8;
        let message = format!("{}…", message.get(..message.floor_char_boundary(room)).unwrap_or_default());
        let short = json!({"timestamp": entry["timestamp"], "level": entry["level"], "message": message});
        let short = short.to_string();
        if short.len() <= LINE_BYTES || room == 0 {
            return short;
        }
    }
}

#[cfg(test)]
mod tests {
    use moltbot_protocol::LogsTail;

    use super::*;

    #[test]
    fn a_line_that_is_too_long_stays_json() {
        let state = tempfile::tempdir().unwrap();
        let mut log = Log::open(state.path()).unwrap();
        for text in ["字", "\u{1}", "\""] {
            let entry = json!({"timestamp": "now", "level": "WARN", "message": text.repeat(40_000)});
            log.append(&format!("{entry}\n")).unwrap();
            let line = tail_log(state.path(), &LogsTail { cursor: None, max_bytes: None, limit: None })
                .unwrap()
                .lines
                .pop()
                .unwrap();
            assert!((LINE_BYTES / 2..=LINE_BYTES).contains(&line.len()));
            let entry: Value = serde_json::from_str(&line).unwrap();
            assert_eq!(entry["level"], "WARN");
            assert!(entry["message"].as_str().unwrap().ends_with(&format!("{text}…")));
        }
    }

    #[test]
    fn the_log_stays_bounded_and_a_reader_misses_nothing_when_it_turns_over() {
        let state = tempfile::tempdir().unwrap();
        let tail = |cursor| {
            tail_log(state.path(), &LogsTail { cursor, max_bytes: Some(1_000_000), limit: None }).unwrap()
        };
        let mut log = Log::open(state.path()).unwrap();
        log.append("first\n").unwrap();
        let oldest = tail(None).cursor;
        let (mut cursor, mut numbers) = (oldest, Vec::new());
        for number in 0..420 {
            log.append(&format!("{number} {}\n", "字".repeat(10_900))).unwrap();
            if number % 7 == 6 {
                let more = tail(Some(cursor));
                assert!(!more.reset && !more.truncated);
                numbers.extend(more.lines.iter().map(|line| line.split(' ').next().unwrap().to_owned()));
                cursor = more.cursor;
            }
        }
        assert_eq!(numbers, (0..420).map(|number| number.to_string()).collect::<Vec<_>>());
        let sizes = fs::read_dir(state.path().join("logs"))
            .unwrap()
            .map(|file| file.unwrap().metadata().unwrap().len());
        assert!(sizes.sum::<u64>() <= 2 * (FILE_BYTES + LINE_BYTES as u64));
        let stale = tail(Some(oldest));
        assert!(stale.reset && stale.truncated);
        assert!(stale.lines.last().unwrap().starts_with("419 字"));
    }
}
