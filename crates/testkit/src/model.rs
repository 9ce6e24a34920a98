//! A model server on loopback that says what the test tells it to.

mod encode;
mod gemini;
mod reply;
mod request;
mod responses;
mod rules;
mod tls;

use std::convert::Infallible;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use axum::serve::ListenerExt;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use self::encode::Piece;
pub use self::reply::{Gate, Reply};
pub use self::request::ModelRequest;
pub use self::tls::TlsFront;
pub(crate) use self::tls::self_signed;
use crate::wait_until;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wire {
    OpenAi,
    Anthropic,
    Responses,
    Gemini,
}

impl Wire {
    pub const BOTH: [Self; 2] = [Self::OpenAi, Self::Anthropic];
    pub const ALL: [Self; 4] = [Self::OpenAi, Self::Anthropic, Self::Responses, Self::Gemini];
}

/// It answers in the format of the path that is asked, and refuses what the real services refuse.
///
/// A refused request, or one past the end of the script, fails the test when the model is dropped.
pub struct ScriptedModel {
    port: u16,
    wire: Wire,
    shared: Arc<Shared>,
    _stop: oneshot::Sender<()>,
}

type Script = Box<dyn Fn(&ModelRequest) -> Option<Reply> + Send + Sync>;

struct Shared {
    script: Script,
    is_checked: bool,
    requests: Mutex<Vec<ModelRequest>>,
    faults: Mutex<Vec<String>>,
}

impl ScriptedModel {
    /// The key in [`ScriptedModel::provider`].
    pub const KEY: &str = "sk-scripted-0123456789abcdef";

    /// Gives these replies in order, one for each request.
    pub fn play(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies = Mutex::new(Vec::from_iter(replies).into_iter());
        Self::start(Box::new(move |_| replies.lock().unwrap().next()), true)
    }

    /// Works out each reply from its request.
    pub fn answer(reply: impl Fn(&ModelRequest) -> Reply + Send + Sync + 'static) -> Self {
        Self::start(Box::new(move |request| Some(reply(request))), true)
    }

    /// For measuring: requests are neither checked nor kept, and `reply` must not block.
    pub fn unchecked(reply: impl Fn(&ModelRequest) -> Reply + Send + Sync + 'static) -> Self {
        Self::start(Box::new(move |request| Some(reply(request))), false)
    }

    /// Sets the format that [`ScriptedModel::provider`] names, which is at first OpenAI's.
    pub fn over(mut self, wire: Wire) -> Self {
        self.wire = wire;
        self
    }

    /// `http://127.0.0.1:PORT`
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// An entry for `models.providers`, with one model whose id is `model`.
    pub fn provider(&self) -> Value {
        let (api, path) = match self.wire {
            Wire::OpenAi => ("openai-completions", "/v1"),
            Wire::Anthropic => ("anthropic-messages", ""),
            Wire::Responses => ("openai-responses", "/v1"),
            Wire::Gemini => ("google-generative-ai", "/v1beta"),
        };
        json!({
            "baseUrl": self.url() + path,
            "api": api,
            "apiKey": Self::KEY,
            "models": [{"id": "model", "input": ["text", "image"], "contextWindow": 200_000, "maxTokens": 8192}],
        })
    }

    /// The requests so far.
    pub fn requests(&self) -> Vec<ModelRequest> {
        self.shared.requests.lock().unwrap().clone()
    }

    /// The request at `index`, once it has come.
    #[track_caller]
    pub fn request(&self, index: usize) -> ModelRequest {
        wait_until("the model is asked", || self.shared.requests.lock().unwrap().len() > index);
        self.shared.requests.lock().unwrap()[index].clone()
    }

    fn start(script: Script, is_checked: bool) -> Self {
        let shared =
            Arc::new(Shared { script, is_checked, requests: Mutex::default(), faults: Mutex::default() });
        let app =
            Router::new().fallback(serve).layer(DefaultBodyLimit::disable()).with_state(Arc::clone(&shared));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let port = listener.local_addr().unwrap().port();
        let (stop, stopped) = oneshot::channel();
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
                tokio::spawn(axum::serve(listener, app).into_future());
                let _ = stopped.await;
            });
        });
        Self { port, wire: Wire::OpenAi, shared, _stop: stop }
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        let faults = std::mem::take(&mut *self.shared.faults.lock().unwrap());
        assert!(faults.is_empty() || std::thread::panicking(), "the model refused requests: {faults:#?}");
    }
}

async fn serve(State(shared): State<Arc<Shared>>, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    let request = ModelRequest::new(uri, headers, &body);
    if !shared.is_checked {
        return respond((shared.script)(&request).unwrap(), &request, 0);
    }
    let number = {
        let mut requests = shared.requests.lock().unwrap();
        requests.push(request.clone());
        requests.len()
    };
    // A test's closure may block, and must not hold up other sessions' requests.
    let response = tokio::task::spawn_blocking(move || {
        let scripted = || (shared.script)(&request).ok_or_else(|| "the script has run out".to_owned());
        let reply = rules::check(&request).and_then(|()| scripted()).unwrap_or_else(|fault| {
            shared.faults.lock().unwrap().push(format!("request {number}: {fault}"));
            Reply::error(400, &fault)
        });
        respond(reply, &request, number)
    });
    response.await.unwrap()
}

fn respond(reply: Reply, request: &ModelRequest, number: usize) -> Response {
    let content_type = if reply.status == 200 { "text/event-stream" } else { "application/json" };
    let mut response = Response::builder().status(reply.status).header("content-type", content_type);
    for (name, value) in reply.headers {
        response.headers_mut().unwrap().insert(name, value.parse().unwrap());
    }
    let chunks = stream::iter(encode::pieces(reply.steps, request, number)).filter_map(|piece| async {
        // Yielding makes the server write each chunk by itself.
        tokio::task::yield_now().await;
        match piece {
            Piece::Bytes(bytes) => Some(Ok::<_, Infallible>(bytes)),
            Piece::Stall(gate) => {
                gate.pass().await;
                None
            }
        }
    });
    response.body(Body::from_stream(chunks)).unwrap()
}
