//! Where outside text lies: in sessions, and in the files that they wrote.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Method;

/// `marks.session`: asks what has marked a session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MarksSession {
    /// The session's key.
    pub key: String,
}

impl Method for MarksSession {
    const NAME: &'static str = "marks.session";
    type Output = MarksSessionResult;
}

/// The answer to [`MarksSession`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MarksSessionResult {
    /// Such as `network:example.org`. Empty if the session is clean.
    pub sources: Vec<String>,
}

/// `marks.list`: asks for the marked files.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MarksList {}

impl Method for MarksList {
    const NAME: &'static str = "marks.list";
    type Output = MarksListResult;
}

/// The answer to [`MarksList`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MarksListResult {
    /// At most 200: notes first, and then the newest.
    pub files: Vec<FileMark>,
    /// How many there are.
    pub total: usize,
}

/// A file that holds outside text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileMark {
    /// Absolute.
    pub path: String,
    /// When it was last written, in Unix milliseconds.
    pub at: i64,
    /// Such as `network:example.org`.
    pub sources: Vec<String>,
    /// The marked lines of a note. Absent if the whole file is marked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<Vec<String>>,
}

/// `marks.clear`: takes the mark off a file. It fails if the file was written since it was listed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MarksClear {
    /// From [`MarksList`].
    pub path: String,
    /// From [`MarksList`].
    pub at: i64,
}

impl Method for MarksClear {
    const NAME: &'static str = "marks.clear";
    type Output = Self;
}
