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
    /// The server's address.
    pub base_url: Option<String>,
    /// A key, or the name of the variable that holds it.
    pub api_key: Option<Secret>,
    /// Further keys, to turn to in this order.
    pub api_keys: Vec<Secret>,
    /// `openai-completions`, `openai-responses`, `anthropic-messages` or `google-generative-ai`. Default: its
    /// own for `anthropic`, `google`, and `openai` at its usual address; else the first.
    ///
    /// Kept as text, so that a format we do not speak is an error only when that provider is chosen.
    pub api: Option<String>,
    /// Extra headers, which override Moltbot's.
    pub headers: BTreeMap<String, Secret>,
    /// Sends the key as `Authorization: Bearer` whatever the format. Default: `false`.
    pub auth_header: bool,
    /// How long the provider may stay silent; keep-alives do not count. Default: 180, and 600 on loopback.
    pub timeout_seconds: Option<u64>,
    /// The first is the provider's default. A model need not be listed to be used.
    pub models: Vec<ModelDefinition>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelDefinition {
    /// The name that the provider knows. Required.
    pub id: String,
    /// A name to show in lists.
    pub name: Option<String>,
    /// Overrides the provider's.
    pub api: Option<String>,
    /// With `false`, no thinking level is sent. Default: `true`, except for `gpt-4*`.
    pub reasoning: Option<bool>,
    /// What it can read: `text`, `image`. Without the second, it is told that an image was left out. Default:
    /// both for `anthropic`, `openai`, `openrouter`, `google`, `moonshot` and `xai`.
    pub input: Option<Vec<String>>,
    /// How many tokens it can hold. Default: 200,000 for `anthropic` and `google`, 32,768 for the four local
    /// servers, else 128,000.
    pub context_window: Option<u64>,
    /// The limit on one reply. Default: 32,000 for `anthropic`, 8,192 for others in its format, else the
    /// server's.
    pub max_tokens: Option<u64>,
    /// Dollars for a million tokens. Default: built in for most providers' default models, else none.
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
    /// For tokens that are sent.
    input: f64,
    /// For those that it writes.
    output: f64,
    /// Default: as `input`.
    cache_read: Option<f64>,
    /// Default: 1.25 times `input`.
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
    /// Default: `max_completion_tokens` at OpenAI, else `max_tokens`.
    pub max_tokens_field: Option<MaxTokensField>,
    /// Sends the system prompt in the `developer` role. Default: `false`.
    pub supports_developer_role: Option<bool>,
    /// Sends `store: false`. Default: at OpenAI only.
    pub supports_store: Option<bool>,
    /// Asks for token counts with `stream_options`. Default: `true`.
    pub supports_usage_in_streaming: Option<bool>,
    /// With `false` no tools are offered, and the model can only chat. Default: `true`.
    pub supports_tools: Option<bool>,
    /// How chat completions are told the thinking level. Default: by provider, else `openai`.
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
