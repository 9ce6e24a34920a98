//! Providers and models as users describe them, under `models.providers` in the config.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Secret;

/// Definitions by provider id.
pub type Providers = BTreeMap<String, ProviderDefinition>;

/// For an id that has a preset, whatever is left out comes from the preset.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProviderDefinition {
    pub base_url: Option<String>,
    /// A key, or the name of the variable that holds it.
    pub api_key: Option<Secret>,
    /// Further keys, to turn to in this order.
    pub api_keys: Vec<Secret>,
    /// Kept as text, so that a format we do not speak is an error only when that provider is chosen.
    pub api: Option<String>,
    pub headers: BTreeMap<String, Secret>,
    /// Send the key as `Authorization: Bearer` whatever the format.
    pub auth_header: bool,
    /// How long the provider may stay silent.
    pub timeout_seconds: Option<u64>,
    pub models: Vec<ModelDefinition>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelDefinition {
    pub id: String,
    pub name: Option<String>,
    /// Overrides the provider's.
    pub api: Option<String>,
    /// With `false`, no thinking level is sent.
    pub reasoning: Option<bool>,
    /// What it can read: `text`, `image`.
    pub input: Option<Vec<String>>,
    pub context_window: Option<u64>,
    pub max_tokens: Option<u64>,
    pub cost: Option<Prices>,
    #[serde(default)]
    pub compat: Compat,
}

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "WrittenPrices", rename_all = "camelCase")]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

/// What Anthropic charges for writing to its cache, as a multiple of the price of input.
const CACHE_WRITE_FACTOR: f64 = 1.25;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WrittenPrices {
    input: f64,
    output: f64,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
}

/// Most input goes through the cache, so taking its unstated prices as zero would put it beyond the budget.
impl From<WrittenPrices> for Prices {
    fn from(WrittenPrices { input, output, cache_read, cache_write }: WrittenPrices) -> Self {
        Self {
            input,
            output,
            cache_read: cache_read.unwrap_or(input),
            cache_write: cache_write.unwrap_or(input * CACHE_WRITE_FACTOR),
        }
    }
}

/// Where a server departs from the usual. What is unset follows from the server's address.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Compat {
    pub max_tokens_field: Option<MaxTokensField>,
    pub supports_developer_role: Option<bool>,
    pub supports_store: Option<bool>,
    pub supports_usage_in_streaming: Option<bool>,
    /// With `false` no tools are offered, and the model can only chat.
    pub supports_tools: Option<bool>,
    pub thinking_format: Option<ThinkingFormat>,
}

/// Whose way of setting the thinking level a chat completions server follows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ThinkingFormat {
    Openrouter,
    Deepseek,
    Zai,
    Qwen,
    QwenChatTemplate,
    #[serde(other)]
    Openai,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MaxTokensField {
    MaxTokens,
    MaxCompletionTokens,
}
