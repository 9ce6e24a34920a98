//! Plugins: folders with a manifest and TypeScript, which add tools, hooks, skills or a chat app.
//!
//! A plugin exists only where `install` has put it, in the state folder, and only while the owner's approval
//! covers its manifest. The folders are read afresh for each turn. No code runs until it is called, and each call
//! is a new program in the sandbox, under a policy that holds what the manifest declares and nothing more.

mod catalog;
mod channel;
mod hooks;
mod install;
mod manifest;
mod runner;
mod schema;

use std::path::PathBuf;

use moltbot_config::Paths;

pub(crate) use self::catalog::Roster;
pub use self::catalog::{Listing, Plugin, Standing, in_use, list};
pub use self::channel::{ChannelFailure, Inquiry};
pub use self::hooks::{Outgoing, Withheld};
pub use self::install::{Staged, remove};
pub use self::manifest::{ChannelSpec, Hook, Manifest, ToolSpec};
pub(crate) use self::runner::Runner;
pub(crate) use self::schema::Schema;

const MANIFEST_FILE: &str = "moltbot.plugin.json";

/// The agent may read what is in here, and no rule lets it write.
pub(crate) fn code_dir(paths: &Paths) -> PathBuf {
    paths.state_dir().join("plugins")
}

/// Nothing but its plugin can read or write in it.
pub fn state_dir(paths: &Paths, id: &str) -> PathBuf {
    paths.state_dir().join("plugin-state").join(id)
}
