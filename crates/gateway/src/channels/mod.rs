//! The way in from chat apps. The way out is the `outbox`.
//!
//! The `supervisor` keeps a `listener` on each account, and the `registry` says how those are doing. A listener
//! stores what `access` lets in, going by who `people` says the sender is. The `intake` takes it from there, by
//! way of `routing` and `fetching`, to its lane. What a group said before a mention waits in the `history`.

mod access;
pub mod audience;
mod fetching;
mod history;
mod intake;
mod listener;
pub mod people;
mod plugin;
pub mod registry;
mod routing;
pub mod status;
mod supervisor;

pub use self::access::has_lost_rights;
pub use self::supervisor::supervise;

/// What the gateway keeps for its chat apps.
#[derive(Default)]
pub struct Channels {
    pub registry: registry::Registry,
}
