//! Reads a JSON5 file and its includes into one tree.

use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseError;
use jsonc_parser::{CollectOptions, ParseOptions, ast, parse_to_ast};

use super::place::Step;
use super::{Node, Place, Table, Value};
use crate::text_file::{self, MAX_BYTES};
use crate::{Diagnostic, Error, Paths};

const MAX_NESTING: usize = 64;
const MAX_INCLUDE_DEPTH: usize = 10;
const MAX_INCLUDES: usize = 1000;

pub(crate) const EMPTY_FILE: &str = "is empty; write {} if that is what you mean";

/// Reads the config file, or `text` in its stead, adding each included file to `sources`.
pub(crate) fn read(
    paths: &Paths,
    text: Option<&str>,
    sources: &mut Vec<PathBuf>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Node, Error> {
    let file = paths.config_file();
    let text = match text {
        Some(text) => text.to_owned(),
        None => text_file::read(file).map_err(Error::io("read", file))?,
    };
    let open = vec![fs::canonicalize(file).unwrap_or_else(|_| file.to_owned())];
    let mut reader = Reader { paths, sources, warnings, open, includes: 0, bytes: text.len() };
    Ok(reader.parse(file, &text, &Place::root(file))?)
}

/// What an absent config says.
pub(crate) fn empty(file: &Path) -> Node {
    Node { place: Place::root(file), value: Value::Table(Table::new()) }
}

pub(crate) fn parse_options() -> ParseOptions {
    ParseOptions { allow_missing_commas: false, ..ParseOptions::default() }
}

struct Reader<'a> {
    paths: &'a Paths,
    sources: &'a mut Vec<PathBuf>,
    warnings: &'a mut Vec<Diagnostic>,
    /// The real paths of the files being read, outermost first.
    open: Vec<PathBuf>,
    includes: usize,
    bytes: usize,
}

impl Reader<'_> {
    /// Parses `text`, the contents of `file`, as the value of the key at `place`.
    fn parse(&mut self, file: &Path, text: &str, place: &Place) -> Result<Node, Diagnostic> {
        let parsed = parse_to_ast(text, &CollectOptions::default(), &parse_options())
            .map_err(|error| syntax_error(file, text, &error))?;
        let lines = Lines::of(text);
        match parsed.value {
            Some(value) => {
                let place = place.continued_in(file, lines.at(&value));
                self.node(value, place, &lines)
            }
            None => {
                // An interrupted save looks like this too, and may have lost a policy.
                self.warnings.push(Diagnostic::new(file, None, EMPTY_FILE));
                Ok(Node { place: place.continued_in(file, 1), value: Value::Table(Table::new()) })
            }
        }
    }

    fn node(&mut self, syntax: ast::Value, place: Rc<Place>, lines: &Lines) -> Result<Node, Diagnostic> {
        if place.depth() > MAX_NESTING {
            let message = format!("is nested more than {MAX_NESTING} levels deep");
            return Err(Diagnostic { key: None, ..place.says(message) });
        }
        let value = match syntax {
            ast::Value::Object(object) => return self.table(object, place, lines),
            ast::Value::Array(array) => {
                let items = array.elements.into_iter().enumerate().map(|(index, item)| {
                    let place = place.child(Step::Index(index), lines.at(&item));
                    self.node(item, place, lines)
                });
                Value::List(items.collect::<Result<_, _>>()?)
            }
            plain => match plain.into() {
                serde_json::Value::Bool(value) => Value::Bool(value),
                serde_json::Value::Number(value) => Value::Number(value),
                serde_json::Value::String(value) => Value::Text(value),
                _ => Value::Null,
            },
        };
        Ok(Node { place, value })
    }

    fn table(&mut self, object: ast::Object, place: Rc<Place>, lines: &Lines) -> Result<Node, Diagnostic> {
        let mut table = Table::new();
        let mut included = Vec::new();
        for property in object.properties {
            let at = place.child(Step::Key(property.name.as_str().into()), lines.at(&property));
            let key = property.name.into_string();
            let node = self.node(property.value, at.clone(), lines)?;
            if key == "$include" {
                included.extend(self.include_all(node, &place)?);
            } else if let Some(earlier) = table.insert(key, node) {
                let message = format!("is also set at {}", earlier.place.line());
                if earlier.holds_policy() {
                    return Err(at.says(format!("{message}; join the two, so that no rule is lost")));
                }
                self.warnings.push(at.says(format!("{message}, which is ignored")));
            }
        }

        let has_siblings = !table.is_empty();
        let siblings = Node { place, value: Value::Table(table) };
        let mut included = included.into_iter();
        let Some(mut merged) = included.next() else { return Ok(siblings) };
        included.try_for_each(|later| merged.merge(later))?;
        if has_siblings {
            if merged.table_mut().is_none() {
                return Err(siblings
                    .place
                    .says("has keys beside `$include`, so the file must hold an object"));
            }
            merged.merge(siblings)?;
        }
        Ok(merged)
    }

    /// Reads the files that one `$include` names, each as a value for the key at `host`.
    fn include_all(&mut self, names: Node, host: &Place) -> Result<Vec<Node>, Diagnostic> {
        match names.value {
            Value::List(names) => names.iter().map(|name| self.include(name, host)).collect(),
            _ => Ok(vec![self.include(&names, host)?]),
        }
    }

    fn include(&mut self, name: &Node, host: &Place) -> Result<Node, Diagnostic> {
        let refuse = |message: String| name.place.says(message);
        let Value::Text(written) = &name.value else {
            return Err(refuse("expected a path or a list of paths".into()));
        };
        let file = self.paths.beside(&name.place.file, written);
        let unreadable = |error| refuse(format!("cannot read {}: {error}", file.display()));
        let real = fs::canonicalize(&file).map_err(unreadable)?;
        if self.open.contains(&real) {
            return Err(refuse(format!("{} ends up including itself", file.display())));
        }
        if self.open.len() > MAX_INCLUDE_DEPTH {
            return Err(refuse(format!("includes go more than {MAX_INCLUDE_DEPTH} files deep")));
        }
        let text = text_file::read(&file).map_err(unreadable)?;
        self.includes += 1;
        self.bytes += text.len();
        if self.includes > MAX_INCLUDES || self.bytes > MAX_BYTES {
            let megabytes = MAX_BYTES >> 20;
            return Err(refuse(format!(
                "the config exceeds {MAX_INCLUDES} includes or {megabytes} MiB in all"
            )));
        }

        self.open.push(real);
        let node = self.parse(&file, &text, host)?;
        self.open.pop();
        self.sources.push(file);
        Ok(node)
    }
}

pub(crate) fn syntax_error(file: &Path, text: &str, error: &ParseError) -> Diagnostic {
    // The error may start at a bare key, and the culprit is then what ends it.
    let rest = text.get(error.range().start..).unwrap_or_default();
    let hint = match rest.chars().find(|c| !c.is_alphanumeric()) {
        Some('`') => "; remove the Markdown backticks",
        Some('#') => "; a comment starts with //",
        Some('“' | '”' | '‘' | '’') => "; use straight quotes",
        Some('，' | '：') => "; use an ASCII comma or colon",
        Some('\\') => "; write a backslash in a string as \\\\",
        _ => "",
    };
    let message = format!("not valid JSON5 at column {}: {}{hint}", error.column_display(), error.kind());
    Diagnostic::new(file, Some(error.line_display()), message)
}

/// The offsets of a text's line ends.
struct Lines(Vec<usize>);

impl Lines {
    fn of(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(offset, _)| offset).collect())
    }

    fn at(&self, syntax: &impl Ranged) -> usize {
        self.0.partition_point(|&end| end < syntax.start()) + 1
    }
}
