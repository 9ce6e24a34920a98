//! What a client is told when it has been let in.

use moltbot_protocol::{
    Features, Hello, Limits, MAIN_SESSION, ServerInfo, SessionDefaults, Snapshot, StateVersion,
};

use crate::hub::Peer;
use crate::{Shared, limits, methods};

pub fn hello(shared: &Shared, peer: &Peer) -> Hello {
    let config = shared.config();
    let agent = &config.default_agent().id;
    Hello {
        protocol: peer.protocol,
        server: ServerInfo {
            version: env!("CARGO_PKG_VERSION").into(),
            conn_id: peer.connection.to_string(),
        },
        features: Features {
            methods: methods::names().map(String::from).collect(),
            events: methods::event_names().map(String::from).collect(),
        },
        snapshot: Snapshot {
            presence: crate::presence::snapshot(shared, peer),
            health: methods::current_health(shared),
            state_version: StateVersion::default(),
            uptime_ms: shared.started.elapsed().as_millis() as u64,
            session_defaults: Some(SessionDefaults {
                default_agent_id: agent.clone(),
                main_key: MAIN_SESSION.into(),
                main_session_key: format!("agent:{agent}:{MAIN_SESSION}"),
            }),
        },
        auth: peer.grant.clone(),
        canvas_host_url: crate::canvas::url_for_node(shared, peer),
        policy: Limits {
            max_payload: limits::FRAME_BYTES,
            max_buffered_bytes: limits::BACKLOG_BYTES,
            tick_interval_ms: limits::TICK_INTERVAL.as_millis() as u64,
        },
    }
}
