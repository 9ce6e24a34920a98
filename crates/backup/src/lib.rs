//! Saves the state folder and the workspaces to one file while Moltbot runs, and restores them on any machine.
//!
//! A backup is a zip file, so that any tool can get one file out of it. Undo tells a later edit by a file's mode and
//! its time to the nanosecond, which zip does not keep, so a manifest has those, and alone says what goes where.
//!
//! Everything here blocks.

mod create;
mod error;
mod layout;
mod manifest;
mod pack;
mod restore;
mod scratch;
mod settle;
mod unpack;

use std::path::PathBuf;

pub use create::create;
pub use error::Error;
pub use restore::{Options, restore};

/// What a backup holds.
#[derive(Debug, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub file: PathBuf,
    /// When it was made, in Unix milliseconds.
    pub created_at: i64,
    /// The state folder and then the workspaces: where they were saved from, or restored to.
    pub folders: Vec<PathBuf>,
    pub files: usize,
    /// Before compression.
    pub bytes: u64,
    /// What was left out, set aside, or is left for the owner to do.
    pub notes: Vec<String>,
}
