//! Vectors from an endpoint that speaks OpenAI's `/embeddings`.

use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;

use crate::client::Outgoing;
use crate::failure::Failure;
use crate::{Client, Error, Model};

#[derive(Debug, Clone, PartialEq)]
pub struct Embeddings {
    /// One for each text, in order, scaled to length 1.
    pub vectors: Vec<Vec<f32>>,
    /// What the provider counted, if it says.
    pub tokens: Option<u64>,
}

#[derive(Deserialize)]
struct Answer {
    data: Vec<Row>,
    usage: Option<Counts>,
}

#[derive(Deserialize)]
struct Row {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

#[derive(Deserialize)]
struct Counts {
    prompt_tokens: Option<u64>,
}

impl Client {
    pub async fn embed(&self, model: &Model, texts: &[&str]) -> Result<Embeddings, Error> {
        let outcome = timeout(model.idle_timeout, self.request_embeddings(model, texts)).await;
        outcome.unwrap_or(Err(Failure::Silent)).map_err(|failure| failure.explain(model))
    }

    async fn request_embeddings(&self, model: &Model, texts: &[&str]) -> Result<Embeddings, Failure> {
        let body = json!({ "model": model.id, "input": texts });
        let outgoing = Outgoing::new("/embeddings", model.bearer(), body);
        let response = self.pools.post(model, outgoing).await?;
        let (status, headers) = (response.status(), response.headers().clone());
        let body = response.text().await.map_err(Failure::unreachable)?;
        if !status.is_success() {
            return Err(Failure::answered(status, &headers, &body));
        }
        let answer =
            serde_json::from_str::<Answer>(&body).ok().filter(|answer| answer.data.len() == texts.len());
        let Answer { mut data, usage } = answer.ok_or(Failure::Unreadable(body))?;
        data.sort_by_key(|row| row.index);
        Ok(Embeddings {
            vectors: data.into_iter().map(|row| to_unit_length(row.embedding)).collect(),
            tokens: usage.and_then(|counts| counts.prompt_tokens),
        })
    }
}

fn to_unit_length(vector: Vec<f32>) -> Vec<f32> {
    let length = vector.iter().map(|number| number * number).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    vector.into_iter().map(|number| number / length).collect()
}
