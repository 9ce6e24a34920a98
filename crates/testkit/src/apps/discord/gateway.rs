//! The gateway socket: hello, heartbeats, identify and resume.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use super::Discord;
use super::objects::GUILD;
use crate::apps::{Call, Fault};

const GUILD_MESSAGES: u64 = 1 << 9;
const DIRECT_MESSAGES: u64 = 1 << 12;
const MESSAGE_CONTENT: u64 = 1 << 15;
const IDENTIFY_GAP: Duration = Duration::from_secs(5);

pub struct Sessions {
    pub current: Option<Session>,
    pub begun: usize,
    pub heartbeat_ms: u64,
    pub identifies_left: u32,
    pub grants_content: bool,
    last_begun: Option<Instant>,
    has_refused_a_socket: bool,
    /// Events from before the first session.
    early: Vec<(&'static str, Value)>,
}

pub struct Session {
    id: String,
    intents: u64,
    events: Vec<Value>,
    socket: UnboundedSender<Order>,
}

/// What a socket is told to do next.
pub enum Order {
    Send(Value),
    Close(u16),
    Cut,
    FallSilent,
}

impl Default for Sessions {
    fn default() -> Self {
        Self {
            current: None,
            begun: 0,
            heartbeat_ms: 41_250,
            identifies_left: 1000,
            grants_content: true,
            last_begun: None,
            has_refused_a_socket: false,
            early: Vec::new(),
        }
    }
}

impl Sessions {
    pub fn order(&self, order: Order) {
        if let Some(session) = &self.current {
            session.socket.send(order).ok();
        }
    }

    pub fn dispatch(&mut self, name: &'static str, mut data: Value) {
        let Some(session) = &mut self.current else {
            return self.early.extend((self.begun == 0).then_some((name, data)));
        };
        if name == "MESSAGE_CREATE" {
            let in_guild = data["guild_id"].is_string();
            if session.intents & if in_guild { GUILD_MESSAGES } else { DIRECT_MESSAGES } == 0 {
                return;
            }
            if in_guild && session.intents & MESSAGE_CONTENT == 0 && data["mentions"] == json!([]) {
                (data["content"], data["attachments"]) = (json!(""), json!([]));
            }
        }
        let event = json!({"t": name, "s": session.events.len() + 1, "op": 0, "d": data});
        session.events.push(event.clone());
        self.order(Order::Send(event));
    }
}

pub async fn open(State(discord): State<Arc<Discord>>, uri: Uri, upgrade: WebSocketUpgrade) -> Response {
    let query = Vec::from_iter(uri.query().unwrap_or_default().split('&'));
    if !query.contains(&"v=10") || !query.contains(&"encoding=json") {
        discord.stage.violation(format!("a socket without version and encoding: {uri}"));
    }
    if let Some(Fault::Unavailable) = discord.stage.admit(Call::Listen, None) {
        discord.state().sessions.has_refused_a_socket = true;
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    }
    let is_resume_url = uri.path().starts_with("/resume");
    upgrade.on_upgrade(move |socket| converse(discord, socket, is_resume_url))
}

async fn converse(discord: Arc<Discord>, mut socket: WebSocket, is_resume_url: bool) {
    let (sender, mut orders) = unbounded_channel();
    let interval = discord.state().sessions.heartbeat_ms;
    let peer = Peer { discord, socket: sender, is_resume_url };
    peer.send(10, json!({"heartbeat_interval": interval}));
    loop {
        tokio::select! {
            Some(order) = orders.recv() => match order {
                Order::Send(payload) => drop(socket.send(Message::text(payload.to_string())).await),
                Order::Close(code) => {
                    socket.send(Message::Close(Some(CloseFrame { code, reason: "".into() }))).await.ok();
                    break;
                }
                Order::Cut => return,
                Order::FallSilent => break,
            },
            message = socket.recv() => match message {
                Some(Ok(Message::Text(text))) => {
                    if let Err(code) = peer.hear(&text) {
                        peer.socket.send(Order::Close(code)).ok();
                    }
                }
                Some(Ok(Message::Close(Some(CloseFrame { code: 1000 | 1001, .. })))) => {
                    peer.discord.state().sessions.current.take_if(|session| peer.holds(session));
                }
                Some(Ok(_)) => {}
                Some(Err(_)) | None => return,
            },
        }
    }
    while let Some(Ok(_)) = socket.recv().await {}
}

struct Peer {
    discord: Arc<Discord>,
    socket: UnboundedSender<Order>,
    is_resume_url: bool,
}

/// An error is the code to close the socket with.
impl Peer {
    fn hear(&self, text: &str) -> Result<(), u16> {
        let payload = serde_json::from_str::<Value>(text).ok().filter(|_| text.len() <= 4096);
        let payload =
            payload.ok_or_else(|| self.breach(4002, "a payload that is not JSON, or over 4,096 bytes"))?;
        let data = &payload["d"];
        let sessions = &mut self.discord.state().sessions;
        match payload["op"].as_u64() {
            Some(1) if payload.get("d").is_some_and(|seq| seq.is_null() || seq.is_u64()) => {
                self.send(11, Value::Null);
                Ok(())
            }
            Some(2 | 6) if data["token"] != self.discord.token => Err(4004),
            Some(2 | 6) if sessions.current.as_ref().is_some_and(|session| self.holds(session)) => {
                Err(self.breach(4005, "a second handshake on one socket"))
            }
            Some(2) => self.identify(sessions, data),
            Some(6) => self.resume(sessions, data),
            _ => Err(self.breach(4001, "an unknown opcode, or a heartbeat without its sequence number")),
        }
    }

    fn identify(&self, sessions: &mut Sessions, data: &Value) -> Result<(), u16> {
        let intents =
            data["intents"].as_u64().ok_or_else(|| self.breach(4013, "identify without intents"))?;
        if !["os", "browser", "device"].iter().all(|key| data["properties"][key].is_string()) {
            return Err(self.breach(4002, "identify without its properties"));
        }
        if intents & MESSAGE_CONTENT != 0 && !sessions.grants_content {
            return Err(4014);
        }
        let left = sessions.identifies_left.checked_sub(1);
        sessions.identifies_left =
            left.ok_or_else(|| self.breach(4004, "one identify too many: the token is reset"))?;
        if sessions.last_begun.is_some_and(|last| last.elapsed() < IDENTIFY_GAP) {
            self.send(9, false.into());
            return Ok(());
        }
        sessions.last_begun = Some(Instant::now());
        sessions.begun += 1;
        let id = format!("session-{}", sessions.begun);
        let ready = json!({
            "v": 10, "user": self.discord.bot(), "guilds": [{"id": GUILD, "unavailable": true}], "session_id": id,
            "resume_gateway_url": self.discord.socket_url("/resume"),
            "application": {"id": self.discord.bot_id, "flags": 0},
        });
        sessions.current = Some(Session { id, intents, events: Vec::new(), socket: self.socket.clone() });
        sessions.dispatch("READY", ready);
        sessions
            .dispatch("GUILD_CREATE", json!({"id": GUILD, "name": "Server", "channels": [], "threads": []}));
        for (name, data) in std::mem::take(&mut sessions.early) {
            sessions.dispatch(name, data);
        }
        self.discord.stage.connected();
        Ok(())
    }

    fn resume(&self, sessions: &mut Sessions, data: &Value) -> Result<(), u16> {
        if !self.is_resume_url && !sessions.has_refused_a_socket {
            self.discord.stage.violation("a resume that is not at resume_gateway_url");
        }
        let Some(session) = sessions.current.as_mut().filter(|session| data["session_id"] == session.id)
        else {
            self.send(9, false.into());
            return Ok(());
        };
        let missed = data["seq"].as_u64().and_then(|seq| session.events.get(seq as usize..));
        let missed = missed.ok_or_else(|| self.breach(4007, "a resume from an event that was never sent"))?;
        for event in missed.iter().filter(|event| event["t"] != "RESUMED") {
            self.socket.send(Order::Send(event.clone())).ok();
        }
        std::mem::replace(&mut session.socket, self.socket.clone()).send(Order::Cut).ok();
        sessions.dispatch("RESUMED", json!({}));
        self.discord.stage.connected();
        Ok(())
    }

    fn holds(&self, session: &Session) -> bool {
        session.socket.same_channel(&self.socket)
    }

    fn send(&self, op: u8, data: Value) {
        self.socket.send(Order::Send(json!({"t": null, "s": null, "op": op, "d": data}))).ok();
    }

    fn breach(&self, code: u16, what: &str) -> u16 {
        self.discord.stage.violation(what);
        code
    }
}
