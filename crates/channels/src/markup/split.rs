//! Where one message ends and the next begins.
//!
//! A cut is chosen by writing candidates, so it holds for whatever a dialect adds. It depends only on the text
//! that could fit, so earlier messages stay as they are while a streamed reply grows.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::document::{Document, Mark};

/// UTF-8 needs at most this many bytes for a UTF-16 unit.
const BYTES_PER_UNIT: usize = 3;

/// Worst first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Boundary {
    /// Any that would leave the message less than half full.
    Early,
    Grapheme,
    WordInSpan,
    Word,
    Sentence,
    Line,
    Paragraph,
    /// The start of a code block that does not fit in the rest of the message.
    CodeBlock,
}

/// Cuts `document` into messages. `write` makes one if the range fits, and `force` when not one character does.
pub(super) fn split<T>(
    document: &Document,
    limit: usize,
    write: impl Fn(Range<usize>) -> Option<T>,
    force: impl Fn(&str) -> T,
) -> Vec<T> {
    let text = document.text().trim_end();
    let reach = limit.saturating_mul(BYTES_PER_UNIT);
    let mut messages = Vec::new();
    let mut start = 0;
    loop {
        start += blank_prefix(document.slice(start..text.len()), start == 0, limit / 2);
        if start >= text.len() {
            return messages;
        }
        let write_to = |end: usize| write(start..start + document.slice(start..end).trim_end().len());
        if let Some(rest) = (text.len() - start <= reach).then(|| write_to(text.len())).flatten() {
            messages.push(rest);
            return messages;
        }
        let fits = |length: usize| {
            length < text.len() - start && write_to(text.floor_char_boundary(start + length)).is_some()
        };
        let furthest = text.floor_char_boundary(start + greatest(reach, fits));
        let cut = cuts(document, start..furthest).find_map(|end| Some((end, write_to(end)?)));
        let (end, message) = cut.unwrap_or_else(|| {
            let visible = text.len() - document.slice(start..text.len()).trim_start().len();
            let end = text.ceil_char_boundary(visible + 1);
            (end, force(document.slice(visible..end)))
        });
        messages.push(message);
        start = end;
    }
}

/// The length of the white space that a message drops from its start: all but a line's indentation.
fn blank_prefix(text: &str, starts_line: bool, max_indent: usize) -> usize {
    let blank = text.split_at(text.len() - text.trim_start().len()).0;
    match blank.rsplit_once('\n').map(|(_, indent)| indent).or(starts_line.then_some(blank)) {
        Some(indent) if indent.len() <= max_indent => blank.len() - indent.len(),
        _ => blank.len(),
    }
}

/// The greatest number up to `most` that `fits`, by bisection.
fn greatest(most: usize, fits: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, most);
    while low < high {
        let middle = low + (high - low).div_ceil(2);
        if fits(middle) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    low
}

/// The places within `room` where a message can end, best first.
fn cuts(document: &Document, room: Range<usize>) -> impl Iterator<Item = usize> {
    let first_visible = room.end - document.slice(room.clone()).trim_start().len();
    // One more character tells whether the last grapheme ends with the room.
    let window = document.slice(room.start..document.text().ceil_char_boundary(room.end + 1));
    let ends = window.grapheme_indices(true).map(|(offset, _)| room.start + offset);
    let mut cuts: Vec<_> =
        ends.filter(|end| *end > first_visible).map(|end| (boundary(document, &room, end), end)).collect();
    let overflowing = document.run_at(room.end).filter(|run| run.is_code_block());
    if let Some(block) = overflowing.filter(|block| block.range.start > first_visible) {
        // The line break before the block goes with it, and so keeps the first line's indentation.
        cuts.push((Boundary::CodeBlock, block.range.start - 1));
    }
    cuts.sort_unstable();
    // A single grapheme can be longer than a message.
    let within_grapheme = (room.end > first_visible).then_some(room.end);
    cuts.into_iter().rev().map(|(_, end)| end).chain(within_grapheme)
}

fn boundary(document: &Document, room: &Range<usize>, end: usize) -> Boundary {
    let (before, after) = document.text().split_at(end);
    let is_in_span = || document.run_at(end).is_some_and(|run| run.marks.iter().any(Mark::is_inline));
    if end - room.start < room.len() / 2 {
        Boundary::Early
    } else if after.starts_with("\n\n") {
        Boundary::Paragraph
    } else if after.starts_with('\n') {
        Boundary::Line
    } else if before.ends_with(['。', '！', '？']) && !is_in_span() {
        Boundary::Sentence
    } else if !after.starts_with([' ', '\t']) {
        Boundary::Grapheme
    } else if is_in_span() {
        Boundary::WordInSpan
    } else if before.ends_with(['.', '!', '?']) {
        Boundary::Sentence
    } else {
        Boundary::Word
    }
}
