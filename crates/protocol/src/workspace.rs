//! Browsing and editing an agent's workspace. Paths start at the workspace, and have no `..`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Method;

/// A file or folder in a workspace.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkspacePath {
    /// Absent means the default agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    /// Empty for the workspace itself.
    #[serde(default)]
    pub path: String,
}

/// `workspace.list`: asks what a folder holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkspaceList(pub WorkspacePath);

impl Method for WorkspaceList {
    const NAME: &'static str = "workspace.list";
    type Output = WorkspaceListResult;
}

/// The answer to [`WorkspaceList`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkspaceListResult {
    /// Where the workspace is on the gateway's machine.
    pub workspace: String,
    /// Folders first, and then by name.
    pub entries: Vec<WorkspaceEntry>,
    /// Whether the folder holds more than the limit of 2000.
    pub truncated: bool,
}

/// A file or folder in [`WorkspaceListResult`]. A link counts as what it leads to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceEntry {
    /// Its name in the folder.
    pub name: String,
    /// Whether it can be listed in turn.
    pub is_folder: bool,
    /// In bytes. Null if the policy keeps it closed.
    pub size: Option<u64>,
    /// In Unix milliseconds. Null if the policy keeps it closed.
    pub modified_at_ms: Option<i64>,
}

/// `workspace.read`: asks for a text file of at most 2 MiB.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkspaceRead(pub WorkspacePath);

impl Method for WorkspaceRead {
    const NAME: &'static str = "workspace.read";
    type Output = WorkspaceFile;
}

/// The answer to [`WorkspaceRead`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkspaceFile {
    /// With its byte order mark and line ends as they are. Null if there is no such file.
    pub content: Option<String>,
    /// The `baseHash` for a change. Null if there is no such file.
    pub hash: Option<String>,
}

/// `workspace.write`: saves or deletes a file, as a changeset that can be undone.
///
/// If the file is not as `baseHash` says, the error has `details.code` `CONFLICT`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceWrite {
    /// The file. Missing folders above it are made.
    #[serde(flatten)]
    pub file: WorkspacePath,
    /// Its new text. Give either this or `delete`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    /// Deletes the file.
    #[serde(default)]
    pub delete: bool,
    /// The `hash` of the text that the change was made from. Absent means that the file is new.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_hash: Option<String>,
}

impl Method for WorkspaceWrite {
    const NAME: &'static str = "workspace.write";
    type Output = WorkspaceWriteResult;
}

/// The answer to [`WorkspaceWrite`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkspaceWriteResult {
    /// The `baseHash` for the next change. Null after a deletion.
    pub hash: Option<String>,
    /// The number to undo. Null if nothing changed.
    pub changeset: Option<i64>,
}

/// `workspace.search`: looks for a text in the paths and lines of a workspace's files, in either case.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceSearch {
    /// Absent means the default agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    /// Words, all of which must be in one line or one path.
    pub query: String,
}

impl Method for WorkspaceSearch {
    const NAME: &'static str = "workspace.search";
    type Output = WorkspaceSearchResult;
}

/// The answer to [`WorkspaceSearch`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkspaceSearchResult {
    /// Those nearest the top of the workspace first.
    pub matches: Vec<WorkspaceMatch>,
    /// Whether the search stopped at a limit.
    pub truncated: bool,
}

/// A path or a line that matches.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkspaceMatch {
    /// The file.
    pub path: String,
    /// From 1. Null if it is the path that matches.
    pub line: Option<usize>,
    /// The part of the line around the match.
    pub text: String,
}
