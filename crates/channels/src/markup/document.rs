//! Text as a reader sees it, with its formatting held beside it, so that any part can be written by itself.

use std::ops::Range;
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    Quote,
    /// A code block, with its language or an empty string.
    Block(Rc<str>),
    Bold,
    Italic,
    Strike,
    Code,
    Link(Rc<str>),
}

#[derive(Default)]
pub(super) struct Document {
    text: String,
    runs: Vec<Run>,
}

/// A stretch with the same marks throughout, outermost first.
pub(super) struct Run {
    pub range: Range<usize>,
    pub marks: Vec<Mark>,
}

impl Document {
    pub fn push(&mut self, text: &str, marks: &[Mark]) {
        let start = self.text.len();
        self.text.push_str(text);
        let end = self.text.len();
        match self.runs.last_mut() {
            _ if text.is_empty() => {}
            Some(last) if last.marks == marks => last.range.end = end,
            _ => self.runs.push(Run { range: start..end, marks: marks.to_vec() }),
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn slice(&self, range: Range<usize>) -> &str {
        self.text.get(range).unwrap_or_default()
    }

    pub fn last_run(&self) -> Option<&Run> {
        self.runs.last()
    }

    pub fn run_at(&self, position: usize) -> Option<&Run> {
        self.runs_from(position).first()
    }

    /// The runs within `range`, cut to it.
    pub fn pieces(&self, range: Range<usize>) -> impl Iterator<Item = (&str, &[Mark])> {
        let Range { start, end } = range;
        let runs = self.runs_from(start).iter().take_while(move |run| run.range.start.max(start) < end);
        runs.map(move |run| (self.slice(run.range.start.max(start)..run.range.end.min(end)), &*run.marks))
    }

    fn runs_from(&self, position: usize) -> &[Run] {
        self.runs.split_at(self.runs.partition_point(|run| run.range.end <= position)).1
    }
}

impl Mark {
    pub fn is_inline(&self) -> bool {
        !matches!(self, Self::Quote | Self::Block(_))
    }
}

impl Run {
    pub fn is_code_block(&self) -> bool {
        matches!(*self.marks, [Mark::Block(_)])
    }
}
