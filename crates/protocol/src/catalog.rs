//! Methods that list what is configured.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Method;

/// `agents.list`: asks which agents there are.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AgentsList {}

impl Method for AgentsList {
    const NAME: &'static str = "agents.list";
    type Output = AgentsListResult;
}

/// The answer to [`AgentsList`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentsListResult {
    /// The agent of a session key that names none.
    pub default_id: String,
    /// The short key of the owner's direct chat.
    pub main_key: String,
    /// `per-sender`: senders do not share one global session.
    pub scope: String,
    /// Every agent, the default one first.
    pub agents: Vec<AgentSummary>,
}

/// One agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AgentSummary {
    /// Its id.
    pub id: String,
    /// Its name for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    /// Its model, if it has a usable one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<AgentModel>,
}

/// An agent's model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AgentModel {
    /// As `provider/model`.
    pub primary: String,
}

/// `models.list`: asks for the models that the config lists or its agents use.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelsList {}

impl Method for ModelsList {
    const NAME: &'static str = "models.list";
    type Output = ModelsListResult;
}

/// The answer to [`ModelsList`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelsListResult {
    /// Those that can be used, the default agent's first.
    pub models: Vec<ModelSummary>,
}

/// One model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ModelSummary {
    /// Its id at its provider.
    pub id: String,
    /// Its name for people.
    pub name: String,
    /// Its provider.
    pub provider: String,
    /// The size of its context, in tokens.
    pub context_window: u64,
    /// Whether the config says that it reasons.
    pub reasoning: bool,
    /// What it can read: `text`, `image`.
    pub input: Vec<String>,
}
