//! As much of a program's output as a model should see: its start and its end.

use std::collections::VecDeque;

const HEAD_BYTES: usize = 20 * 1024;
const TAIL_BYTES: usize = 10 * 1024;

#[derive(Default)]
pub(super) struct Printed {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: usize,
}

impl Printed {
    pub fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        self.tail.drain(..excess);
        self.left_out += excess;
    }

    pub fn into_text(self) -> String {
        let (mut head, tail) = (self.head, Vec::from(self.tail));
        if self.left_out == 0 {
            head.extend(tail);
            return String::from_utf8_lossy(&head).into_owned();
        }
        // A character that the gap cuts in two is left out with it.
        let (head, tail) = (String::from_utf8_lossy(&head), String::from_utf8_lossy(&tail));
        format!(
            "{}\n[… {} bytes left out. Print less, or write it to a file and read that …]\n{}",
            head.trim_end_matches(char::REPLACEMENT_CHARACTER),
            self.left_out,
            tail.trim_start_matches(char::REPLACEMENT_CHARACTER),
        )
    }
}
