//! The files of one run, kept so that an error can point at the line that was written, not the one that ran.

use std::collections::HashMap;
use std::path::Path;

const MAX_FRAMES: usize = 10;
const MAX_MESSAGE_CHARS: usize = 4000;
/// How much of a long line is shown on each side of the error.
const EXCERPT_CHARS: usize = 80;

/// Counted from zero, with columns in UTF-16 units, as source maps have them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

impl Position {
    pub fn at(text: &str, offset: usize) -> Self {
        let (before, _) = text.split_at(text.floor_char_boundary(offset));
        let (line, last) = lines(before).enumerate().last().unwrap_or_default();
        Self { line: line as u32, column: last.encode_utf16().count() as u32 }
    }

    /// As a line of a stack.
    pub fn frame(self, path: &str) -> String {
        Frame { function: None, path, position: self }.to_string()
    }
}

pub struct Mapping {
    pub generated: Position,
    pub original: Position,
}

#[derive(Default)]
pub struct Sources {
    /// Paths in a report start here.
    cwd: String,
    files: HashMap<String, Source>,
}

struct Source {
    text: String,
    /// The lines of the code that runs.
    generated: Vec<String>,
    /// In the order of the generated code.
    mappings: Vec<Mapping>,
}

impl Sources {
    pub fn new(cwd: &str) -> Self {
        Self { cwd: cwd.into(), files: HashMap::new() }
    }

    /// A file that did not compile has no generated code.
    pub fn add(&mut self, path: &str, text: String, generated: Option<(String, Vec<Mapping>)>) {
        let (code, mappings) = generated.unwrap_or_default();
        let generated = lines(&code).map(Into::into).collect();
        self.files.insert(path.into(), Source { text, generated, mappings });
    }

    /// Rewrites a stack from the engine. Frames outside the program's files are dropped.
    pub fn map_stack(&self, stack: &str) -> String {
        let frames = stack.lines().filter_map(|line| {
            let (frame, source) = self.parse_frame(line)?;
            Some(Frame { position: source.original(frame.position)?, ..frame }.to_string())
        });
        frames.take(MAX_FRAMES).collect::<Vec<_>>().join("\n")
    }

    /// The message, the line at the top of a mapped stack, and the calls that led there.
    pub fn report(&self, message: &str, stack: &str) -> String {
        let mut report: String = message.chars().take(MAX_MESSAGE_CHARS).collect();
        if report.len() < message.len() {
            report.push('…');
        }
        let mut frames: Vec<_> = stack.lines().filter_map(|line| self.parse_frame(line)).collect();
        frames.dedup_by(|(a, _), (b, _)| a == b);
        for (index, (frame, source)) in frames.into_iter().take(MAX_FRAMES).enumerate() {
            let short = Path::new(frame.path).strip_prefix(&self.cwd).ok().and_then(Path::to_str);
            report += &format!("\n{}", Frame { path: short.unwrap_or(frame.path), ..frame });
            if index == 0 {
                report += &source.excerpt(frame.position).unwrap_or_default();
            }
        }
        report
    }

    /// Reads `at function (path:line:column)` or `at path:line:column`.
    fn parse_frame<'a>(&self, line: &'a str) -> Option<(Frame<'a>, &Source)> {
        let line = line.strip_prefix("    at ")?;
        let (rest, column) = line.strip_suffix(')').unwrap_or(line).rsplit_once(':')?;
        let (rest, line) = rest.rsplit_once(':')?;
        let index = |number: &str| number.parse::<u32>().ok().map(|number| number.saturating_sub(1));
        let position = Position { line: index(line)?, column: index(column)? };
        let (function, path) = match self.files.contains_key(rest) {
            true => (None, rest),
            false => rest.split_once(" (").map(|(function, path)| (Some(function), path))?,
        };
        let function = function.filter(|name| !name.starts_with('<'));
        Some((Frame { function, path, position }, self.files.get(path)?))
    }
}

impl Source {
    fn original(&self, engine: Position) -> Option<Position> {
        // QuickJS counts columns in bytes.
        let column = Position::at(self.generated.get(engine.line as usize)?, engine.column as usize).column;
        let generated = Position { line: engine.line, column };
        let after = self.mappings.partition_point(|mapping| mapping.generated <= generated);
        // Before the first mapping of a line, that mapping is nearer the truth than the line above.
        let on_line =
            |at: usize| self.mappings.get(at).filter(|mapping| mapping.generated.line == engine.line);
        let before = after.checked_sub(1);
        let mapping = before.and_then(on_line).or(on_line(after)).or(self.mappings.get(before?))?;
        Some(mapping.original)
    }

    /// The line, and under it a mark at the column.
    fn excerpt(&self, position: Position) -> Option<String> {
        let line: Vec<char> = lines(&self.text).nth(position.line as usize)?.chars().collect();
        let mut units = 0;
        let before_column = |character: &&char| {
            units += character.len_utf16();
            units <= position.column as usize
        };
        let at = line.iter().take_while(before_column).count();
        let (start, end) = (at.saturating_sub(EXCERPT_CHARS), line.len().min(at + EXCERPT_CHARS));
        let show =
            |part: &[char]| part.iter().map(|&c| if c.is_control() { ' ' } else { c }).collect::<String>();
        let ellipsis = |cut: bool| if cut { "…" } else { "" };

        let before = format!("{} | {}{}", position.line + 1, ellipsis(start > 0), show(&line[start..at]));
        let indent = " ".repeat(unicode_width::UnicodeWidthStr::width(before.as_str()));
        Some(format!(
            "\n      {before}{}{}\n      {indent}^",
            show(&line[at..end]),
            ellipsis(end < line.len())
        ))
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Frame<'a> {
    function: Option<&'a str>,
    path: &'a str,
    position: Position,
}

impl std::fmt::Display for Frame<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (path, line, column) = (self.path, self.position.line + 1, self.position.column + 1);
        match self.function {
            Some(function) => write!(f, "    at {function} ({path}:{line}:{column})"),
            None => write!(f, "    at {path}:{line}:{column}"),
        }
    }
}

/// Splits at JavaScript's line ends, as source maps do.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split("\r\n").flat_map(|part| part.split(['\n', '\r', '\u{2028}', '\u{2029}']))
}
