//! `health`.

use std::time::Instant;

use moltbot_protocol::{AgentHealth, ErrorShape, Health, HealthResult, Heartbeat, SessionsHealth};

use super::{Call, Serve, unavailable};
use crate::reload::InForce;
use crate::status::{index_path, recent};
use crate::{Shared, now_ms};

const RECENT_SESSIONS: usize = 5;

impl Serve for Health {
    async fn serve(self, call: Call) -> Result<HealthResult, ErrorShape> {
        let started = Instant::now();
        let InForce { config, agents } = call.shared.reloads().borrow().clone();
        let mut health = current_health(&call.shared);
        for agent in config.agents() {
            let sessions = agents.sessions(Some(&agent.id)).await.map_err(unavailable)?;
            health.agents.push(AgentHealth {
                agent_id: agent.id.clone(),
                is_default: health.agents.is_empty(),
                heartbeat: Heartbeat::default(),
                sessions: SessionsHealth {
                    path: index_path(&config, &agent.id),
                    count: sessions.len(),
                    recent: sessions
                        .iter()
                        .take(RECENT_SESSIONS)
                        .map(|(key, entry)| recent(key, entry))
                        .collect(),
                },
            });
        }
        health.sessions = health.agents.first().map(|agent| agent.sessions.clone());
        health.problems = call.shared.live.problems();
        health.problems.extend(config.default_model().err().map(|advice| advice.to_string()));
        health.duration_ms = started.elapsed().as_millis() as u64;
        Ok(health)
    }
}

/// The part that every handshake includes. It reads nothing from the disk.
pub fn current_health(shared: &Shared) -> HealthResult {
    let default_agent_id = shared.config().default_agent().id.clone();
    HealthResult { ok: true, ts: now_ms(), default_agent_id, ..HealthResult::default() }
}
