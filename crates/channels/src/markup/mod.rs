//! Markdown, converted to an app's markup and split within its limit.
//!
//! Formatting is held beside the text until the cuts are chosen, so no cut can fall inside a tag or an escape,
//! and a span or code block that crosses one is closed and opened again.

mod document;
mod escape;
mod parse;
mod split;
mod table;
#[cfg(test)]
mod tests;
mod write;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use self::document::Document;
pub use self::escape::escape;
use self::write::write;

/// The messages that show `markdown`, of which blank text has none. HTML in it is shown as text.
pub fn render(markdown: &str, format: Format) -> Vec<Chunk> {
    let Format { dialect, limit } = format;
    let document = parse::parse(markdown, format);
    let chunk = |range: Range<usize>| {
        let markup = write(document.pieces(range.clone()), Some(dialect), limit)?;
        Some(Chunk { markup, plain: write(document.pieces(range), None, limit)? })
    };
    split::split(&document, limit, chunk, |text| Chunk { markup: escape(text, dialect), plain: text.into() })
}

/// Splits text that has no markup into messages of at most `limit` UTF-16 units.
pub fn split_plain(text: &str, limit: usize) -> Vec<String> {
    let mut document = Document::default();
    document.push(text, &[]);
    split::split(&document, limit, |range| write(document.pieces(range), None, limit), str::to_owned)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    TelegramHtml,
    Discord,
    Slack,
    WhatsApp,
    MatrixHtml,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub dialect: Dialect,
    /// The longest message, in UTF-16 units.
    pub limit: usize,
}

/// One message's worth of text. Both forms fit the limit, and the markup is well formed by itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chunk {
    pub markup: String,
    pub plain: String,
}
