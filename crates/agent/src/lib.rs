//! Moltbot's agent loop, workspace and tools.
//!
//! [`Agents`] is built once from the config, and runs a [`Turn`] or a program. The crate knows nothing of
//! sockets or chat apps: progress goes to a sink of [`Event`]s, and each turn returns one [`Ending`].

mod agent;
mod agent_loop;
mod agents;
mod asking;
mod attachment;
mod bridge;
mod budget;
mod conversation;
mod direct;
mod error;
mod event;
mod masking;
pub mod moonbit;
mod program;
mod prompt;
mod reload;
mod resumption;
mod session_admin;
mod session_prompt;
mod standing;
mod tools;
mod turn;
mod waits;
pub mod workspace;

pub use agents::{Agents, WORKER_ARGUMENT};
pub use attachment::Attachment;
pub use bridge::Printer;
pub use budget::{Job, Today, UsageReport, UsageRow};
pub use direct::{NO_SUCH_TOOL, ToolFailure, ToolOutput};
pub use error::Error;
pub use event::{Ending, Event, Input, Queue, Reply, Turn};
pub use masking::mask_log;
pub use program::{Effects, FailedRun, Launch};
