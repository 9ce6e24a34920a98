//! Moltbot's agent loop, workspace and tools.
//!
//! [`Agents`] is built once from the config, and runs a [`Turn`] or a program. The crate knows nothing of
//! sockets or chat apps: progress goes to a sink of [`Event`]s, and each turn returns one [`Ending`].

mod agent;
mod agent_loop;
mod agents;
mod bridge;
mod conversation;
mod error;
mod event;
mod masking;
mod program;
mod prompt;
mod reload;
mod session_prompt;
mod standing;
mod tools;
mod turn;
mod waits;
pub mod workspace;

pub use agents::{Agents, WORKER_ARGUMENT};
pub use bridge::Printer;
pub use error::Error;
pub use event::{Ending, Event, Reply, Turn};
pub use masking::mask_log;
pub use program::{Effects, FailedRun, Launch};
