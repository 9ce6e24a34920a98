//! What a program prints. MoonBit hands that over one character at a time.

use std::io;
use std::rc::Rc;

use crate::run::Stream;
use crate::worker::Link;

/// A longer line is sent in pieces, and a longer reason for an abort is cut.
const MAX_PENDING_UNITS: usize = 8 << 10;
const HIGH_SURROGATES: std::ops::Range<u16> = 0xD800..0xDC00;

pub struct Console {
    link: Rc<Link>,
    /// UTF-16
    pending: Vec<u16>,
    is_aborting: bool,
}

impl Console {
    pub fn new(link: Rc<Link>) -> Self {
        Self { link, pending: Vec::new(), is_aborting: false }
    }

    /// Takes a code point, or half of a surrogate pair.
    pub fn print(&mut self, code: u32) -> io::Result<()> {
        if self.is_aborting && self.pending.len() >= MAX_PENDING_UNITS {
            return Ok(());
        }
        match char::from_u32(code) {
            Some(character) => self.pending.extend_from_slice(character.encode_utf16(&mut [0; 2])),
            None => self.pending.push(code as u16),
        }
        // A pair is kept whole, unless its second half never comes.
        let is_mid_pair = self.pending.last().is_some_and(|unit| HIGH_SURROGATES.contains(unit));
        let is_full = self.pending.len() >= MAX_PENDING_UNITS * if is_mid_pair { 2 } else { 1 };
        if !self.is_aborting && (is_full || code == u32::from('\n')) { self.flush() } else { Ok(()) }
    }

    /// From here on, what is printed is the reason for an abort.
    pub fn begin_abort(&mut self) -> io::Result<()> {
        self.is_aborting = true;
        self.flush()
    }

    /// Returns the reason for an abort, if there was one.
    pub fn finish(&mut self) -> Option<String> {
        if self.is_aborting {
            return Some(String::from_utf16_lossy(&self.pending).trim_end().to_owned());
        }
        // The worker exits by itself once its parent is gone.
        let _ = self.flush();
        None
    }

    fn flush(&mut self) -> io::Result<()> {
        let text = String::from_utf16_lossy(&self.pending);
        self.pending.clear();
        if text.is_empty() { Ok(()) } else { self.link.output(Stream::Stdout, text.as_bytes()) }
    }
}
