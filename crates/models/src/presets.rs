//! Providers that work without being defined.

use crate::Api;

pub(crate) struct Preset {
    pub id: &'static str,
    pub api: Api,
    pub base_url: &'static str,
    /// The variable that usually holds the key. Local servers need none.
    pub key_variable: Option<&'static str>,
    pub default_model: &'static str,
    /// Assumed for a model that has no definition, so it errs on the small side.
    pub context_window: u64,
    /// The limit on one reply, where the format demands one and all current models allow this much.
    pub max_tokens: Option<u64>,
    pub reads_images: bool,
}

/// In the order in which keys are looked for.
pub(crate) const PRESETS: &[Preset] = &[
    Preset {
        id: "anthropic",
        api: Api::AnthropicMessages,
        base_url: "https://api.anthropic.com",
        key_variable: Some("ANTHROPIC_API_KEY"),
        default_model: "claude-sonnet-4-6",
        context_window: 200_000,
        max_tokens: Some(32_000),
        reads_images: true,
    },
    Preset {
        id: "openai",
        api: Api::OpenAiCompletions,
        base_url: "https://api.openai.com/v1",
        key_variable: Some("OPENAI_API_KEY"),
        default_model: "gpt-5.2",
        context_window: 128_000,
        max_tokens: None,
        reads_images: true,
    },
    Preset {
        id: "openrouter",
        api: Api::OpenAiCompletions,
        base_url: "https://openrouter.ai/api/v1",
        key_variable: Some("OPENROUTER_API_KEY"),
        default_model: "openrouter/auto",
        context_window: 128_000,
        max_tokens: None,
        reads_images: true,
    },
    Preset {
        id: "deepseek",
        api: Api::OpenAiCompletions,
        base_url: "https://api.deepseek.com",
        key_variable: Some("DEEPSEEK_API_KEY"),
        default_model: "deepseek-flash",
        context_window: 128_000,
        max_tokens: None,
        reads_images: false,
    },
    Preset {
        id: "ollama",
        api: Api::OpenAiCompletions,
        base_url: "http://127.0.0.1:11434/v1",
        key_variable: None,
        default_model: "qwen3",
        context_window: 32_768,
        max_tokens: None,
        reads_images: false,
    },
    Preset {
        id: "llamacpp",
        api: Api::OpenAiCompletions,
        base_url: "http://127.0.0.1:8080/v1",
        key_variable: None,
        // The server answers with the model it was started with, whatever the name.
        default_model: "default",
        context_window: 32_768,
        max_tokens: None,
        reads_images: false,
    },
];

/// Finds a preset however its name is spelt: `llama.cpp`, `OpenAI`.
pub(crate) fn find(id: &str) -> Option<&'static Preset> {
    let id = id.to_ascii_lowercase().replace(['.', '-', '_'], "");
    PRESETS.iter().find(|preset| preset.id == id)
}
