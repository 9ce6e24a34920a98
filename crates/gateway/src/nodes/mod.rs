//! Nodes: which there are, and which of them is to carry out a command.
//!
//! The hub knows who is connected and the registry who is paired, so the only state here is what is in flight.

mod broker;
mod commands;
mod failure;
mod in_flight;
mod programs;
mod speech;

use std::collections::HashSet;
use std::sync::Arc;

use moltbot_config::Config;
use moltbot_protocol::{DeviceInfo, NodeInfo, Role};

pub use self::broker::ForBroker;
pub use self::commands::scope_for;
pub use self::failure::Failure;
pub use self::in_flight::{InFlight, Order};
pub use self::programs::{Awaited, take_report};
pub use self::speech::hear;
use crate::auth::Registry;
use crate::hub::{Member, Peer};
use crate::{Shared, limits};

/// The least of an id that names a node.
const ID_START_CHARS: usize = 6;

/// A node that is connected.
pub struct Connected {
    pub info: NodeInfo,
    member: Arc<Member>,
}

/// Every paired node: the connected ones, latest first, and then the others.
pub async fn list(shared: &Shared) -> Result<Vec<NodeInfo>, Failure> {
    let paired = Registry::lock(shared).await.list().await.map_err(Failure::Registry)?.paired;
    let mut nodes: Vec<_> = connected(shared).into_iter().map(|node| node.info).collect();
    for paired in paired.into_iter().filter(|paired| paired.roles.contains(&Role::Node)) {
        if nodes.iter().all(|node| node.node_id != paired.device.device_id) {
            nodes.push(offline(paired.device));
        }
    }
    Ok(nodes)
}

/// The one node that has `wanted` for its id, the start of its id, or its name.
pub async fn find(shared: &Shared, wanted: &str) -> Result<NodeInfo, Failure> {
    let lower = wanted.trim().to_lowercase();
    let mut nodes = list(shared).await?;
    // A whole id comes first, since a node may call itself by another's.
    if let Some(index) = nodes.iter().position(|node| node.node_id == lower) {
        return Ok(nodes.swap_remove(index));
    }
    let has_id = |node: &NodeInfo| lower.len() >= ID_START_CHARS && node.node_id.starts_with(&lower);
    nodes.retain(|node| has_id(node) || node.display_name.to_lowercase() == lower);
    // A reinstalled app leaves its old pairing behind, under the same name.
    if !nodes.iter().any(has_id) && nodes.iter().any(|node| node.connected) {
        nodes.retain(|node| node.connected);
    }
    match nodes.pop() {
        Some(node) if nodes.is_empty() => Ok(node),
        Some(_) => Err(Failure::Ambiguous(clipped(wanted))),
        None => Err(Failure::Unknown(clipped(wanted))),
    }
}

/// The node `wanted` if it can carry out `command`, or without one the latest to connect of those that can.
pub async fn route(shared: &Shared, wanted: Option<&str>, command: &str) -> Result<Connected, Failure> {
    commands::check(&shared.config(), command)?;
    let id = match wanted.filter(|wanted| !wanted.trim().is_empty()) {
        Some(wanted) => Some(find(shared, wanted).await?.node_id),
        None => None,
    };
    let mut nodes = connected(shared);
    nodes.retain(|node| id.as_ref().is_none_or(|id| node.info.node_id == *id));
    let is_there = !nodes.is_empty();
    nodes.retain(|node| node.info.commands.iter().any(|offered| offered == command));

    let lacks = |node: &Connected| commands::missing_permission(&node.info, command);
    let best = nodes.into_iter().min_by_key(|node| lacks(node).is_some());
    let node = best.ok_or_else(|| match id {
        None => Failure::NobodyOffers(clipped(command)),
        Some(_) if is_there => Failure::NotOffered(clipped(command)),
        Some(_) => Failure::NotConnected,
    })?;
    lacks(&node).map_or(Ok(node), |permission| Err(Failure::NotPermitted(permission)))
}

/// Latest first. A device that reconnects may still have a dead connection here, so only its latest counts.
fn connected(shared: &Shared) -> Vec<Connected> {
    let (config, mut seen) = (shared.config(), HashSet::new());
    let members = shared.hub.members().into_iter().rev();
    members
        .filter(|member| member.peer.is_node() && seen.insert(member.peer.device_id.clone()))
        .map(|member| Connected { info: online(&config, &member.peer), member })
        .collect()
}

fn online(config: &Config, peer: &Peer) -> NodeInfo {
    let mut commands = peer.commands.clone();
    commands.retain(|command| commands::check(config, command).is_ok());
    commands.sort();
    commands.dedup();
    NodeInfo {
        node_id: peer.device_id.clone().unwrap_or_default(),
        display_name: clipped(peer.client.display_name.as_ref().unwrap_or(&peer.client.id)),
        platform: clipped(&peer.client.platform),
        version: Some(clipped(&peer.client.version)),
        device_family: peer.client.device_family.as_deref().map(clipped),
        remote_ip: peer.address.to_string(),
        caps: peer.caps.clone(),
        commands,
        permissions: peer.permissions.clone(),
        paired: true,
        connected: true,
        connected_at_ms: Some(peer.connected_at_ms),
    }
}

fn offline(device: DeviceInfo) -> NodeInfo {
    NodeInfo {
        node_id: device.device_id,
        display_name: clipped(&device.display_name.unwrap_or(device.client_id)),
        platform: device.platform,
        remote_ip: device.remote_ip,
        paired: true,
        ..NodeInfo::default()
    }
}

fn clipped(text: &str) -> String {
    text.trim().chars().take(limits::DEVICE_NAME_CHARS).collect()
}
