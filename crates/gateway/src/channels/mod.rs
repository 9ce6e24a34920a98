//! Chat apps: what comes in from them, and what goes out.

pub mod people;
pub mod registry;

/// What the gateway keeps for its chat apps.
#[derive(Default)]
pub struct Channels {
    pub registry: registry::Registry,
}
