//! Changing one value by its offsets in the text.
//!
//! The syntax tree that patches use tidies blank lines, and drops the comments beside what it removes.

use std::path::Path;

use jsonc_parser::ast::{self, ObjectPropName};
use jsonc_parser::common::{Range, Ranged};
use jsonc_parser::tokens::{Token, TokenAndRange};
use jsonc_parser::{CollectOptions, parse_to_ast};
use serde_json::Value;

use super::key::Step;
use crate::Diagnostic;
use crate::document::{parse_options, syntax_error};

pub(super) struct Source<'a> {
    text: &'a str,
    root: ast::Value<'a>,
    /// Without the comments.
    tokens: Vec<TokenAndRange<'a>>,
}

/// How far a key leads.
pub(super) struct Reach<'s, 'a> {
    pub value: &'s ast::Value<'a>,
    /// The value with its name, if it has one.
    pub entry: Range,
    pub steps: usize,
}

impl<'a> Source<'a> {
    /// `None` if the text holds no value.
    pub fn parse(file: &Path, text: &'a str) -> Result<Option<Self>, Diagnostic> {
        let collect = CollectOptions { tokens: true, ..CollectOptions::default() };
        let parsed = parse_to_ast(text, &collect, &parse_options())
            .map_err(|error| syntax_error(file, text, &error))?;
        let tokens = parsed.tokens.unwrap_or_default();
        Ok(parsed.value.map(|root| Self { text, root, tokens }))
    }

    /// Where a key is repeated the last one counts, as it does in loading.
    pub fn follow(&self, steps: &[Step]) -> Reach<'_, 'a> {
        let mut reach = Reach { value: &self.root, entry: self.root.range(), steps: 0 };
        for step in steps {
            let next = match reach.value {
                ast::Value::Object(object) => {
                    let named = object.properties.iter().rfind(|property| property.name.as_str() == step.0);
                    named.map(|property| (&property.value, property.range))
                }
                ast::Value::Array(array) => step
                    .position()
                    .and_then(|index| array.elements.get(index))
                    .map(|item| (item, item.range())),
                _ => None,
            };
            let Some((value, entry)) = next else { break };
            reach = Reach { value, entry, steps: reach.steps + 1 };
        }
        reach
    }

    pub fn with_replaced(&self, old: &ast::Value, new: &Value) -> String {
        [self.before(old.start()), &self.written(new), self.after(old.end())].concat()
    }

    /// Adds an entry to the end of an object or a list, on a line of its own if the closing bracket has one.
    pub fn with_added(&self, container: &ast::Value, name: Option<&str>, value: &Value) -> String {
        let last = match container {
            ast::Value::Object(object) => object.properties.last().map(|property| property.range),
            ast::Value::Array(array) => array.elements.last().map(Ranged::range),
            _ => None,
        };
        let gap_start = last.map_or(container.start() + 1, |last| last.end);
        let closing = container.end() - 1;
        let (remarks, space) = {
            let gap = self.before(closing).split_at(gap_start).1;
            gap.split_at(gap.trim_end().len())
        };
        let has_comma = last.is_some() && self.comma_after(gap_start).is_some();
        let separator = if last.is_some() && !has_comma { "," } else { "" };
        let lead = if space.contains('\n') {
            let own_line =
                last.map(|last| self.line_before(last.start)).filter(|line| line.trim().is_empty());
            let indent = own_line.map_or_else(|| format!("{}  ", self.line_before(closing)), str::to_owned);
            format!("{}{indent}", self.newline())
        } else if last.is_some() {
            " ".to_owned()
        } else {
            String::new()
        };
        let entry = name.map_or_else(|| self.written(value), |name| self.written_entry(name, value));
        // What follows the last entry on its line stays there, be it only spaces.
        let (padding, space) = space.split_at(space.find(['\r', '\n']).unwrap_or(0));
        let end = if has_comma { "," } else { "" };
        [self.before(gap_start), separator, remarks, padding, &lead, &entry, end, space, self.after(closing)]
            .concat()
    }

    /// Takes out an entry with one comma, and its line if nothing else is on it.
    pub fn without(&self, entry: Range) -> String {
        let (mut before, mut after) = (self.before(entry.start).to_owned(), self.after(entry.end).to_owned());
        if let Some(comma) = self.comma_after(entry.end) {
            after.remove(comma - entry.end);
        } else if let Some(token) = self.tokens.iter().rfind(|token| token.range.end <= entry.start)
            && token.token == Token::Comma
        {
            before.remove(token.range.start);
        }
        let (head, tail) = (before.trim_end_matches([' ', '\t']), after.trim_start_matches([' ', '\t']));
        match tail.strip_prefix("\r\n").or(tail.strip_prefix('\n')) {
            Some(next_line) if head.ends_with('\n') => [head, next_line].concat(),
            _ if head.ends_with(['\n', '{', '[']) => [before.as_str(), tail].concat(),
            _ => [head, after.as_str()].concat(),
        }
    }

    fn comma_after(&self, offset: usize) -> Option<usize> {
        let next = self.tokens.iter().find(|token| token.range.start >= offset)?;
        (next.token == Token::Comma).then_some(next.range.start)
    }

    fn written(&self, value: &Value) -> String {
        match value {
            Value::Array(items) => {
                format!("[{}]", Vec::from_iter(items.iter().map(|item| self.written(item))).join(", "))
            }
            Value::Object(fields) if !fields.is_empty() => {
                let entries = fields.iter().map(|(name, field)| self.written_entry(name, field));
                format!("{{ {} }}", Vec::from_iter(entries).join(", "))
            }
            plain => plain.to_string(),
        }
    }

    /// A name goes without quotes only if the file's first does, so strict JSON stays strict.
    fn written_entry(&self, name: &str, value: &Value) -> String {
        let first = self.root.as_object().and_then(|root| root.properties.first());
        let is_bare = first.is_some_and(|first| matches!(first.name, ObjectPropName::Word(_)))
            && name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric())
            && !matches!(name, "true" | "false" | "null" | "Infinity" | "NaN");
        let name = if is_bare { name.to_owned() } else { Value::from(name).to_string() };
        format!("{name}: {}", self.written(value))
    }

    fn newline(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }

    fn line_before(&self, offset: usize) -> &'a str {
        self.before(offset).rsplit('\n').next().unwrap_or_default()
    }

    fn before(&self, offset: usize) -> &'a str {
        self.text.split_at(offset).0
    }

    fn after(&self, offset: usize) -> &'a str {
        self.text.split_at(offset).1
    }
}
