//! Calls of a plugin's channel. They belong to no session, and run under the default agent's denials.

use std::collections::BTreeSet;
use std::time::Duration;

use moltbot_policy::Principal;
use serde_json::Value;

use super::runner::Call;
use super::{Plugin, Roster, Runner};
use crate::Agents;
use crate::tools::Occasion;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Inquiry {
    Poll,
    Send,
}

pub struct ChannelFailure {
    pub reason: String,
    /// Whether a request had left that may have had an effect.
    pub has_sent: bool,
}

impl Agents {
    /// Calls a function of the channel of the plugin `id`, as that is installed now.
    pub async fn call_channel(
        &self,
        id: &str,
        inquiry: Inquiry,
        input: Value,
    ) -> Result<Value, ChannelFailure> {
        let agent = &self.all[0];
        let plugin = Plugin::load_channel(&agent.services.config, id)
            .map_err(|reason| ChannelFailure { reason, has_sent: false })?;
        let runner = Runner::new(agent, Roster::default(), Principal::Owner, &Occasion::default());
        let (runner, name) = match inquiry {
            Inquiry::Poll => (runner.quiet(), "poll"),
            Inquiry::Send => (runner, "send"),
        };
        let call = Call { plugin: &plugin, path: ["channel", name], input, time: Duration::MAX };
        match runner.call(call, &mut BTreeSet::new()).await {
            Ok(returned) => Ok(returned.value),
            Err(failed) => {
                Err(ChannelFailure { reason: failed.to_string(), has_sent: !failed.effects.is_empty() })
            }
        }
    }
}

impl Plugin {
    /// As [`load`](Self::load), for one that must have a channel.
    pub fn load_channel(config: &moltbot_config::Config, id: &str) -> Result<Self, String> {
        match Self::load(config, id) {
            Ok(plugin) if plugin.manifest.channel.is_some() => Ok(plugin),
            Ok(_) => Err(format!("the plugin {id} has no channel")),
            Err(reason) => Err(format!("the plugin {id} is not in use: {reason}")),
        }
    }
}
