//! `grep`. Unlike the library's function it searches hidden and binary files, as GNU's does.

use std::io;
use std::ops::ControlFlow;

use globset::{Glob, GlobSet};
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};

use super::arguments::{Arguments, Grammar};
use super::{Console, Tool, or_input, pattern};
use crate::calls::FileKind;
use crate::exec::{Halt, Outcome};
use crate::glue::files::Content;
use crate::glue::walk::{Entry, Skipped, walk};

const INCLUDE: char = '\u{1}';
const EXCLUDE: char = '\u{2}';
const EXCLUDE_DIR: char = '\u{3}';
const NO_COLOUR: char = '\u{4}';
const GRAMMAR: Grammar = Grammar {
    flags: "EFHILachilnoqrsvwx",
    valued: "ABCem\u{1}\u{2}\u{3}",
    long: &[
        ("color", NO_COLOUR),
        ("color=auto", NO_COLOUR),
        ("color=never", NO_COLOUR),
        ("count", 'c'),
        ("exclude", EXCLUDE),
        ("exclude-dir", EXCLUDE_DIR),
        ("ignore-case", 'i'),
        ("include", INCLUDE),
        ("line-number", 'n'),
        ("recursive", 'r'),
    ],
    bare_number: Some('C'),
};

pub struct Grep {
    /// Without the pattern.
    arguments: Arguments,
    matcher: RegexMatcher,
    before: usize,
    after: usize,
    most: Option<u64>,
    include: GlobSet,
    exclude: GlobSet,
    exclude_dir: GlobSet,
}

/// One run of the command.
struct Search<'a, 'b> {
    grep: &'a Grep,
    console: &'a mut Console<'b>,
    shows_names: bool,
    has_matched: bool,
    has_printed: bool,
    file: File,
}

#[derive(Default)]
struct File {
    name: String,
    is_binary: bool,
    matches: u64,
    last_printed: Option<u64>,
    hid_a_match: bool,
}

impl Tool for Grep {
    fn parse(args: &[String]) -> Option<Self> {
        let mut arguments = GRAMMAR.parse(args)?;
        if !arguments.has('e') && !arguments.operands.is_empty() {
            arguments.options.push(('e', arguments.operands.remove(0)));
        }
        let patterns = arguments.values('e').flat_map(|patterns| patterns.split('\n')).map(|text| {
            if arguments.has('F') {
                Some(regex::escape(text))
            } else {
                pattern::translate(text, arguments.has('E'))
            }
        });
        let patterns = patterns.collect::<Option<Vec<_>>>().filter(|patterns| !patterns.is_empty())?;
        let matcher = RegexMatcherBuilder::new()
            .multi_line(true)
            .line_terminator(Some(b'\n'))
            .case_insensitive(arguments.has('i'))
            .word(arguments.has('w') && !arguments.has('x'))
            .whole_line(arguments.has('x'))
            .build_many(&patterns);
        let context =
            |side| arguments.last_of(side).or(arguments.last_of("C")).map_or("0", |(_, count)| count);
        let globs = |letter| {
            GlobSet::new(arguments.values(letter).map(Glob::new).collect::<Result<Vec<_>, _>>().ok()?).ok()
        };
        let grep = Self {
            matcher: matcher.ok()?,
            before: context("B").parse().ok()?,
            after: context("A").parse().ok()?,
            most: arguments.last_of("m").map(|(_, count)| count.parse()).transpose().ok()?,
            include: globs(INCLUDE)?,
            exclude: globs(EXCLUDE)?,
            exclude_dir: globs(EXCLUDE_DIR)?,
            arguments,
        };
        let is_unusual = grep.most == Some(0) || grep.has('o') && grep.arguments.last_of("ABCv").is_some();
        (!is_unusual).then_some(grep)
    }

    fn run(&self, console: &mut Console) -> Outcome {
        let operands = &self.arguments.operands;
        let mut searcher = SearcherBuilder::new()
            .bom_sniffing(false)
            .invert_match(self.has('v'))
            .before_context(self.before)
            .after_context(self.after)
            .max_matches(self.most)
            .build();
        let shows_names = operands.len() > 1;
        let mut search = Search {
            grep: self,
            console,
            shows_names,
            has_matched: false,
            has_printed: false,
            file: File::default(),
        };
        if operands.is_empty() && self.has('r') {
            search.folder(&mut searcher, "")?;
        } else {
            for name in or_input(operands) {
                if search.is_settled() {
                    break;
                } else if self.has('r') && name != "-" && search.console.shell.is_folder(name)? {
                    search.folder(&mut searcher, name)?;
                } else if name == "-" || self.takes(name.rsplit('/').next().unwrap_or(name)) {
                    let content = search.console.open(name)?;
                    search.file(
                        &mut searcher,
                        if name == "-" { "(standard input)" } else { name },
                        content,
                    )?;
                }
            }
        }
        Ok(if search.console.has_complained && !search.is_settled() {
            2
        } else {
            i32::from(!search.has_matched)
        })
    }
}

impl Grep {
    fn has(&self, letter: char) -> bool {
        self.arguments.has(letter)
    }

    fn takes(&self, name: &str) -> bool {
        (self.include.is_empty() || self.include.is_match(name)) && !self.exclude.is_match(name)
    }
}

impl Search<'_, '_> {
    fn is_settled(&self) -> bool {
        self.has_matched && self.grep.has('q')
    }

    fn folder(&mut self, searcher: &mut Searcher, root: &str) -> Outcome<()> {
        self.shows_names = true;
        let (files, mut paths, mut skipped) = (self.console.shell.files(), Vec::new(), Skipped::default());
        let visit = |entry: &Entry| {
            if entry.kind == FileKind::File && self.grep.takes(entry.name) {
                paths.push(entry.path.to_owned());
            }
            entry.kind == FileKind::Dir && !self.grep.exclude_dir.is_match(entry.name)
        };
        walk(files, root, &mut skipped, visit).map_err(Halt::about(root))?;
        paths.sort();
        for (path, fault) in skipped.0 {
            self.file(searcher, &path, Err(fault.message))?;
        }
        let flow = files.open_each(&paths, None, |path, content| {
            match self.file(searcher, path, content.map_err(|fault| fault.message)) {
                Ok(()) if !self.is_settled() => ControlFlow::Continue(()),
                outcome => ControlFlow::Break(outcome),
            }
        });
        flow.map_err(Halt::about(root))?.break_value().unwrap_or(Ok(()))
    }

    fn file(&mut self, searcher: &mut Searcher, name: &str, content: Result<Content, String>) -> Outcome<()> {
        let grep = self.grep;
        let content = match content {
            Ok(content) => content,
            Err(_) if grep.has('s') => {
                self.console.has_complained = true;
                return Ok(());
            }
            Err(why) => return self.console.complain(&format!("{name}: {why}")),
        };
        let is_binary = content.head().contains(&0) && !grep.has('a');
        self.file = File { name: name.to_owned(), is_binary, ..File::default() };
        if !(is_binary && grep.has('I')) {
            content.search(searcher, &grep.matcher, &mut *self)?;
        }
        let matches = self.file.matches;
        self.has_matched |= matches > 0;
        match grep.arguments.last_of("lL") {
            _ if grep.has('q') => Ok(()),
            Some((letter, _)) if (letter == 'l') == (matches > 0) => self.console.print(format!("{name}\n")),
            None if grep.has('c') => self.console.print(format!("{}{matches}\n", self.name_with(':'))),
            None if self.file.hid_a_match && !grep.has('I') => {
                self.console.remark(&format!("{name}: binary file matches"))
            }
            _ => Ok(()),
        }
    }

    /// Prints a matching line, or one near it. Returns whether to go on with the file.
    fn line(&mut self, number: u64, line: &[u8], is_match: bool) -> Outcome<bool> {
        let grep = self.grep;
        self.file.matches += u64::from(is_match);
        if grep.arguments.last_of("qlL").is_some() {
            return Ok(!is_match);
        } else if grep.has('c') {
            return Ok(true);
        } else if self.file.is_binary || !grep.has('a') && str::from_utf8(line).is_err() {
            self.file.hid_a_match |= is_match;
            return Ok(!(self.file.is_binary && is_match));
        }

        let follows = self.file.last_printed.replace(number) == Some(number - 1);
        if self.has_printed && !follows && grep.arguments.last_of("ABC").is_some() {
            self.console.print("--\n")?;
        }
        self.has_printed = true;
        let mark = if is_match { ':' } else { '-' };
        let mut prefix = self.name_with(mark);
        if grep.has('n') {
            prefix += &format!("{number}{mark}");
        }
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let mut parts = Vec::new();
        if grep.has('o') {
            let found = grep.matcher.find_iter(line, |found| {
                parts.extend((!found.is_empty()).then(|| &line[found]));
                true
            });
            found.map_err(io::Error::other)?;
        } else {
            parts.push(line);
        }
        parts
            .into_iter()
            .try_for_each(|part| self.console.print([prefix.as_bytes(), part, b"\n"].concat()))?;
        Ok(true)
    }

    fn name_with(&self, mark: char) -> String {
        let is_shown =
            self.grep.arguments.last_of("Hh").map_or(self.shows_names, |(letter, _)| letter == 'H');
        if is_shown { format!("{}{mark}", self.file.name) } else { String::new() }
    }
}

impl Sink for Search<'_, '_> {
    type Error = Halt;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> Outcome<bool> {
        self.line(found.line_number().unwrap_or(1), found.bytes(), true)
    }

    fn context(&mut self, _: &Searcher, near: &SinkContext) -> Outcome<bool> {
        self.line(near.line_number().unwrap_or(1), near.bytes(), false)
    }
}

impl grep_searcher::SinkError for Halt {
    fn error_message<T: std::fmt::Display>(message: T) -> Self {
        Self::usage(message.to_string())
    }
}
