//! A part of a [`Document`] in one dialect. Every mark that it opens, it closes.

use super::document::Mark;
use super::{Dialect, escape};

/// Telegram silently drops the formatting of a message beyond this many spans, links included.
const TELEGRAM_MAX_SPANS: usize = 100;

/// Writes `pieces` in `dialect`, or as plain text with none. Gives up as soon as they outgrow one message.
pub(super) fn write<'a>(
    pieces: impl Iterator<Item = (&'a str, &'a [Mark])>,
    dialect: Option<Dialect>,
    limit: usize,
) -> Option<String> {
    let mut writer = Writer { dialect, out: String::new(), units: 0, spans: 0, open: &[], starts_line: true };
    let max_spans = if dialect == Some(Dialect::TelegramHtml) { TELEGRAM_MAX_SPANS } else { usize::MAX };
    // The last piece closes whatever is still open.
    for (text, marks) in pieces.chain([("", &[] as &[Mark])]) {
        writer.piece(text, marks);
        if writer.units > limit || writer.spans > max_spans {
            return None;
        }
    }
    Some(writer.out)
}

struct Writer<'a> {
    dialect: Option<Dialect>,
    out: String,
    units: usize,
    spans: usize,
    open: &'a [Mark],
    starts_line: bool,
}

impl<'a> Writer<'a> {
    fn piece(&mut self, mut text: &str, marks: &'a [Mark]) {
        let kept = self.open.iter().zip(marks).take_while(|(open, wanted)| open == wanted).count();
        for mark in self.open.iter().skip(kept).rev() {
            self.push(&delimiters(mark, self.dialect).1);
            if self.dialect == Some(Dialect::MatrixHtml) && !mark.is_inline() {
                // The element ends the line itself.
                text = text.trim_start_matches('\n');
            }
        }
        for mark in marks.iter().skip(kept) {
            self.push(&delimiters(mark, self.dialect).0);
            self.spans += 1;
        }
        self.open = marks;
        match (self.dialect, marks.last()) {
            (Some(dialect), Some(Mark::Code | Mark::Block(_))) => {
                self.push(&escape::code(text, dialect));
                self.starts_line = !marks.last().is_some_and(Mark::is_inline);
            }
            _ => self.prose(text),
        }
    }

    fn prose(&mut self, text: &str) {
        let is_html = matches!(self.dialect, Some(Dialect::TelegramHtml | Dialect::MatrixHtml));
        for (index, line) in text.split('\n').enumerate() {
            if index > 0 {
                self.push(self.dialect.map_or("\n", escape::line_break));
                if !is_html && self.open.first() == Some(&Mark::Quote) {
                    self.push("> ");
                }
                self.starts_line = true;
            }
            match self.dialect {
                Some(dialect) => self.push(&escape::prose(line, dialect, self.starts_line)),
                None => self.push(line),
            }
            self.starts_line &= line.trim().is_empty();
        }
    }

    fn push(&mut self, text: &str) {
        self.out.push_str(text);
        self.units += text.encode_utf16().count();
    }
}

/// What opens and closes `mark`.
fn delimiters(mark: &Mark, dialect: Option<Dialect>) -> (String, String) {
    use Dialect::{Discord, MatrixHtml, Slack, TelegramHtml, WhatsApp};
    let both = |marker: &str| (marker.to_owned(), marker.to_owned());
    let element = |name: &str| (format!("<{name}>"), format!("</{name}>"));
    match (dialect, mark) {
        (Some(MatrixHtml), Mark::Strike) => element("del"),
        (Some(TelegramHtml | MatrixHtml), mark) => match mark {
            Mark::Quote => element("blockquote"),
            Mark::Block(language) if language.is_empty() => ("<pre><code>".into(), "</code></pre>".into()),
            Mark::Block(language) => {
                (format!("<pre><code class=\"language-{language}\">"), "</code></pre>".into())
            }
            Mark::Bold => element("b"),
            Mark::Italic => element("i"),
            Mark::Strike => element("s"),
            Mark::Code => element("code"),
            Mark::Link(url) => (format!("<a href=\"{}\">", escape::html(url)), "</a>".into()),
        },
        (_, Mark::Quote) => ("> ".into(), String::new()),
        (None | Some(WhatsApp), Mark::Link(url)) => (String::new(), format!(" ({url})")),
        (None, _) => both(""),
        (Some(Discord), Mark::Block(language)) => (format!("```{language}\n"), "\n```".into()),
        (Some(Discord), Mark::Bold) => both("**"),
        (Some(Discord), Mark::Italic) => both("*"),
        (Some(Discord), Mark::Strike) => both("~~"),
        (Some(Discord), Mark::Link(url)) => ("[".into(), format!("](<{url}>)")),
        (Some(Slack), Mark::Link(url)) => (format!("<{}|", escape::html(url)), ">".into()),
        (Some(_), Mark::Block(_)) => ("```\n".into(), "\n```".into()),
        (Some(_), Mark::Bold) => both("*"),
        (Some(_), Mark::Italic) => both("_"),
        (Some(_), Mark::Strike) => both("~"),
        (Some(_), Mark::Code) => both("`"),
    }
}
