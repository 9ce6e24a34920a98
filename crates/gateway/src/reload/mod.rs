//! The config that is in force, and replacing it while the gateway runs.

use std::sync::Arc;

use moltbot_agent::Agents;
use moltbot_config::Config;
use tokio::sync::watch;

use crate::Shared;

/// The config and the agents that were built from it. They are replaced together.
pub struct Live {
    current: watch::Sender<InForce>,
}

/// What [`Shared::reloads`] announces.
#[derive(Clone)]
pub struct InForce {
    pub config: Arc<Config>,
    pub agents: Agents,
}

impl Live {
    pub fn new(config: Arc<Config>, agents: Agents) -> Self {
        Self { current: watch::Sender::new(InForce { config, agents }) }
    }
}

impl Shared {
    /// The config in force. Ask again for each request: a reload replaces it.
    pub fn config(&self) -> Arc<Config> {
        self.live.current.borrow().config.clone()
    }

    /// The agents in force. A run keeps the value that it began with.
    pub fn agents(&self) -> Agents {
        self.live.current.borrow().agents.clone()
    }

    /// Changes each time that another config comes into force.
    pub fn reloads(&self) -> watch::Receiver<InForce> {
        self.live.current.subscribe()
    }
}
