//! Calls to the Bot API, and what its errors mean.

use std::time::Duration;

use reqwest::{Client, RequestBuilder, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::{Error, Result, http};

pub(super) struct Api {
    client: Client,
    root: Url,
    token: String,
}

/// Telegram's own account of why it did nothing.
#[derive(Deserialize)]
pub(super) struct Refusal {
    error_code: u16,
    description: String,
    #[serde(default)]
    parameters: Parameters,
}

#[derive(Default, Deserialize)]
struct Parameters {
    retry_after: Option<u64>,
    migrate_to_chat_id: Option<i64>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Answer<T> {
    Done { result: T },
    Refused(Refusal),
}

impl Api {
    pub fn new(root: &str, token: &str) -> Result<Self> {
        let is_token = token.split_once(':').is_some_and(|(bot, secret)| {
            bot.parse::<u64>().is_ok()
                && secret.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b))
        });
        if !is_token {
            let problem = "botToken must be the token from @BotFather: a number, a colon and then letters";
            return Err(Error::Settings(problem.into()));
        }
        let root = http::root(root)?;
        Ok(Self { client: http::client(&root)?, root, token: token.into() })
    }

    pub async fn call<T: DeserializeOwned>(&self, method: &str, arguments: &Value) -> Result<T> {
        Ok(self.attempt(self.post(method).json(arguments)).await??)
    }

    /// For a caller that can do something about a refusal.
    pub async fn attempt<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<Result<T, Refusal>> {
        Ok(match http::json(http::send(request).await?).await? {
            Answer::Done { result } => Ok(result),
            Answer::Refused(refusal) => {
                Err(Refusal { description: refusal.description.replace(&self.token, "…"), ..refusal })
            }
        })
    }

    pub fn post(&self, method: &str) -> RequestBuilder {
        self.client.post(http::join(&self.root, [&*format!("bot{}", self.token), method]))
    }

    pub fn file(&self, path: &str) -> RequestBuilder {
        let bot = format!("bot{}", self.token);
        self.client.get(http::join(&self.root, ["file", &bot].into_iter().chain(path.split('/'))))
    }
}

impl Refusal {
    /// Most refusals share the code 400, and differ only in their words.
    pub fn says(&self, words: &str) -> bool {
        self.description.contains(words)
    }

    pub fn is_conflict(&self) -> bool {
        self.error_code == StatusCode::CONFLICT
    }

    /// The new id of a group that has become a supergroup.
    pub fn moved_to(&self) -> Option<i64> {
        self.parameters.migrate_to_chat_id
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let is_markup =
            ["can't parse entities", "ENTITY_", "ENTITIES_"].iter().any(|words| refusal.says(words));
        let Refusal { error_code, description, parameters } = refusal;
        match error_code {
            400 if is_markup => Self::Markup(description),
            // The token is a part of the path, so a malformed one is "not found".
            401 | 404 => Self::Credentials(description),
            429 => Self::RateLimited {
                wait: Duration::from_secs(parameters.retry_after.unwrap_or(5)),
                whole_account: false,
            },
            503 => Self::Unavailable(description),
            500.. => Self::Unknown(description),
            _ => Self::Refused(description),
        }
    }
}
