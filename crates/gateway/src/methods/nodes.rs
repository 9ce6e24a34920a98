//! `node.*` and `skills.bins`.

use std::time::Duration;

use moltbot_policy::node::PROGRAM_ENDED;
use moltbot_protocol::{
    ErrorShape, NodeDescribe, NodeDescribeResult, NodeEvent, NodeInvoke, NodeInvokeResult, NodeList,
    NodeListResult, NodeReceipt, NodeReply, SkillsBins, SkillsBinsResult,
};

use super::{Call, Serve, invalid_params, missing_scope};
use crate::nodes::{self, Order};
use crate::{limits, now_ms};

impl Serve for NodeList {
    async fn serve(self, call: Call) -> Result<NodeListResult, ErrorShape> {
        Ok(NodeListResult { ts: now_ms(), nodes: nodes::list(&call.shared).await? })
    }
}

impl Serve for NodeDescribe {
    async fn serve(self, call: Call) -> Result<NodeDescribeResult, ErrorShape> {
        Ok(NodeDescribeResult { ts: now_ms(), node: nodes::find(&call.shared, &self.node_id).await? })
    }
}

impl Serve for NodeInvoke {
    async fn serve(self, call: Call) -> Result<NodeInvokeResult, ErrorShape> {
        let Self { node_id, command, params, timeout_ms, idempotency_key } = self;
        let (peer, scope) = (&call.member.peer, nodes::scope_for(&command));
        if !peer.grant.allows(scope) {
            return Err(missing_scope(peer, scope));
        }
        let node = nodes::route(&call.shared, node_id.as_deref(), &command).await?;
        let timeout = timeout_ms.map(Duration::from_millis);
        let order = Order { command: command.clone(), params, timeout, idempotency_key };
        let payload = call.place_to_wait()?.wait(call.shared.nodes.invoke(&node, order)).await?;
        // Escaping can double the text.
        let payload_json = Some(payload.to_string()).filter(|text| text.len() < limits::FRAME_BYTES / 3);
        Ok(NodeInvokeResult { ok: true, node_id: node.info.node_id, command, payload, payload_json })
    }
}

impl Serve for NodeReply {
    async fn serve(self, call: Call) -> Result<NodeReceipt, ErrorShape> {
        Ok(NodeReceipt { ok: true, ignored: !call.shared.nodes.settle(&call.member.peer, self)? })
    }
}

impl Serve for NodeEvent {
    async fn serve(self, call: Call) -> Result<NodeReceipt, ErrorShape> {
        let field = match self.event.as_str() {
            "agent.request" => "message",
            "voice.transcript" => "text",
            PROGRAM_ENDED => {
                let report = self.payload.into_value().and_then(serde_json::from_value);
                let report = report.map_err(invalid_params::<Self>)?;
                let node_id = call.member.peer.device_id.as_deref().unwrap_or_default();
                let was_owed = nodes::take_report(&call.shared, node_id, report).await?;
                return Ok(NodeReceipt { ok: true, ignored: !was_owed });
            }
            _ => return Ok(NodeReceipt { ok: true, ignored: true }),
        };
        let payload = self.payload.into_value().map_err(invalid_params::<Self>)?;
        let text = payload[field].as_str().unwrap_or_default().trim();
        if !(1..=limits::MESSAGE_BYTES).contains(&text.len()) {
            return Err(invalid_params::<Self>(format!(
                "{field} must have 1 to {} bytes",
                limits::MESSAGE_BYTES
            )));
        }
        nodes::hear(&call.shared, &call.member, text.to_owned()).await?;
        Ok(NodeReceipt { ok: true, ignored: false })
    }
}

impl Serve for SkillsBins {
    /// A node runs the programs named here without asking, so the gateway vouches for none.
    async fn serve(self, _: Call) -> Result<SkillsBinsResult, ErrorShape> {
        Ok(SkillsBinsResult { bins: Vec::new() })
    }
}
