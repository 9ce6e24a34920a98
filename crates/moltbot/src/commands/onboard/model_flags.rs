//! The flags that choose a model, most of them under OpenClaw's names.

use std::io;

use anyhow::{Context, bail, ensure};
use moltbot_models::Api;

use super::model::{CUSTOM, Choice, preset};

#[derive(clap::Args)]
pub struct ModelFlags {
    /// The model, as provider/model, or a provider for its usual one
    #[arg(long, value_name = "MODEL", conflicts_with = "auth_choice")]
    model: Option<String>,
    /// The provider's key; - reads it from standard input [default: a saved one, or the provider's variable]
    #[arg(long, value_name = "KEY", group = "key", visible_alias = "custom-api-key")]
    api_key: Option<String>,
    /// The address of your own server, or of a proxy
    #[arg(long, value_name = "URL")]
    custom_base_url: Option<String>,
    /// The model's name there
    #[arg(long, value_name = "ID")]
    custom_model_id: Option<String>,
    /// A name for that server in the config [default: custom]
    #[arg(long, value_name = "ID")]
    custom_provider_id: Option<String>,
    /// The format that it speaks [default: openai]
    #[arg(long, value_name = "FORMAT", value_parser = ["openai", "openai-responses", "anthropic"])]
    custom_compatibility: Option<String>,
    /// The provider as OpenClaw names it, such as openai-api-key or ollama; skip leaves the model alone
    #[arg(long, value_name = "CHOICE")]
    auth_choice: Option<String>,
    /// Save the model without asking it anything
    #[arg(long)]
    pub skip_health: bool,
    #[arg(long, hide = true, value_parser = ["plaintext", "ref"])]
    secret_input_mode: Option<String>,
    #[arg(long, hide = true, group = "key")]
    anthropic_api_key: Option<String>,
    #[arg(long, hide = true, group = "key")]
    openai_api_key: Option<String>,
    #[arg(long, hide = true, group = "key")]
    openrouter_api_key: Option<String>,
    #[arg(long, hide = true, group = "key")]
    deepseek_api_key: Option<String>,
    #[arg(long, hide = true, group = "key")]
    gemini_api_key: Option<String>,
    #[arg(long, hide = true, group = "key")]
    moonshot_api_key: Option<String>,
    #[arg(long, hide = true, group = "key")]
    zai_api_key: Option<String>,
    #[arg(long, hide = true, group = "key")]
    xai_api_key: Option<String>,
}

impl ModelFlags {
    pub fn skips(&self) -> bool {
        self.auth_choice.as_deref() == Some("skip")
    }

    pub fn choose_any(&self) -> bool {
        let general =
            [&self.model, &self.auth_choice, &self.api_key, &self.custom_base_url, &self.custom_model_id];
        general.iter().any(|flag| flag.is_some()) || self.providers_key().is_some()
    }

    /// `variable` looks a name up in the environment.
    pub fn choice(&self, variable: impl Fn(&str) -> bool) -> anyhow::Result<Choice> {
        let (named, id) = match self.model.as_deref().map(|model| model.split_once('/').ok_or(model)) {
            Some(Ok((provider, id))) => (Some(provider), Some(id.to_owned())),
            Some(Err(provider)) => (Some(provider), None),
            None => (self.auth_choice.as_deref().map(provider_of).transpose()?, None),
        };
        let keys_owner = self.providers_key().map(|(provider, _)| provider);
        let provider = named.or(keys_owner).or(self.custom_base_url.as_ref().map(|_| CUSTOM));
        let provider =
            match (provider.context("name the provider too, with --model")?, &self.custom_provider_id) {
                (CUSTOM, Some(id)) => id.as_str(),
                (name, _) => preset(name).map_or(name, |preset| preset.id),
            };
        ensure!(keys_owner.is_none_or(|owner| owner == provider), "that key is not for {provider}");

        let given = self.api_key.as_deref().or(self.providers_key().map(|(_, key)| key));
        ensure!(
            given.is_none() || self.secret_input_mode.as_deref() != Some("ref"),
            "--secret-input-mode ref saves no key, so give it in the provider's variable"
        );
        let key = match given {
            Some("-") => Some(io::stdin().lines().next().transpose()?.unwrap_or_default()),
            None if preset(provider).is_none() && variable("CUSTOM_API_KEY") => {
                Some("${CUSTOM_API_KEY}".to_owned())
            }
            given => given.map(str::to_owned),
        };
        let key = key.map(|key| key.trim_start_matches('\u{feff}').trim().to_owned());
        ensure!(key.as_deref() != Some(""), "the key is empty");
        Ok(Choice {
            provider: provider.to_owned(),
            id: id.or_else(|| self.custom_model_id.clone()),
            key,
            address: self.custom_base_url.clone(),
            api: self.custom_compatibility.as_deref().map(|format| match format {
                "anthropic" => Api::AnthropicMessages,
                "openai-responses" => Api::OpenAiResponses,
                _ => Api::OpenAiCompletions,
            }),
        })
    }

    fn providers_key(&self) -> Option<(&'static str, &str)> {
        let keys = [
            ("anthropic", &self.anthropic_api_key),
            ("openai", &self.openai_api_key),
            ("openrouter", &self.openrouter_api_key),
            ("deepseek", &self.deepseek_api_key),
            ("google", &self.gemini_api_key),
            ("moonshot", &self.moonshot_api_key),
            ("zai", &self.zai_api_key),
            ("xai", &self.xai_api_key),
        ];
        keys.into_iter().find_map(|(provider, key)| Some((provider, key.as_deref()?)))
    }
}

fn provider_of(auth_choice: &str) -> anyhow::Result<&'static str> {
    match auth_choice.trim_end_matches("-api-key") {
        "apiKey" => Ok("anthropic"),
        CUSTOM => Ok(CUSTOM),
        name if let Some(preset) = preset(name) => Ok(preset.id),
        _ => bail!(
            "--auth-choice {auth_choice} is not supported; use a key, as with openai-api-key or custom-api-key"
        ),
    }
}
