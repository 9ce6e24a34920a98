//! The workspace: the agent's home, its memory, and the working folder of every tool.
//!
//! Starter files are written with the host's own authority, but only ever as new files. Reading goes through a
//! [`FileReader`], because the agent can put anything in their place.

mod context;
mod seed;

pub use context::{ContextFile, FileReader, SessionKind, context};
pub use seed::{Error, Seeded, ensure, is_unedited_starter, seed};
