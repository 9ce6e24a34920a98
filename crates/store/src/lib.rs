//! Moltbot's transcripts, session index and database.
//!
//! Whatever is written here is on the disk when the call returns. Messages are JSON to this crate: it knows
//! neither the wire nor the models.

mod database;
mod disk;
mod error;
mod key;
mod migrations;

pub use database::{Database, Pending};
pub use error::{Error, Result};
pub use key::{KeyError, SessionKey};
