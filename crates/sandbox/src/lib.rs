//! Moltbot's WebAssembly worker and guest library.
//!
//! A [`Pool`] runs each [`Program`] in a child process that holds nothing: all it can do is make the
//! [`calls`] that its [`Host`] answers. The child is the same binary, which hands over to [`worker_main`].
//! Parsing, compiling and running all happen there, so whatever goes wrong with them costs one run.

pub mod calls;
mod exec;
#[cfg(fuzzing)]
pub mod fuzzing {
    //! What the fuzzer needs of this crate's private parts.
    pub use crate::exec::parse;
    pub use crate::pool::receive;
    pub use crate::wire::FromWorker;
}
mod glue;
mod js;
mod moonbit;
mod natives;
pub mod page;
mod pool;
mod run;
pub mod syntax;
mod wasi;
mod wire;
mod worker;
mod zones;

pub use moonbit::MOONBIT_DRIVER;
pub use pool::{Pool, PoolOptions};
pub use run::{
    CommandLine, Failure, Host, Kind, Limits, MAX_MODULE_BYTES, MAX_SOURCE_BYTES, Outcome, Program, Stream,
};
pub use wasi::{InstalledTool, ToolError, Toolbox};
pub use worker::worker_main;
