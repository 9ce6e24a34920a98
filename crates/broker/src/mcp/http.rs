//! Streamable HTTP over the broker's guarded client. rmcp keeps the session; this makes its requests.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::{BoxStream, Stream, StreamExt, TryStreamExt};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpClientTransport, StreamableHttpClientTransportConfig,
    StreamableHttpError, StreamableHttpPostResponse,
};
use sse_stream::{Sse, SseStream};
use url::Url;

use super::{MAX_MESSAGE_BYTES, failed};
use crate::native::MAX_LIFE;
use crate::net::broken;
use crate::{Error, Run};

const SESSION: &str = "mcp-session-id";
const EVENTS: &str = "text/event-stream";

type Failure = StreamableHttpError<Error>;
type Headers = HashMap<HeaderName, HeaderValue>;
type Events = BoxStream<'static, Result<Sse, SseError>>;

#[derive(Clone)]
pub(super) struct Endpoint {
    client: reqwest::Client,
    url: Url,
    headers: HeaderMap,
}

pub(super) async fn transport(
    run: &Run,
    url: &Url,
    written: &[(String, String)],
) -> Result<StreamableHttpClientTransport<Endpoint>, Error> {
    let mut headers = HeaderMap::new();
    for (name, value) in written {
        let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.trim()).ok());
        let (name, mut value) = header.ok_or_else(|| {
            failed("EINVAL", format!("the header {name:?} cannot be sent as it is written"))
        })?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    let client = run.endpoint(url, !headers.is_empty() || url.password().is_some()).await?;
    // rmcp may repeat the address that it is given, so it gets none of the path, which may hold a key.
    let config = StreamableHttpClientTransportConfig::with_uri(url.origin().ascii_serialization());
    Ok(StreamableHttpClientTransport::with_client(Endpoint { client, url: url.clone(), headers }, config))
}

impl StreamableHttpClient for Endpoint {
    type Error = Error;

    async fn post_message(
        &self,
        _: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, Failure> {
        let request = self.request(Method::POST, session.as_deref(), headers).json(&message);
        let response = send(request, session.is_some()).await?;
        let status = response.status();
        let awaits_answer = matches!(message, ClientJsonRpcMessage::Request(_));
        if status == StatusCode::ACCEPTED || status.is_success() && !awaits_answer {
            return Ok(StreamableHttpPostResponse::Accepted);
        }
        let session = response.headers().get(SESSION).and_then(|id| id.to_str().ok()).map(str::to_owned);
        if status.is_success() && has_events(&response) {
            return Ok(StreamableHttpPostResponse::Sse(events(response), session));
        }
        match serde_json::from_slice(&body(response).await?) {
            Ok(answer) if status.is_success() => Ok(StreamableHttpPostResponse::Json(answer, session)),
            Ok(ServerJsonRpcMessage::Error(answer)) => {
                Err(refusal(format!("HTTP {status}: {}", answer.error.message)))
            }
            _ if status.is_success() => Err(refusal("the answer is not MCP; check `url`".to_owned())),
            _ => Err(refusal(format!("HTTP {status}"))),
        }
    }

    async fn get_stream(
        &self,
        _: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<Events, Failure> {
        let mut request = self.request(Method::GET, session.as_deref(), headers);
        if let Some(id) = last_event {
            request = request.header("last-event-id", id);
        }
        match send(request, session.is_some()).await? {
            response if response.status().is_success() && has_events(&response) => Ok(events(response)),
            response if response.status().is_server_error() => {
                Err(refusal(format!("HTTP {}", response.status())))
            }
            _ => Err(Failure::ServerDoesNotSupportSse),
        }
    }

    async fn delete_session(
        &self,
        _: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), Failure> {
        send(self.request(Method::DELETE, Some(&session), headers), false).await.map(drop)
    }
}

impl Endpoint {
    fn request(&self, method: Method, session: Option<&str>, protocol_headers: Headers) -> RequestBuilder {
        let mut headers = self.headers.clone();
        headers.extend(protocol_headers);
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        // Each call has a time limit of its own, and the stream of notices stays open.
        let request = self.client.request(method, self.url.clone()).headers(headers).timeout(MAX_LIFE);
        session.into_iter().fold(request, |request, id| request.header(SESSION, id))
    }
}

async fn send(request: RequestBuilder, in_session: bool) -> Result<Response, Failure> {
    let response = request.send().await.map_err(|error| Failure::Client(broken(error)))?;
    match response.status() {
        StatusCode::NOT_FOUND if in_session => Err(Failure::SessionExpired),
        status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
            Err(refusal(format!("HTTP {status}; it needs valid credentials under `headers`")))
        }
        status if status.is_redirection() => {
            Err(refusal(format!("HTTP {status}; redirects are not followed, so give the final `url`")))
        }
        _ => Ok(response),
    }
}

fn has_events(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with(EVENTS))
}

async fn body(mut response: Response) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| Failure::Client(broken(error)))? {
        if body.len() + chunk.len() > MAX_MESSAGE_BYTES {
            return Err(Failure::ResponseBodyTooLarge { max_size: MAX_MESSAGE_BYTES });
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

fn events(response: Response) -> Events {
    SseStream::from_bytes_stream(bounded(response)).boxed()
}

/// Fails at a response that goes on for too long. rmcp then opens the stream of notices anew.
fn bounded(response: Response) -> impl Stream<Item = io::Result<Bytes>> {
    let mut length = 0;
    response.bytes_stream().map_err(|error| io::Error::other(broken(error))).map(move |chunk| {
        length += chunk.as_ref().map_or(0, Bytes::len);
        if length > MAX_MESSAGE_BYTES { Err(io::Error::other("the response is too large")) } else { chunk }
    })
}

fn refusal(message: String) -> Failure {
    Failure::Client(failed("EPROTO", message))
}
