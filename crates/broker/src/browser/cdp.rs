//! A client for the Chrome DevTools Protocol, over any stream of messages.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::{Sink, SinkExt, Stream, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::{failed, lock};
use crate::Error;

/// Speaks to the browser, or to one of its targets.
#[derive(Clone)]
pub(super) struct Cdp {
    link: Arc<Link>,
    pub session: Option<String>,
}

struct Link {
    outgoing: mpsc::UnboundedSender<String>,
    last_id: AtomicU64,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Message>>>,
    closed: CancellationToken,
}

/// An answer, or an event.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Message {
    id: Option<u64>,
    result: Value,
    error: Value,
    pub method: String,
    pub params: Value,
    pub session_id: Option<String>,
}

pub(super) type Events = mpsc::UnboundedReceiver<Message>;

impl Cdp {
    pub fn over(
        sink: impl Sink<String, Error: Send> + Send + 'static,
        stream: impl Stream<Item = Bytes> + Send + 'static,
    ) -> (Self, Events) {
        let (outgoing, mut queued) = mpsc::unbounded_channel();
        let (announce, events) = mpsc::unbounded_channel();
        let link = Link {
            outgoing,
            last_id: AtomicU64::new(0),
            waiting: Mutex::default(),
            closed: CancellationToken::new(),
        };
        let cdp = Self { link: Arc::new(link), session: None };
        cdp.spawn(async move {
            tokio::pin!(sink);
            while let Some(text) = queued.recv().await
                && sink.send(text).await.is_ok()
            {}
        });
        let link = cdp.link.clone();
        cdp.spawn(async move {
            tokio::pin!(stream);
            while let Some(bytes) = stream.next().await {
                let Some(message) = parse(&bytes) else { continue };
                match message.id {
                    Some(id) => {
                        if let Some(caller) = lock(&link.waiting).remove(&id) {
                            drop(caller.send(message));
                        }
                    }
                    None => drop(announce.send(message)),
                }
            }
            link.closed.cancel();
        });
        (cdp, events)
    }

    pub fn to(&self, session: Option<String>) -> Self {
        Self { link: self.link.clone(), session }
    }

    pub async fn call(&self, method: &str, params: Value) -> Result<Value, Error> {
        let (reply, answer) = oneshot::channel();
        let id = self.next_id();
        lock(&self.link.waiting).insert(id, reply);
        self.write(id, method, params);
        match self.link.closed.run_until_cancelled(answer).await {
            Some(Ok(Message { result, error: Value::Null, .. })) => Ok(result),
            Some(Ok(Message { error, .. })) => {
                Err(failed("EIO", format!("the browser says: {}", text(&error["message"]))))
            }
            _ => Err(failed("EPIPE", "the browser has closed")),
        }
    }

    /// Sends a command whose answer does not matter.
    pub fn tell(&self, method: &str, params: Value) {
        self.write(self.next_id(), method, params);
    }

    /// Runs a task until the connection closes.
    pub fn spawn(&self, task: impl Future<Output: Send> + Send + 'static) {
        tokio::spawn(self.closed().clone().run_until_cancelled_owned(task));
    }

    /// Cancelling it closes the connection.
    pub fn closed(&self) -> &CancellationToken {
        &self.link.closed
    }

    fn next_id(&self) -> u64 {
        self.link.last_id.fetch_add(1, Ordering::Relaxed)
    }

    fn write(&self, id: u64, method: &str, params: Value) {
        let mut command = json!({ "id": id, "method": method, "params": params });
        if let Some(session) = &self.session {
            command["sessionId"] = session.as_str().into();
        }
        // Once the connection has closed, `call` says so.
        let _ = self.link.outgoing.send(command.to_string());
    }
}

/// A string, or nothing.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A page that cuts an emoji in two makes Chromium write half a surrogate pair, which is not Unicode. Such a
/// message loses all its pairs.
fn parse(bytes: &[u8]) -> Option<Message> {
    serde_json::from_slice(bytes).ok().or_else(|| {
        let mut mended = bytes.to_vec();
        for start in 0..mended.len() {
            if let [b'\\', b'u', b'd', b'8' | b'9' | b'a'..=b'f', _, _, ..] = mended[start..] {
                mended[start + 2..start + 6].copy_from_slice(b"fffd");
            }
        }
        serde_json::from_slice(&mended).ok()
    })
}
