//! Every limit that the gateway puts on its clients. `docs/gateway.md` lists them.

use std::time::Duration;

const MIB: usize = 1024 * 1024;

/// Allowed for the HTTP request that opens a socket, and again for `connect`.
pub const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// Read from a client that has not yet shown the token.
pub const HANDSHAKE_BYTES: usize = 64 * 1024;
pub const FRAME_BYTES: usize = 25 * MIB;
/// Queued for a client that is not reading.
pub const BACKLOG_BYTES: usize = 32 * MIB;
pub const TICK_INTERVAL: Duration = Duration::from_secs(30);
/// Requests of one connection that wait for the owner.
pub const WAITING_REQUESTS: usize = 64;

pub const QUESTION_TIME: Duration = Duration::from_secs(10 * 60);
/// The most that a client may choose for a question of its own.
pub const LONGEST_QUESTION_TIME: Duration = Duration::from_secs(24 * 60 * 60);
pub const QUESTION_BYTES: usize = 32 * 1024;
pub const WAITING_QUESTIONS: usize = 256;
/// Ended questions whose outcomes can still be fetched.
pub const REMEMBERED_QUESTIONS: usize = 1000;

pub const MESSAGE_BYTES: usize = 4 * MIB;
pub const RUN_ID_BYTES: usize = 256;
pub const WAITING_PER_SESSION: usize = 1000;
/// Ended runs whose idempotency keys are remembered.
pub const REMEMBERED_RUNS: usize = 10_000;

pub const HISTORY_DEFAULT_MESSAGES: usize = 200;
pub const HISTORY_MESSAGES: usize = 1000;
pub const HISTORY_BYTES: usize = 6 * MIB;
