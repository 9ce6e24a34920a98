//! Searches files with ripgrep's engine.

use std::collections::VecDeque;
use std::io;
use std::ops::ControlFlow;

use grep_matcher::LineTerminator;
use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::literal::Extractor;
use serde::{Deserialize, Serialize};

use super::files::{Content, Files, about, broken};
use super::glob::{Expansion, Selection};
use super::{invalid, within_limit};
use crate::calls::{Fault, MAX_NEEDLE_BYTES};
use crate::worker::Link;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Search {
    selection: Selection,
    pattern: String,
    ignore_case: bool,
    fixed: bool,
    word: bool,
    invert: bool,
    context: usize,
    limit: Option<usize>,
}

#[derive(Serialize)]
struct Match {
    path: String,
    line: u64,
    text: String,
    #[serde(flatten)]
    context: Option<Context>,
}

#[derive(Serialize)]
struct Context {
    before: Vec<String>,
    after: Vec<String>,
}

#[derive(Default)]
struct Matches {
    all: Vec<Match>,
    /// Roughly, of `all`.
    bytes: usize,
}

/// Takes the lines of one file.
struct Collector<'a> {
    search: &'a Search,
    path: &'a str,
    matches: &'a mut Matches,
    /// Where this file's matches start.
    first: usize,
    recent: VecDeque<String>,
}

pub fn grep(link: &Link, search: &Search) -> Result<Vec<u8>, Fault> {
    let matcher = RegexMatcherBuilder::new()
        .multi_line(true)
        .crlf(true)
        .case_insensitive(search.ignore_case)
        .fixed_strings(search.fixed)
        .word(search.word)
        .build(&search.pattern)
        .map_err(|error| invalid(format!("{error}\nTo search for plain text, pass {{ fixed: true }}.")))?;
    let mut searcher = SearcherBuilder::new()
        .line_terminator(LineTerminator::crlf())
        .binary_detection(BinaryDetection::quit(0))
        .invert_match(search.invert)
        .before_context(search.context)
        .after_context(search.context)
        .build();

    let files = Files { link, cwd: &search.selection.cwd };
    let Expansion { named, found, mut skipped } = search.selection.expand(link)?;
    let mut matches = Matches::default();
    let mut visit = |path: &str, content: Result<Content, Fault>| {
        let first = matches.all.len();
        let sink = Collector { search, path, matches: &mut matches, first, recent: VecDeque::new() };
        if let Err(fault) =
            content.and_then(|file| file.search(&mut searcher, &matcher, sink).map_err(broken))
        {
            skipped.0.push((path.to_owned(), fault));
        }
        let is_done = matches.is_full(search) || within_limit(matches.bytes).is_err();
        if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let mut flow = ControlFlow::Continue(());
    for path in &named {
        if flow.is_continue() {
            flow = visit(path, Ok(files.open(path).map_err(about(path))?));
        }
    }
    if flow.is_continue() {
        let _ = files.open_each(&found, search.needles().as_deref(), visit)?;
    }
    within_limit(matches.bytes)?;
    skipped.note(files, "grep");
    serde_json::to_vec(&matches.all).map_err(invalid)
}

impl Search {
    /// Bytes of which every match begins with one, so that the host need not send files that lack them all.
    fn needles(&self) -> Option<Vec<Vec<u8>>> {
        const MOST: usize = 32;
        const LONGEST: usize = MAX_NEEDLE_BYTES / MOST;
        let pattern = if self.fixed { &regex_syntax::escape(&self.pattern) } else { &self.pattern };
        let tree = ParserBuilder::new().case_insensitive(self.ignore_case).build().parse(pattern).ok()?;
        let mut starts = Extractor::new().limit_total(MOST).limit_literal_len(LONGEST).extract(&tree);
        starts.optimize_for_prefix_by_preference();
        let starts = starts.literals().filter(|_| !self.invert)?;
        Some(starts.iter().map(|start| start.as_bytes().to_vec()).collect())
    }
}

impl Matches {
    fn is_full(&self, search: &Search) -> bool {
        search.limit.is_some_and(|limit| self.all.len() >= limit)
    }
}

impl Collector<'_> {
    /// Returns whether more lines are wanted.
    fn take(&mut self, line: u64, bytes: &[u8], is_match: bool) -> bool {
        let text = String::from_utf8_lossy(bytes).trim_end_matches(['\r', '\n']).to_owned();
        let reach = self.search.context;
        let earlier = self.matches.all[self.first..].iter_mut().rev();
        let open = earlier.map_while(|earlier| earlier.context.as_mut());
        for context in open.take_while(|context| context.after.len() < reach) {
            context.after.push(text.clone());
            self.matches.bytes += size_of::<String>() + text.len();
        }
        if is_match && !self.matches.is_full(self.search) {
            let context =
                (reach > 0).then(|| Context { before: self.recent.clone().into(), after: Vec::new() });
            let before: usize = self.recent.iter().map(|line| size_of::<String>() + line.len()).sum();
            self.matches.bytes += size_of::<Match>() + self.path.len() + text.len() + before;
            self.matches.all.push(Match { path: self.path.to_owned(), line, text: text.clone(), context });
        }
        self.recent.push_back(text);
        if self.recent.len() > reach {
            self.recent.pop_front();
        }
        let lacks_context = |last: &Match| line - last.line < reach as u64;
        within_limit(self.matches.bytes).is_ok()
            && (!self.matches.is_full(self.search) || self.matches.all.last().is_some_and(lacks_context))
    }
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        Ok(self.take(found.line_number().unwrap_or(0), found.bytes(), true))
    }

    fn context(&mut self, _: &Searcher, near: &SinkContext) -> io::Result<bool> {
        Ok(self.take(near.line_number().unwrap_or(0), near.bytes(), false))
    }
}
