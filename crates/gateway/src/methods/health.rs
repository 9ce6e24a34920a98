//! `health`. It reads nothing from disk, because every handshake includes it.

use moltbot_protocol::{ErrorShape, Health, HealthResult};

use super::{Call, Serve};
use crate::{Shared, now_ms};

impl Serve for Health {
    async fn serve(self, call: Call) -> Result<HealthResult, ErrorShape> {
        Ok(current_health(&call.shared))
    }
}

pub fn current_health(shared: &Shared) -> HealthResult {
    let default_agent_id = shared.config().default_agent().id.clone();
    HealthResult { ok: true, ts: now_ms(), default_agent_id, ..HealthResult::default() }
}
