//! Commands that have gone to a node, until it answers, leaves, or runs out of time.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use moltbot_protocol::{ErrorShape, NodeCancel, NodeError, NodeReply, NodeRequest};
use serde_json::Value;
use tokio::sync::oneshot;
use uuid::Uuid;

use super::{Connected, Failure};
use crate::hub::Peer;
use crate::{limits, locked};

/// Of a node's account of a failure.
const ERROR_CHARS: usize = 4000;

#[derive(Default)]
pub struct InFlight(Mutex<HashMap<String, Waiting>>);

struct Waiting {
    /// The only connection that may answer.
    connection: Uuid,
    reply: oneshot::Sender<NodeReply>,
}

/// What a node is to do.
pub struct Order {
    pub command: String,
    pub params: Value,
    pub timeout: Option<Duration>,
    pub idempotency_key: Option<String>,
}

impl InFlight {
    /// Sends `order` and waits for its result. If the wait ends any other way, even by a drop, the node is told.
    pub async fn invoke(&self, node: &Connected, order: Order) -> Result<Value, Failure> {
        let Order { command, params, timeout, idempotency_key } = order;
        let params_json = (!params.is_null()).then(|| params.to_string());
        let texts = [&params_json, &idempotency_key].into_iter().flatten();
        if texts.map(String::len).sum::<usize>() > limits::NODE_PARAMS_BYTES {
            return Err(Failure::TooLarge);
        }
        let timeout = match timeout {
            None => limits::NODE_TIME,
            // Clients of the peer write 0 for no limit.
            Some(Duration::ZERO) => limits::LONGEST_NODE_TIME,
            Some(chosen) => chosen.min(limits::LONGEST_NODE_TIME),
        };
        let (entry, reply) = self.enter(node)?;
        node.member.notify(&NodeRequest {
            id: entry.id.clone(),
            node_id: node.info.node_id.clone(),
            command,
            params_json,
            timeout_ms: timeout.as_millis() as u64,
            idempotency_key: idempotency_key.unwrap_or_else(|| entry.id.clone()),
        });
        // A node that answers and then leaves has answered.
        let reply = tokio::select! {
            biased;
            Ok(reply) = reply => reply,
            _ = node.member.left() => return Err(Failure::Disconnected),
            () = tokio::time::sleep(timeout) => return Err(Failure::TimedOut),
        };
        if reply.ok {
            return reply.payload.into_value().map_err(Failure::Garbled);
        }
        let NodeError { code, message } = reply.error.unwrap_or_default();
        let [code, message] = [code, message].map(|text| text.chars().take(ERROR_CHARS).collect());
        Err(Failure::Reported(NodeError { code, message }))
    }

    /// Passes a result to whoever waits for it, and says whether anybody still did.
    pub fn settle(&self, from: &Peer, reply: NodeReply) -> Result<bool, ErrorShape> {
        let mut all = locked(&self.0);
        let is_anothers = all.get(&reply.id).is_some_and(|waiting| waiting.connection != from.connection);
        if is_anothers || from.device_id.as_ref() != Some(&reply.node_id) {
            return Err(ErrorShape::invalid("nodeId mismatch: this connection was not the one asked"));
        }
        Ok(all.remove(&reply.id).is_some_and(|waiting| waiting.reply.send(reply).is_ok()))
    }

    fn enter<'a>(
        &'a self,
        node: &'a Connected,
    ) -> Result<(Entry<'a>, oneshot::Receiver<NodeReply>), Failure> {
        let (mut all, connection) = (locked(&self.0), node.member.peer.connection);
        if all.values().filter(|waiting| waiting.connection == connection).count()
            >= limits::COMMANDS_PER_NODE
        {
            return Err(Failure::Busy);
        }
        let (id, (reply, receiver)) = (Uuid::new_v4().to_string(), oneshot::channel());
        all.insert(id.clone(), Waiting { connection, reply });
        Ok((Entry { all: self, node, id }, receiver))
    }
}

/// Cancels its invocation when it is dropped, unless that has been answered.
struct Entry<'a> {
    all: &'a InFlight,
    node: &'a Connected,
    id: String,
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        if locked(&self.all.0).remove(&self.id).is_some() {
            let cancel = NodeCancel { invoke_id: self.id.clone(), node_id: self.node.info.node_id.clone() };
            self.node.member.notify(&cancel);
        }
    }
}
