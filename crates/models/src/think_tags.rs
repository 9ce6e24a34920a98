//! A server that does not parse a model's reasoning leaves it in the text, as a leading `<think>` block.

use std::mem;

/// Also the signature of reasoning that came this way.
pub(crate) const OPEN: &str = "<think>";
pub(crate) const CLOSE: &str = "</think>";
/// A reply that opens with more blank space than this has no block.
const MAX_HELD_BYTES: usize = 64;

/// Splits a reply's text as it arrives, holding back only what may yet turn out to be a tag.
#[derive(Default)]
pub(crate) struct ThinkTags {
    place: Place,
    held: String,
}

#[derive(Default, PartialEq)]
enum Place {
    #[default]
    Start,
    Inside,
    /// In the blank lines between the block and the answer.
    Gap,
    Answer,
}

#[derive(Default)]
pub(crate) struct Split {
    pub thinking: String,
    pub text: String,
}

impl ThinkTags {
    pub fn push(&mut self, more: &str) -> Split {
        let mut split = Split::default();
        self.held.push_str(more);
        if self.place == Place::Start {
            let start = self.held.trim_start();
            if let Some(rest) = start.strip_prefix(OPEN) {
                (self.held, self.place) = (rest.to_owned(), Place::Inside);
            } else if !OPEN.starts_with(start) || self.held.len() > MAX_HELD_BYTES {
                self.place = Place::Answer;
            }
        }
        if self.place == Place::Inside {
            if let Some((thinking, rest)) = self.held.split_once(CLOSE) {
                split.thinking = thinking.to_owned();
                (self.held, self.place) = (rest.to_owned(), Place::Gap);
            } else {
                let tag = self.held.rfind('<').filter(|at| CLOSE.starts_with(self.held.split_at(*at).1));
                split.thinking = self.held.drain(..tag.unwrap_or(self.held.len())).collect();
            }
        }
        if self.place == Place::Gap {
            self.held = self.held.trim_start().to_owned();
            if !self.held.is_empty() {
                self.place = Place::Answer;
            }
        }
        if self.place == Place::Answer {
            split.text = mem::take(&mut self.held);
        }
        split
    }

    /// Gives up what is held, once no more of a tag can follow.
    pub fn end(&mut self) -> Split {
        let held = mem::take(&mut self.held);
        match mem::replace(&mut self.place, Place::Answer) {
            Place::Inside => Split { thinking: held, ..Split::default() },
            _ => Split { text: held, ..Split::default() },
        }
    }
}
