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
mod compaction;
mod container;
mod conversation;
mod direct;
mod error;
mod event;
mod masking;
mod mcp;
pub mod memory;
pub mod moonbit;
pub mod plugins;
mod program;
mod prompt;
mod reload;
mod repetition;
mod resumption;
mod retention;
mod session_admin;
mod session_prompt;
mod silence;
pub mod skills;
mod speakers;
mod stage;
mod standing;
mod tokens;
mod tools;
mod trial;
mod turn;
mod unattended;
mod waits;
pub mod workspace;

pub use agents::{Agents, WORKER_ARGUMENT};
pub use attachment::Attachment;
pub use bridge::Printer;
pub use budget::{Job, Today, UsageReport, UsageRow};
pub use compaction::ContextUse;
pub use direct::{NO_SUCH_TOOL, ToolFailure, ToolOutput};
pub use error::Error;
pub use event::{Compacted, Compaction, CompactionCause, Ending, Event, Input, Queue, Reply, Turn};
pub use masking::{learn_keys, mask_log};
pub use memory::{Findings, Indexed};
pub use program::{Effects, FailedRun, Launch};
pub use retention::Swept;
pub use standing::{NOTE_KIND as STANDING_NOTE, imported_standing};
pub use unattended::{LastWords, Watched};
