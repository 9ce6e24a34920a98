//! Real programs in real jails, aimed only at files, sockets and processes that the tests made.
//!
//! The tests run at the level this machine gives. [`settings`] runs them again as an ordinary user and
//! without user namespaces.
#![cfg(target_os = "linux")]
#![expect(clippy::unwrap_used)]

mod files;
mod lifetime;
mod network;
mod programs;
mod scene;
mod settings;
mod system;
