//! The bounded store of one output stream. It never cuts a UTF-8 character in two.

use super::job::Ground;

const FOREGROUND_BYTES: usize = 16 << 20;
const BACKGROUND_BYTES: usize = 1 << 20;

/// Keeps the start of a foreground program's output, and the end of a background one's.
#[derive(Debug)]
pub(super) struct Capture {
    ground: Ground,
    bytes: Vec<u8>,
    /// How many of `bytes` a poll has returned.
    polled: usize,
    dropped: bool,
    dropped_unread: bool,
}

impl Capture {
    pub fn new(ground: Ground) -> Self {
        Self { ground, bytes: Vec::new(), polled: 0, dropped: false, dropped_unread: false }
    }

    pub fn push(&mut self, piece: &[u8]) {
        if self.ground == Ground::Fore && self.dropped {
            return;
        }
        self.bytes.extend_from_slice(piece);
        match self.ground {
            Ground::Fore if self.bytes.len() > FOREGROUND_BYTES => {
                self.bytes.truncate(whole_characters(&self.bytes[..FOREGROUND_BYTES]));
                self.dropped = true;
            }
            // Dropping half at a time keeps the copying linear.
            Ground::Back if self.bytes.len() > BACKGROUND_BYTES => {
                let cut = whole_characters(&self.bytes[..self.bytes.len() - BACKGROUND_BYTES / 2]);
                self.bytes.drain(..cut);
                self.dropped = true;
                self.dropped_unread |= cut > self.polled;
                self.polled = self.polled.saturating_sub(cut);
            }
            _ => {}
        }
    }

    /// Adds a line of Moltbot's own, whatever the limit.
    pub fn note(&mut self, text: &str) {
        if self.bytes.last().is_some_and(|last| *last != b'\n') {
            self.bytes.push(b'\n');
        }
        self.bytes.extend_from_slice(format!("moltbot: {text}\n").as_bytes());
    }

    /// What is kept, and whether anything was dropped.
    pub fn all(&self) -> (Vec<u8>, bool) {
        (self.bytes.clone(), self.dropped)
    }

    /// What is new since the last call, and whether any of that was dropped.
    pub fn fresh(&mut self, ended: bool) -> (Vec<u8>, bool) {
        let fresh = &self.bytes[self.polled..];
        let length = if ended { fresh.len() } else { whole_characters(fresh) };
        self.polled += length;
        (fresh[..length].to_vec(), std::mem::take(&mut self.dropped_unread))
    }
}

/// The length of `bytes` without an unfinished character at its end.
fn whole_characters(bytes: &[u8]) -> usize {
    let unfinished = |start: &usize| {
        str::from_utf8(&bytes[*start..])
            .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    (bytes.len().saturating_sub(3)..bytes.len()).find(unfinished).unwrap_or(bytes.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_and_polls_fall_between_characters() {
        for (ground, limit) in [(Ground::Fore, FOREGROUND_BYTES), (Ground::Back, BACKGROUND_BYTES)] {
            let mut capture = Capture::new(ground);
            for piece in "汉".repeat(limit / 2).as_bytes().chunks(65_536) {
                capture.push(piece);
                assert!(String::from_utf8(capture.fresh(false).0).is_ok());
            }
            let (kept, dropped) = capture.all();
            assert!(dropped && (limit / 2..=limit).contains(&kept.len()));
            assert!(String::from_utf8(kept).is_ok());
        }
    }
}
