//! Settles which model to use, from the config and the environment.

use std::time::Duration;

use url::Url;

use crate::model::is_loopback;
use crate::presets::{self, PRESETS, Preset};
use crate::{Api, Model, ModelDefinition, ProviderDefinition, Providers, Secret};

const DEFAULT_CONTEXT_WINDOW: u64 = 128_000;
const HOSTED_IDLE_SECONDS: u64 = 180;
/// A local server says nothing while it loads the model and reads the prompt, which on a CPU takes minutes.
const LOCAL_IDLE_SECONDS: u64 = 600;
const MAX_IDLE_SECONDS: u64 = 24 * 60 * 60;

/// Resolves `reference`, which is `provider/model`, a provider alone, or a model that some provider lists.
///
/// Without one, the choice is the first defined provider that does not lack its key, else the first preset
/// whose usual key `env` finds.
pub fn choose(
    reference: Option<&str>,
    providers: &Providers,
    env: impl Fn(&str) -> Option<String>,
) -> Result<Model, ChooseError> {
    let env = |name: &str| env(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
    let Some(reference) = reference.map(str::trim).filter(|reference| !reference.is_empty()) else {
        return choose_unasked(providers, &env);
    };
    if let Some((name, id)) = reference.split_once('/')
        && let Some(provider) = Provider::find(name.trim(), providers)
    {
        return provider.resolve(id.trim(), &env);
    }
    if let Some(provider) = Provider::defined(providers).find(|provider| provider.listed(reference).is_some())
    {
        return provider.resolve(reference, &env);
    }
    match Provider::find(reference, providers) {
        Some(provider) => provider.resolve("", &env),
        None => {
            Err(ChooseError::UnknownProvider { reference: reference.to_owned(), known: known(providers) })
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ChooseError {
    #[error(
        "No model is set up. Either will do:\n\
         \x20 Hosted: set ANTHROPIC_API_KEY, OPENAI_API_KEY, OPENROUTER_API_KEY or DEEPSEEK_API_KEY.\n\
         \x20 Local:  install Ollama (https://ollama.com), run `ollama pull qwen3`, and put this in moltbot.json:\n\
         \x20         {{ agents: {{ defaults: {{ model: {{ primary: \"ollama/qwen3\" }} }} }} }}\n\
         \x20         For llama.cpp's llama-server, the model is \"llamacpp/default\"."
    )]
    NoModel,
    #[error(
        "The model \"{reference}\" names no known provider. Write it as provider/model with one of {known}, \
         or define the provider under models.providers."
    )]
    UnknownProvider { reference: String, known: String },
    #[error(
        "Name a model of {provider}: set agents.defaults.model.primary to \"{provider}/MODEL\", \
         or list one in models.providers.{provider}.models."
    )]
    NoModelNamed { provider: String },
    #[error("{provider} needs a key: set {variable}, or models.providers.{provider}.apiKey.")]
    NoKey { provider: String, variable: &'static str },
    #[error(
        "models.providers.{provider}.baseUrl must be the server's address, such as \"http://127.0.0.1:8080/v1\"."
    )]
    BadBaseUrl { provider: String },
    #[error(
        "models.providers.{provider} uses the api \"{api}\", which Moltbot does not speak. \
         Use \"openai-completions\" or \"anthropic-messages\"."
    )]
    UnknownApi { provider: String, api: String },
}

type Env<'a> = &'a dyn Fn(&str) -> Option<String>;

fn choose_unasked(providers: &Providers, env: Env<'_>) -> Result<Model, ChooseError> {
    let with_key = PRESETS
        .iter()
        .filter(|preset| preset.key_variable.and_then(env).is_some())
        .filter_map(|preset| Provider::find(preset.id, providers));
    let mut first_error = None;
    for provider in Provider::defined(providers).chain(with_key) {
        match provider.resolve("", env) {
            Err(error @ ChooseError::NoKey { .. }) => first_error = first_error.or(Some(error)),
            // Passing over a mistake could send a conversation meant for a local server to a hosted one.
            settled => return settled,
        }
    }
    Err(first_error.unwrap_or(ChooseError::NoModel))
}

fn known(providers: &Providers) -> String {
    let undefined = PRESETS.iter().map(|preset| preset.id).filter(|id| !providers.contains_key(*id));
    providers.keys().map(String::as_str).chain(undefined).collect::<Vec<_>>().join(", ")
}

/// A definition laid over a preset. At least one of the two is present.
struct Provider<'a> {
    id: &'a str,
    definition: Option<&'a ProviderDefinition>,
    preset: Option<&'static Preset>,
}

impl<'a> Provider<'a> {
    fn defined(providers: &'a Providers) -> impl Iterator<Item = Self> {
        providers.iter().map(|(id, definition)| Self {
            id,
            definition: Some(definition),
            preset: presets::find(id),
        })
    }

    fn find(name: &str, providers: &'a Providers) -> Option<Self> {
        let defined =
            |name: &str| Self::defined(providers).find(|provider| provider.id.eq_ignore_ascii_case(name));
        defined(name).or_else(|| {
            let preset = presets::find(name)?;
            let same_preset = |provider: &Self| provider.preset.is_some_and(|other| other.id == preset.id);
            let bare = Self { id: preset.id, definition: None, preset: Some(preset) };
            Some(Self::defined(providers).find(same_preset).unwrap_or(bare))
        })
    }

    fn listed(&self, id: &str) -> Option<&'a ModelDefinition> {
        self.definition?.models.iter().find(|model| model.id.eq_ignore_ascii_case(id))
    }

    /// An empty `id` asks for the provider's default model.
    fn resolve(&self, id: &str, env: Env<'_>) -> Result<Model, ChooseError> {
        let undefined = ProviderDefinition::default();
        let definition = self.definition.unwrap_or(&undefined);
        let id = if id.is_empty() { self.default_model()? } else { id };
        let unlisted = ModelDefinition { id: id.to_owned(), ..ModelDefinition::default() };
        let model = self.listed(id).unwrap_or(&unlisted);
        let base_url = self.base_url(definition)?;
        let usual_idle = if is_loopback(&base_url) { LOCAL_IDLE_SECONDS } else { HOSTED_IDLE_SECONDS };
        let idle_seconds = definition.timeout_seconds.filter(|seconds| *seconds > 0).unwrap_or(usual_idle);
        Ok(Model {
            provider: self.id.to_owned(),
            id: model.id.clone(),
            api: self.api(model.api.as_deref().or(definition.api.as_deref()))?,
            base_url,
            key: self.key(definition, env)?,
            auth_header: definition.auth_header,
            headers: definition.headers.clone(),
            context_window: model
                .context_window
                .unwrap_or(self.preset.map_or(DEFAULT_CONTEXT_WINDOW, |preset| preset.context_window)),
            max_tokens: model.max_tokens.or(self.preset.and_then(|preset| preset.max_tokens)),
            reads_images: match &model.input {
                Some(kinds) => kinds.iter().any(|kind| kind.eq_ignore_ascii_case("image")),
                None => self.preset.is_some_and(|preset| preset.reads_images),
            },
            cost: model.cost,
            compat: model.compat,
            idle_timeout: Duration::from_secs(idle_seconds.min(MAX_IDLE_SECONDS)),
        })
    }

    fn default_model(&self) -> Result<&'a str, ChooseError> {
        let first = self.definition.and_then(|definition| definition.models.first());
        first
            .map(|model| model.id.as_str())
            .or(self.preset.map(|preset| preset.default_model))
            .ok_or_else(|| ChooseError::NoModelNamed { provider: self.id.to_owned() })
    }

    fn api(&self, name: Option<&str>) -> Result<Api, ChooseError> {
        let Some(name) = name else {
            return Ok(self.preset.map_or(Api::OpenAiCompletions, |preset| preset.api));
        };
        Api::named(name)
            .ok_or_else(|| ChooseError::UnknownApi { provider: self.id.to_owned(), api: name.to_owned() })
    }

    fn base_url(&self, definition: &ProviderDefinition) -> Result<Url, ChooseError> {
        let text = definition.base_url.as_deref().or(self.preset.map(|preset| preset.base_url));
        let mut url = text
            .and_then(|text| Url::parse(text).ok())
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| ChooseError::BadBaseUrl { provider: self.id.to_owned() })?;
        // Ollama prints its address without the `/v1` that it needs.
        if url.path() == "/" && self.preset.is_some_and(|preset| preset.base_url.ends_with("/v1")) {
            url.set_path("/v1");
        }
        Ok(url)
    }

    fn key(&self, definition: &ProviderDefinition, env: Env<'_>) -> Result<Option<Secret>, ChooseError> {
        if let Some(key) =
            definition.api_key.as_ref().map(|key| key.expose().trim()).filter(|key| !key.is_empty())
        {
            return Ok(Some(Secret::new(env(key).unwrap_or_else(|| key.to_owned()))));
        }
        let Some(variable) = self.preset.and_then(|preset| preset.key_variable) else { return Ok(None) };
        match env(variable) {
            Some(key) => Ok(Some(Secret::new(key))),
            // Another address or extra headers suggest a proxy, which may need no key.
            None if definition.base_url.is_some() || !definition.headers.is_empty() => Ok(None),
            None => Err(ChooseError::NoKey { provider: self.id.to_owned(), variable }),
        }
    }
}
