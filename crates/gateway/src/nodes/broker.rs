//! The broker's way to the nodes.

use std::sync::{Arc, Weak};

use moltbot_broker::{Error, Invocation, Node, Nodes, RemoteOutcome, RemoteProgram};
use moltbot_policy::node::RUN_PROGRAM;
use moltbot_protocol::NodeInfo;
use serde_json::Value;

use super::{Connected, Failure, Order, programs};
use crate::Shared;

/// The gateway owns the broker that owns this.
pub struct ForBroker(pub Weak<Shared>);

#[async_trait::async_trait]
impl Nodes for ForBroker {
    async fn list(&self, wanted: Option<&str>) -> Result<Vec<Node>, Error> {
        let shared = self.shared()?;
        let nodes = match wanted {
            Some(wanted) => vec![super::find(&shared, wanted).await?],
            None => super::list(&shared).await?,
        };
        Ok(nodes.into_iter().map(node).collect())
    }

    async fn route(&self, wanted: Option<&str>, command: &str) -> Result<Node, Error> {
        Ok(node(super::route(&*self.shared()?, wanted, command).await?.info))
    }

    async fn invoke(&self, id: &str, invocation: Invocation) -> Result<Value, Error> {
        let (shared, Invocation { command, params, timeout }) = (self.shared()?, invocation);
        let node = still_there(&shared, id, &command).await?;
        Ok(shared.nodes.invoke(&node, Order { command, params, timeout, idempotency_key: None }).await?)
    }

    async fn run_program(&self, id: &str, program: RemoteProgram) -> Result<RemoteOutcome, Error> {
        let shared = self.shared()?;
        programs::run(&shared, &still_there(&shared, id, RUN_PROGRAM).await?, program).await
    }
}

/// While the owner was deciding, the node may have reconnected or the config changed.
async fn still_there(shared: &Shared, id: &str, command: &str) -> Result<Connected, Failure> {
    let node = super::route(shared, Some(id), command).await?;
    if node.info.node_id == id { Ok(node) } else { Err(Failure::NotConnected) }
}

impl ForBroker {
    fn shared(&self) -> Result<Arc<Shared>, Failure> {
        self.0.upgrade().ok_or(Failure::NotConnected)
    }
}

fn node(info: NodeInfo) -> Node {
    let NodeInfo { node_id: id, display_name: name, platform, connected, commands, permissions, .. } = info;
    Node { id, name, platform, connected, commands, permissions }
}
