//! The four moments at which plugins are called, in the order of their ids.
//!
//! A hook that can stop something stops it when it fails or does not load, since its owner may be relying on it. The
//! others' failures are only logged.

use std::collections::BTreeSet;

use moltbot_broker::TextOrigin;
use moltbot_policy::Principal;
use moltbot_store::SessionKey;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::runner::Call;
use super::{Hook, Plugin, Roster, Runner};
use crate::Agents;
use crate::tools::Occasion;

const MAX_NOTE_CHARS: usize = 4000;

/// A reply on its way to a chat app.
#[derive(Serialize)]
pub struct Outgoing<'a> {
    pub text: String,
    pub channel: &'a str,
    pub chat: &'a str,
    #[serde(skip)]
    pub session: Option<&'a SessionKey>,
    /// Whether the chat is the owner's own.
    #[serde(skip)]
    pub is_owners: bool,
}

/// Why a reply is not sent.
pub enum Withheld {
    /// The plugin with this id said so.
    Cancelled(String),
    Failed(String),
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Noted {
    note: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Screened {
    block: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Revised {
    text: Option<String>,
    #[serde(default)]
    cancel: bool,
}

impl Runner {
    pub fn has(&self, hook: Hook) -> bool {
        self.with(hook).next().is_some() || self.broken(hook).is_some()
    }

    fn broken(&self, wanted: Hook) -> Option<&str> {
        self.broken_hooks.iter().find(|(hook, _)| *hook == wanted).map(|(_, why)| why.as_str())
    }

    /// Adds the plugins' notes to a message.
    pub async fn message_received(&self, text: &mut String, origins: &mut BTreeSet<TextOrigin>) {
        let mut notes = String::new();
        for plugin in self.with(Hook::MessageReceived) {
            let (id, mut gained) = (&plugin.manifest.id, origins.clone());
            match self.hook(plugin, Hook::MessageReceived, json!({ "text": text }), &mut gained).await {
                Ok(Noted { note: Some(note) }) => {
                    notes += &format!("\n\n[A note from the plugin {id}:]\n{note:.MAX_NOTE_CHARS$}");
                    *origins = gained;
                }
                Ok(Noted { note: None }) => {}
                Err(failure) => tracing::warn!("{failure}"),
            }
        }
        text.push_str(&notes);
    }

    /// The error is for the model, and says why the call is blocked.
    pub async fn before_tool_call(
        &self,
        tool: &str,
        args: &Value,
        origins: &mut BTreeSet<TextOrigin>,
    ) -> Result<(), String> {
        if let Some(why) = self.broken(Hook::BeforeToolCall) {
            return Err(format!("This call was not made, because {why}."));
        }
        for plugin in self.with(Hook::BeforeToolCall) {
            let (input, mut gained) = (json!({ "tool": tool, "args": args }), origins.clone());
            let refusal = match self.hook(plugin, Hook::BeforeToolCall, input, &mut gained).await {
                Ok(Screened { block: None }) => continue,
                Ok(Screened { block: Some(reason) }) => {
                    format!("The plugin {} blocked this call: {reason:.MAX_NOTE_CHARS$}", plugin.manifest.id)
                }
                Err(failure) => format!("This call was not made, because {failure}"),
            };
            *origins = gained;
            return Err(refusal);
        }
        Ok(())
    }

    pub async fn agent_end(&self, event: Value, origins: &BTreeSet<TextOrigin>) {
        for plugin in self.with(Hook::AgentEnd) {
            if let Err(failure) =
                self.hook::<Value>(plugin, Hook::AgentEnd, event.clone(), &mut origins.clone()).await
            {
                tracing::warn!("{failure}");
            }
        }
    }

    fn with(&self, hook: Hook) -> impl Iterator<Item = &Plugin> {
        self.plugins
            .iter()
            .map(|plugin| &**plugin)
            .filter(move |plugin| plugin.manifest.hooks.contains(&hook))
    }

    async fn hook<T: DeserializeOwned + Default>(
        &self,
        plugin: &Plugin,
        hook: Hook,
        input: Value,
        origins: &mut BTreeSet<TextOrigin>,
    ) -> Result<T, String> {
        let (id, name) = (&plugin.manifest.id, hook.name());
        let time = self.services.config.plugins.hook_time(id);
        let answer = match self.call(Call { plugin, path: ["hooks", name], input, time }, origins).await {
            Ok(returned) => serde_path_to_error::deserialize::<_, Option<T>>(returned.value)
                .map_err(|error| format!("What it returned is not understood: {error}")),
            Err(failed) => Err(failed.to_string()),
        };
        answer
            .map(Option::unwrap_or_default)
            .map_err(|cause| format!("the {name} hook of the plugin {id} failed. {cause}"))
    }
}

impl Agents {
    /// Whether a plugin may change replies, so that none must be shown before it is whole.
    pub fn revises_replies(&self) -> bool {
        let agent = &self.all[0];
        let roster = Roster::read(&agent.services.config);
        Runner::new(agent, roster, Principal::Owner, &Occasion::default()).has(Hook::MessageSending)
    }

    /// The text that the plugins leave of a reply.
    pub async fn revise_reply(&self, mut reply: Outgoing<'_>) -> Result<String, Withheld> {
        let agent = self.agent(reply.session.map(SessionKey::agent_id)).unwrap_or(&self.all[0]);
        let principal = if reply.is_owners { Principal::Owner } else { Principal::Guest };
        let occasion = Occasion { session: reply.session.cloned(), ..Occasion::default() };
        let runner = Runner::new(agent, Roster::read(&agent.services.config), principal, &occasion);
        if let Some(why) = runner.broken(Hook::MessageSending) {
            return Err(Withheld::Failed(why.to_owned()));
        }
        for plugin in runner.with(Hook::MessageSending) {
            let revised = runner.hook(plugin, Hook::MessageSending, json!(reply), &mut BTreeSet::new()).await;
            match revised.map_err(Withheld::Failed)? {
                Revised { cancel: true, .. } => return Err(Withheld::Cancelled(plugin.manifest.id.clone())),
                Revised { text, .. } => reply.text = text.unwrap_or(reply.text),
            }
        }
        Ok(reply.text)
    }
}
