//! A module's way to the host. An error number cannot say why a call was refused, so the reasons are kept, and
//! follow the module's own error output.

use std::rc::Rc;

use serde::de::DeserializeOwned;
use serde_json::value::to_raw_value;

use super::abi::{Errno, Result};
use crate::calls::{Call, Fault};
use crate::run::Stream;
use crate::worker::Link;

const MAX_NOTES: usize = 10;

pub struct Host {
    link: Rc<Link>,
    notes: Vec<String>,
    /// Whether the error output so far ends in the middle of a line.
    mid_line: bool,
}

impl Host {
    pub fn new(link: Rc<Link>) -> Self {
        Self { link, notes: Vec::new(), mid_line: false }
    }

    pub fn ask<T: DeserializeOwned>(&mut self, call: &Call) -> Result<T> {
        Ok(self.exchange(call, &[])?.0)
    }

    pub fn exchange<T: DeserializeOwned>(&mut self, call: &Call, body: &[u8]) -> Result<(T, Vec<u8>)> {
        let round_trip = || -> std::io::Result<(std::result::Result<T, Fault>, Vec<u8>)> {
            let answer = self.link.receive(self.link.call(to_raw_value(call)?, body)?)?;
            Ok((serde_json::from_str(answer.result.get())?, answer.body))
        };
        let (result, body) = round_trip().map_err(|_| Errno::Io)?;
        result.map(|value| (value, body)).map_err(|fault| {
            let errno = Errno::from(&fault);
            if matches!(errno, Errno::Access | Errno::TooBig | Errno::Io) {
                self.note(fault.message);
            }
            errno
        })
    }

    /// Output needs no answer, so it is sent at once and is not lost if the module is killed.
    pub fn print(&mut self, stream: Stream, bytes: &[u8]) -> Result {
        if let (Stream::Stderr, Some(last)) = (stream, bytes.last()) {
            self.mid_line = *last != b'\n';
        }
        self.link.output(stream, bytes).map_err(|_| Errno::Io)
    }

    pub fn note(&mut self, note: String) {
        if self.notes.len() <= MAX_NOTES && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub fn print_notes(mut self) {
        if let Some(excess) = self.notes.get_mut(MAX_NOTES) {
            *excess = "More requests failed than are shown here.".to_owned();
        }
        for note in std::mem::take(&mut self.notes) {
            let gap = if self.mid_line { "\n" } else { "" };
            // The worker exits by itself once its parent is gone.
            let _ = self.print(Stream::Stderr, format!("{gap}moltbot: {note}\n").as_bytes());
        }
    }
}
