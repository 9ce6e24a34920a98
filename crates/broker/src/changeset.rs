//! What a commit changed, as people and the model are told.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::journal::any_path;

/// A stored commit.
pub type Changeset = moltbot_store::changesets::Changeset<Vec<Change>>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Committed {
    /// The number by which `moltbot undo` knows the changeset.
    pub id: i64,
    pub changes: Vec<Change>,
}

/// What a commit would change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Preview {
    pub changes: Vec<Change>,
    /// A unified diff, which leaves out binary and large files and says so.
    pub diff: String,
}

/// A folder that was moved or deleted is one change, whatever it holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    #[serde(with = "any_path")]
    pub path: PathBuf,
    #[serde(flatten)]
    pub kind: ChangeKind,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum ChangeKind {
    Created,
    Modified,
    Deleted,
    Moved {
        #[serde(with = "any_path")]
        from: PathBuf,
    },
}
