//! Speech to text and back, at an endpoint that speaks OpenAI's `/audio`.

use reqwest::RequestBuilder;
use reqwest::multipart::{Form, Part};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::client::Outgoing;
use crate::failure::Failure;
use crate::{Client, Error, Model};

const MAX_ANSWER_BYTES: usize = 16 << 20;

#[derive(Deserialize)]
struct Transcript {
    text: String,
}

impl Client {
    /// Endpoints tell the file's format by its name.
    pub async fn transcribe(
        &self,
        model: &Model,
        (name, file): (String, Vec<u8>),
        language: Option<&str>,
    ) -> Result<String, Error> {
        let mut form =
            Form::new().text("model", model.id.clone()).part("file", Part::bytes(file).file_name(name));
        if let Some(language) = language {
            form = form.text("language", language.to_owned());
        }
        let body = self.post_audio(model, "/audio/transcriptions", |request| request.multipart(form)).await?;
        let unreadable = |_| Failure::Unreadable(String::from_utf8_lossy(&body).into_owned()).explain(model);
        Ok(serde_json::from_slice::<Transcript>(&body).map_err(unreadable)?.text)
    }

    /// Gives a WAV file.
    pub async fn speak(&self, model: &Model, voice: &str, text: &str) -> Result<Vec<u8>, Error> {
        let body = json!({ "model": model.id, "voice": voice, "input": text, "response_format": "wav" });
        self.post_audio(model, "/audio/speech", |request| request.json(&body)).await
    }

    async fn post_audio(
        &self,
        model: &Model,
        path: &'static str,
        fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Vec<u8>, Error> {
        let exchange = async {
            let request =
                self.pools.prepare(model, &Outgoing::new(path, model.bearer(), Value::Null)).await?;
            let mut response = fill(request).send().await.map_err(Failure::unreachable)?;
            let mut body = Vec::new();
            while let Some(chunk) = response.chunk().await.map_err(Failure::unreachable)? {
                body.extend(chunk);
                if body.len() > MAX_ANSWER_BYTES {
                    return Err(Failure::Broken(format!(
                        "the answer is over {} MiB",
                        MAX_ANSWER_BYTES >> 20
                    )));
                }
            }
            match response.status() {
                status if status.is_success() => Ok(body),
                status => Err(Failure::answered(status, response.headers(), &String::from_utf8_lossy(&body))),
            }
        };
        let outcome = timeout(model.idle_timeout, exchange).await;
        outcome.unwrap_or(Err(Failure::Silent)).map_err(|failure| failure.explain(model))
    }
}
