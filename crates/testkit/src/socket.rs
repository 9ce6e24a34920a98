//! A gateway client on raw JSON frames.

use std::net::{Ipv4Addr, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};

use crate::PATIENCE;

/// Frames that arrive while it waits for another are kept, in order, for later waits.
pub struct Socket {
    socket: WebSocket<TcpStream>,
    unread: Vec<Value>,
    /// The payload of `hello-ok`, after [`Socket::connect`].
    pub hello: Value,
}

impl Socket {
    /// Opens the WebSocket and says nothing.
    #[track_caller]
    pub fn open(port: u16) -> Self {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        let (socket, _) = tungstenite::client(format!("ws://127.0.0.1:{port}/"), stream).unwrap();
        Self { socket, unread: Vec::new(), hello: Value::Null }
    }

    /// Opens the WebSocket and shakes hands as an operator.
    #[track_caller]
    pub fn connect(port: u16, token: &str) -> Self {
        let mut socket = Self::open(port);
        socket.event("connect.challenge");
        socket.hello = socket.call("connect", Self::connect_params(token));
        socket
    }

    /// What [`Socket::connect`] sends, for tests that vary it.
    pub fn connect_params(token: &str) -> Value {
        json!({
            "minProtocol": 3,
            "maxProtocol": 4,
            "client": {"id": "cli", "version": "0", "platform": "linux", "mode": "cli"},
            "role": "operator",
            "scopes": ["operator.admin"],
            "caps": ["tool-events"],
            "auth": {"token": token},
        })
    }

    /// Calls a method that must succeed, and returns its payload.
    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        match self.try_call(method, params) {
            Ok(payload) => payload,
            Err(error) => panic!("{method} failed: {error}"),
        }
    }

    /// Returns the response's `payload` or its `error`.
    #[track_caller]
    pub fn try_call(&mut self, method: &str, params: Value) -> Result<Value, Value> {
        let id = unique("request");
        self.send_text(&json!({"type": "req", "id": id, "method": method, "params": params}).to_string());
        let mut response = self.frame(|frame| frame["type"] == "res" && frame["id"] == id);
        if response["ok"] == true { Ok(response["payload"].take()) } else { Err(response["error"].take()) }
    }

    /// Sends a message, waits for its `final`, and returns the reply's text.
    #[track_caller]
    pub fn chat(&mut self, session: &str, message: &str) -> String {
        let run = self.start_chat(session, message);
        let end = self.chat_end(&run);
        assert_eq!(end["state"], "final", "{end}");
        message_text(&end["message"])
    }

    /// Sends a message and returns its `runId`.
    #[track_caller]
    pub fn start_chat(&mut self, session: &str, message: &str) -> String {
        let params = json!({"sessionKey": session, "message": message, "idempotencyKey": unique("run")});
        self.call("chat.send", params)["runId"].as_str().expect("a runId").to_owned()
    }

    /// The payload of the `chat` event that ends a run: `final`, `error` or `aborted`.
    #[track_caller]
    pub fn chat_end(&mut self, run: &str) -> Value {
        self.event_where("chat", |chat| {
            chat["runId"] == run && matches!(chat["state"].as_str(), Some("final" | "error" | "aborted"))
        })
    }

    /// The `messages` of `chat.history`.
    #[track_caller]
    pub fn history(&mut self, session: &str) -> Vec<Value> {
        let history = self.call("chat.history", json!({"sessionKey": session}));
        history["messages"].as_array().expect("a list of messages").clone()
    }

    /// The payload of the next event of this name.
    #[track_caller]
    pub fn event(&mut self, name: &str) -> Value {
        self.event_where(name, |_| true)
    }

    /// The payload of the next event of this name whose payload is `wanted`.
    #[track_caller]
    pub fn event_where(&mut self, name: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        self.frame(|frame| frame["event"] == name && wanted(&frame["payload"]))["payload"].take()
    }

    /// Takes the payloads of the events of this name that have arrived during other waits.
    pub fn take_events(&mut self, name: &str) -> Vec<Value> {
        let events = self.unread.extract_if(.., |frame| frame["event"] == name);
        events.map(|mut frame| frame["payload"].take()).collect()
    }

    /// The next whole frame that is `wanted`.
    #[track_caller]
    pub fn frame(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        if let Some(index) = self.unread.iter().position(&wanted) {
            return self.unread.remove(index);
        }
        let start = Instant::now();
        loop {
            match self.read(start) {
                Ok(frame) if wanted(&frame) => return frame,
                Ok(frame) => self.unread.push(frame),
                Err(code) => panic!("the gateway closed with {code:?}; unread frames: {:#?}", self.unread),
            }
        }
    }

    /// Waits for the gateway to hang up, and returns its close code if it sent one.
    #[track_caller]
    pub fn closed(&mut self) -> Option<u16> {
        let start = Instant::now();
        loop {
            match self.read(start) {
                Ok(frame) => self.unread.push(frame),
                Err(code) => return code,
            }
        }
    }

    #[track_caller]
    pub fn send_text(&mut self, text: &str) {
        self.socket.send(Message::text(text)).unwrap();
    }

    /// A frame, or the close code.
    #[track_caller]
    fn read(&mut self, start: Instant) -> Result<Value, Option<u16>> {
        loop {
            let message = self.socket.read();
            assert!(start.elapsed() < PATIENCE, "gave up waiting; unread frames: {:#?}", self.unread);
            match message {
                Ok(Message::Text(text)) => return Ok(serde_json::from_str(&text).expect("a JSON frame")),
                Ok(Message::Close(frame)) => return Err(frame.map(|frame| frame.code.into())),
                Ok(_) => {}
                Err(_) => return Err(None),
            }
        }
    }
}

/// The text of a message whose `content` is a string or a list of blocks.
pub fn message_text(message: &Value) -> String {
    match &message["content"] {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => {
            blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
        }
        _ => String::new(),
    }
}

fn unique(prefix: &str) -> String {
    static COUNT: AtomicU64 = AtomicU64::new(1);
    format!("{prefix}-{}", COUNT.fetch_add(1, Ordering::Relaxed))
}
