//! What the agent did to files, and taking it back.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Method;

/// The file changes of one run, which landed together.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangesetSummary {
    /// Its number.
    pub id: i64,
    /// Unix milliseconds.
    pub at_ms: i64,
    /// What was running.
    pub label: String,
    /// The session that it ran for.
    pub session_key: Option<String>,
    /// Where the outside text that it had read came from.
    pub origins: Vec<String>,
    /// `landed`, `undone` or `interrupted`.
    pub state: String,
    /// The changeset that this one reverted.
    pub undoes: Option<i64>,
    /// Its first changes.
    pub files: Vec<FileChange>,
    /// How many it has in all.
    pub file_count: usize,
}

/// One changed file or folder. Paths are for showing: `~` stands for the home folder.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileChange {
    /// `created`, `modified`, `deleted` or `moved`.
    pub kind: String,
    /// Where it is.
    pub path: String,
    /// Where it was moved from.
    pub from: Option<String>,
}

/// `changes.list`: the latest changesets, newest first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChangesList {
    /// At most this many.
    pub limit: Option<u32>,
}

impl Method for ChangesList {
    const NAME: &'static str = "changes.list";
    type Output = Vec<ChangesetSummary>;
}

/// `changes.get`: one changeset with its diff, or null if it has expired.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChangesGet {
    /// Its number.
    pub id: i64,
}

impl Method for ChangesGet {
    const NAME: &'static str = "changes.get";
    type Output = Option<ChangesetDetail>;
}

/// The answer to [`ChangesGet`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangesetDetail {
    /// The changeset.
    pub changeset: ChangesetSummary,
    /// In unified form, with known secrets masked.
    pub diff: String,
    /// The undo of it, then the undo of that, and so on. After an even number its changes stand.
    pub undos: Vec<i64>,
}

/// `changes.undo`: reverts a changeset.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChangesUndo {
    /// Its number.
    pub id: i64,
    /// Overwrite files that have been edited since.
    #[serde(default)]
    pub force: bool,
}

impl Method for ChangesUndo {
    const NAME: &'static str = "changes.undo";
    type Output = ChangesUndoResult;
}

/// The answer to [`ChangesUndo`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangesUndoResult {
    /// The undo's own changeset. Null if later edits stood in the way, and nothing was done.
    pub undo: Option<i64>,
    /// The files with those edits.
    pub later_edits: Vec<String>,
}

/// `chat.touched`: what a session asked of the broker between two times, in Unix milliseconds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChatTouched {
    /// The session.
    pub session_key: String,
    /// The first moment.
    pub from_ms: i64,
    /// The last.
    pub to_ms: i64,
}

impl Method for ChatTouched {
    const NAME: &'static str = "chat.touched";
    type Output = Vec<Touch>;
}

/// One request to the broker.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Touch {
    /// What was running, beginning with the tool's name.
    pub label: String,
    /// Such as `read`.
    pub action: String,
    /// A path, address or command.
    pub resource: String,
    /// `allow`, `ask` or `deny`.
    pub verdict: String,
    /// Why.
    pub reason: String,
}
