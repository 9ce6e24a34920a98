//! Search by meaning, when an embeddings endpoint is set. If that fails, the search goes on by words alone.

use moltbot_models::{AssistantMessage, Model, Request};
use moltbot_store::SessionKey;
use moltbot_store::memory::MemoryIndex;

use super::{Memory, using};
use crate::Error;
use crate::budget::{Job, Spender};

/// Passages to a request. Some providers take no more.
const BATCH: u32 = 10;
/// A search embeds this many batches of new passages, so that it stays quick. The next goes on.
const BATCHES_PER_SEARCH: usize = 10;

impl Memory {
    /// The query's vector, with the name of the model that made it.
    pub(super) async fn meaning_of(
        &self,
        query: &str,
        index: MemoryIndex,
        warnings: &mut Vec<String>,
    ) -> Result<(MemoryIndex, Option<(String, Vec<f32>)>), Error> {
        let Some(model) = self.embedding_model(warnings) else { return Ok((index, None)) };
        let query = self.services.broker.masker().mask(query);
        match self.embed(&model, &[&query]).await {
            Ok(mut vectors) => {
                let index = self.add_vectors(&model, index, BATCHES_PER_SEARCH, warnings).await?;
                Ok((index, vectors.pop().map(|vector| (model.to_string(), vector))))
            }
            Err(error) => {
                warnings.push(format!("Only words were searched: {error}"));
                Ok((index, None))
            }
        }
    }

    pub(super) async fn add_all_vectors(
        &self,
        index: MemoryIndex,
        warnings: &mut Vec<String>,
    ) -> Result<(), Error> {
        match self.embedding_model(warnings) {
            Some(model) => self.add_vectors(&model, index, usize::MAX, warnings).await.map(drop),
            None => Ok(()),
        }
    }

    async fn add_vectors(
        &self,
        model: &Model,
        mut index: MemoryIndex,
        most_batches: usize,
        warnings: &mut Vec<String>,
    ) -> Result<MemoryIndex, Error> {
        let mut made = Vec::new();
        for batches in 0.. {
            let name = model.to_string();
            let missing;
            (index, missing) = using(index, move |index| {
                if !made.is_empty() {
                    index.add_vectors(&name, &made)?;
                }
                index.without_vectors(&name, BATCH)
            })
            .await?;
            if missing.is_empty() {
                break;
            }
            if batches == most_batches {
                warnings.push(
                    "Older notes were searched by words only; `moltbot memory index` embeds them all."
                        .to_owned(),
                );
                break;
            }
            let texts: Vec<&str> = missing.iter().map(|(_, text)| text.as_str()).collect();
            match self.embed(model, &texts).await {
                Ok(vectors) => made = missing.iter().map(|(id, _)| *id).zip(vectors).collect(),
                Err(error) => {
                    warnings.push(format!("Some notes have no vectors: {error}"));
                    break;
                }
            }
        }
        Ok(index)
    }

    fn embedding_model(&self, warnings: &mut Vec<String>) -> Option<Model> {
        let model = self.services.config.embedding_model();
        let model =
            model.inspect_err(|error| warnings.push(format!("memorySearch has no usable model: {error}")));
        // To the budget, an embedding is a request that has no reply.
        model.ok().flatten().map(|model| Model { max_tokens: Some(0), ..model })
    }

    async fn embed(&self, model: &Model, texts: &[&str]) -> Result<Vec<Vec<f32>>, Error> {
        let session = self.session.clone().map_or_else(|| SessionKey::parse("memory", &self.agent), Ok)?;
        let request = Request { system: &texts.concat(), messages: &[], tools: &[] };
        let reservation =
            self.services.reserve(model, request, Spender { session: &session, job: Job::Embedding }).await?;
        let outcome = self.services.client.embed(model, texts).await;
        reservation.settle(&outcome.as_ref().map_err(Clone::clone).map(|embeddings| {
            let (mut receipt, tokens) = (AssistantMessage::new(model), embeddings.tokens.unwrap_or_default());
            (receipt.usage.input, receipt.usage.total_tokens) = (tokens, tokens);
            receipt.usage.cost.total = tokens as f64 * model.cost.unwrap_or_default().input / 1e6;
            receipt
        }));
        Ok(outcome?.vectors)
    }
}
