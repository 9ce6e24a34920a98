//! What the fuzzer needs of this crate's private parts.

use reqwest::Response;

use crate::client::follow;
use crate::draft::Draft;
use crate::{Api, AssistantMessage, Error, Event, Model, Request, anthropic, gemini, openai, responses};

/// Reads `response` as the reply to `request`.
pub async fn assemble(
    model: &Model,
    request: Request<'_>,
    response: Response,
    mut on_event: impl FnMut(Event<'_>) + Send,
) -> Result<AssistantMessage, Error> {
    let (mut draft, idle) = (Draft::new(&mut on_event, !request.tools.is_empty()), model.idle_timeout);
    let followed = match model.api {
        Api::OpenAiCompletions => follow::<openai::Completions>(response, &mut draft, idle).await,
        Api::OpenAiResponses => follow::<responses::Responses>(response, &mut draft, idle).await,
        Api::Gemini => follow::<gemini::Gemini>(response, &mut draft, idle).await,
        Api::AnthropicMessages => follow::<anthropic::Messages>(response, &mut draft, idle).await,
    };
    followed.and_then(|()| draft.finish(model, request)).map_err(|failure| failure.explain(model))
}
