//! The way from a gateway's request to a command: what is offered, and this machine's own leave.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use moltbot_agent::Agents;
use moltbot_policy::{Policy, Verdict};
use moltbot_protocol::{ClientInfo, Connect, NodeError, NodePayload, NodeReply, NodeRequest, Role};
use moltbot_store::SessionKey;
use serde_json::{Value, json};

use super::group::{Call, Failure, Group};

pub struct Host {
    pub agents: Agents,
    pub session: SessionKey,
    pub policy: Arc<Policy>,
    pub groups: Vec<Arc<dyn Group>>,
}

/// Who serves each command that one connection has advertised.
pub type Menu = BTreeMap<&'static str, Arc<dyn Group>>;

impl Host {
    /// Advertises what the machine has now, less what its policy denies outright.
    pub async fn introduce(&self, name: &str) -> (Connect, Menu) {
        let plain = Connect::operator("", &[]);
        let client = ClientInfo {
            id: "node-host".into(),
            mode: "node".into(),
            display_name: Some(name.to_owned()),
            ..plain.client
        };
        let mut connect = Connect { client, role: Role::Node, caps: Vec::new(), ..plain };
        let mut menu = Menu::new();
        for group in &self.groups {
            let mut offer = group.offer().await;
            offer.commands.retain(|command| {
                let decision = self.policy.decide_lending(command, &[]);
                decision.verdict != Verdict::Deny || decision.grant.is_some()
            });
            if !offer.commands.is_empty() {
                connect.caps.extend(offer.caps.into_iter().map(String::from));
                connect
                    .permissions
                    .extend(offer.permissions.into_iter().map(|(name, has)| (name.into(), has)));
                menu.extend(offer.commands.into_iter().map(|command| (command, group.clone())));
            }
        }
        connect.commands = menu.keys().map(|&command| command.to_owned()).collect();
        (connect, menu)
    }

    /// The time limit is kept here too, as the gateway's cancellation cannot cross a broken link.
    pub async fn answer(self: Arc<Self>, group: Option<Arc<dyn Group>>, request: NodeRequest) -> NodeReply {
        let NodeRequest { id, node_id, command, params_json, timeout_ms, .. } = request;
        let work = self.perform(group, command, params_json);
        let outcome = tokio::time::timeout(Duration::from_millis(timeout_ms), work).await;
        let late = || Err(Failure { code: "TIMEOUT", message: "the command ran out of time".into() });
        reply(id, node_id, outcome.unwrap_or_else(|_| late()))
    }

    async fn perform(
        &self,
        group: Option<Arc<dyn Group>>,
        command: String,
        params: Option<String>,
    ) -> Result<Value, Failure> {
        let group = group.ok_or_else(|| Failure::invalid(format!("this node does not offer {command:?}")))?;
        let params = match params.as_deref().map(serde_json::from_str::<Value>) {
            None => json!({}),
            Some(Ok(params @ Value::Object(_))) => params,
            Some(_) => return Err(Failure::invalid(format!("{command} takes an object of parameters"))),
        };
        let run = self.agents.begin_lent(&self.session, &command).await.map_err(Failure::unavailable)?;
        run.lend(&command, &params).await?;
        group.invoke(Call { command, params, run }).await
    }
}

pub fn reply(id: String, node_id: String, outcome: Result<Value, Failure>) -> NodeReply {
    let (payload, error) = match outcome {
        Ok(payload) => (payload, None),
        Err(Failure { code, message }) => (Value::Null, Some(NodeError { code: code.into(), message })),
    };
    NodeReply {
        id,
        node_id,
        ok: error.is_none(),
        payload: NodePayload { payload, payload_json: None },
        error,
    }
}
