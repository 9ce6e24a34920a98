//! Keeping text from being read as markup or as a mention of everybody.

use super::Dialect;

/// Slack and WhatsApp have no escapes. These invisible characters keep a marker off a word's edge.
const SOFT_HYPHEN: char = '\u{ad}';
const WORD_JOINER: char = '\u{2060}';
const ZERO_WIDTH_SPACE: char = '\u{200b}';

/// Escapes text that begins a line.
pub fn escape(text: &str, dialect: Dialect) -> String {
    let lines: Vec<String> = text.split('\n').map(|line| prose(line, dialect, true)).collect();
    lines.join(line_break(dialect))
}

pub(super) fn line_break(dialect: Dialect) -> &'static str {
    if dialect == Dialect::MatrixHtml { "<br>" } else { "\n" }
}

/// Escapes a line, or a part of one.
pub(super) fn prose(text: &str, dialect: Dialect, starts_line: bool) -> String {
    let (indent, rest) = text.split_at(text.len() - text.trim_start_matches(' ').len());
    match dialect {
        Dialect::MatrixHtml if starts_line => "&nbsp;".repeat(indent.len()) + &html(rest),
        Dialect::MatrixHtml | Dialect::TelegramHtml => html(text),
        Dialect::Discord => {
            let guard = if starts_line && rest.starts_with(['#', '-', '>']) { "\\" } else { "" };
            format!("{indent}{guard}{}", unmention(&around_urls(rest, backslashed)))
        }
        Dialect::Slack => html(&unmention(&guarded(text, SOFT_HYPHEN, starts_line))),
        Dialect::WhatsApp => guarded(text, WORD_JOINER, starts_line),
    }
}

pub(super) fn code(text: &str, dialect: Dialect) -> String {
    let unfenced = || {
        // Twice, since a longer row of backticks leaves three together after one pass.
        let broken = format!("``{ZERO_WIDTH_SPACE}`");
        text.replace("```", &broken).replace("```", &broken)
    };
    match dialect {
        Dialect::TelegramHtml | Dialect::MatrixHtml => html(text),
        Dialect::Slack => html(&unfenced()),
        Dialect::Discord | Dialect::WhatsApp => unfenced(),
    }
}

pub(super) fn html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn unmention(text: &str) -> String {
    ["everyone", "here", "channel"].into_iter().fold(text.to_owned(), |text, name| {
        text.replace(&format!("@{name}"), &format!("@{ZERO_WIDTH_SPACE}{name}"))
    })
}

fn backslashed(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if matches!(c, '\\' | '*' | '_' | '~' | '`' | '|' | '<' | '[' | ']') {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

fn guarded(text: &str, guard: char, starts_line: bool) -> String {
    let escaped = around_urls(text, |text| guard_markers(text, guard));
    if starts_line && text.trim_start().starts_with('>') { format!("{guard}{escaped}") } else { escaped }
}

/// Leaves alone the markers that can neither open nor close, so that `snake_case` can be copied.
fn guard_markers(text: &str, guard: char) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    let mut before = None;
    while let Some(c) = chars.next() {
        let is_between = |kind: fn(char) -> bool, after: Option<&char>| {
            before.is_some_and(kind) && after.copied().is_some_and(kind)
        };
        let is_inert =
            is_between(char::is_alphanumeric, chars.peek()) || is_between(char::is_whitespace, chars.peek());
        if c == '`' || (matches!(c, '*' | '_' | '~') && !is_inert) {
            escaped.extend([guard, c, guard]);
        } else {
            escaped.push(c);
        }
        before = Some(c);
    }
    escaped
}

/// Applies `escape` to all but bare web addresses, which the apps take whole and an escape would spoil.
fn around_urls(text: &str, escape: impl Fn(&str) -> String) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = url_start(rest) {
        let (before, tail) = rest.split_at(start);
        let ends_url = |c: char| c.is_whitespace() || "<>[]`*|\\".contains(c);
        let (url, after) = tail.split_at(tail.find(ends_url).unwrap_or(tail.len()));
        escaped += &escape(before);
        escaped += url;
        rest = after;
    }
    escaped + &escape(rest)
}

fn url_start(text: &str) -> Option<usize> {
    let mut starts = text.match_indices("http").map(|(at, _)| at);
    starts.find(|at| ["http://", "https://"].iter().any(|scheme| text.split_at(*at).1.starts_with(scheme)))
}
