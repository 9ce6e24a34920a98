//! Markdown, converted to an app's markup and split within its limit.

use serde::{Deserialize, Serialize};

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
