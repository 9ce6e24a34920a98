//! Reading the gateway's log.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Method;

/// `logs.tail`: asks for the last lines of the log, or for those after a cursor.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LogsTail {
    /// The `cursor` of an earlier answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<u64>,
    /// The most lines to return: 500 by default, and 5000 at most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<usize>,
    /// The most bytes to return: 250,000 by default, and 1,000,000 at most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_bytes: Option<u64>,
}

impl Method for LogsTail {
    const NAME: &'static str = "logs.tail";
    type Output = LogsTailResult;
}

/// The answer to [`LogsTail`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LogsTailResult {
    /// The log's file on the gateway's machine.
    pub file: String,
    /// Where the next request goes on. It is opaque.
    pub cursor: u64,
    /// The size of the file.
    pub size: u64,
    /// Oldest first. Each is a JSON object with `timestamp`, `level` and `message`.
    pub lines: Vec<String>,
    /// Whether earlier lines were left out to keep within the limits.
    pub truncated: bool,
    /// Whether the cursor was of a file that is gone.
    pub reset: bool,
}
