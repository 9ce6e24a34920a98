//! Which models an agent turns to, besides its primary one, and how hard they think.

use std::collections::BTreeMap;

use moltbot_models::{Model, ThinkingLevel};

use crate::schema::{AgentDefaults, AgentEntry};
use crate::{AgentSettings, Config, NoModel};

/// Models are as they were written: references or aliases.
#[derive(Debug, Clone)]
pub struct ModelSettings {
    pub fallbacks: Vec<String>,
    /// The models that take the primary's place at these levels.
    pub by_thinking: BTreeMap<ThinkingLevel, String>,
    /// For a session that has no level of its own.
    pub thinking_default: Option<ThinkingLevel>,
}

/// An agent with a primary of its own inherits no other model, so one that is kept local stays local.
pub(crate) fn resolve(entry: &AgentEntry, defaults: &AgentDefaults) -> ModelSettings {
    let inherited = entry.model.primary.is_none().then_some(&defaults.model);
    let layers = || [&entry.model].into_iter().chain(inherited);
    let mut fallbacks = layers().find_map(|choice| choice.fallbacks.clone()).unwrap_or_default();
    fallbacks.retain(|written| !written.trim().is_empty());
    ModelSettings {
        fallbacks,
        by_thinking: layers().find_map(|choice| choice.by_thinking.clone()).unwrap_or_default(),
        thinking_default: entry.thinking_default.or(defaults.thinking_default),
    }
}

impl Config {
    /// The model that a reference or an alias names.
    pub fn model_named(&self, written: &str) -> Result<Model, NoModel> {
        let aliased = self.model_aliases.get(&written.trim().to_lowercase());
        self.model(Some(aliased.map_or(written, String::as_str)))
    }

    /// The model that `agent` asks first at this level.
    pub fn model_at(&self, agent: &AgentSettings, level: Option<ThinkingLevel>) -> Result<Model, NoModel> {
        match level.and_then(|level| agent.models.by_thinking.get(&level)) {
            Some(written) => self.model_named(written),
            None => self.model(agent.model.as_deref()),
        }
    }
}
