//! `health`. It reads nothing from disk, because every handshake includes it.

use moltbot_protocol::{AgentHealth, ErrorShape, Health, HealthResult};

use super::{Call, Serve};
use crate::{Shared, now_ms};

impl Serve for Health {
    async fn serve(self, call: Call) -> Result<HealthResult, ErrorShape> {
        Ok(current_health(&call.shared))
    }
}

pub fn current_health(shared: &Shared) -> HealthResult {
    let config = &shared.config;
    let default = &config.default_agent().id;
    let agents = config.agents().iter();
    HealthResult {
        ok: true,
        ts: now_ms(),
        default_agent_id: default.clone(),
        agents: agents
            .map(|agent| AgentHealth { agent_id: agent.id.clone(), is_default: agent.id == *default })
            .collect(),
        ..HealthResult::default()
    }
}
