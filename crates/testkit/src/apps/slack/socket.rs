//! Socket Mode. An envelope goes to the newest socket, and again to each later one until it is acknowledged.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::ws::{Message, WebSocket};
use axum::extract::{Path, State, WebSocketUpgrade};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::Workspace;

#[derive(Default)]
pub struct Hub(Mutex<Links>);

#[derive(Default)]
struct Links {
    serial: u32,
    tickets: HashSet<u32>,
    sockets: Vec<UnboundedSender<Order>>,
    unacknowledged: BTreeMap<u32, Value>,
}

enum Order {
    Send(Value),
    FallSilent,
}

impl Hub {
    pub fn deliver(&self, kind: &str, payload: Value) {
        let mut links = self.links();
        let id = links.next_serial();
        let envelope =
            json!({"envelope_id": id.to_string(), "type": kind, "payload": payload, "retry_attempt": 0});
        links.send(envelope.clone());
        links.unacknowledged.insert(id, envelope);
    }

    pub fn disconnect(&self, reason: &str) {
        self.links().send(json!({"type": "disconnect", "reason": reason}));
    }

    pub fn fall_silent(&self) {
        self.links().sockets.drain(..).for_each(|socket| drop(socket.send(Order::FallSilent)));
    }

    pub fn cut(&self) {
        self.links().sockets.clear();
    }

    pub fn unacknowledged(&self) -> usize {
        self.links().unacknowledged.len()
    }

    /// A socket's address works once.
    pub fn issue_ticket(&self) -> u32 {
        let mut links = self.links();
        let ticket = links.next_serial();
        links.tickets.insert(ticket);
        ticket
    }

    fn attach(&self) -> UnboundedReceiver<Order> {
        let (socket, orders) = unbounded_channel();
        let links = &mut *self.links();
        links.sockets.retain(|socket| !socket.is_closed());
        links.sockets.push(socket);
        links.send(json!({"type": "hello", "num_connections": links.sockets.len()}));
        for mut envelope in links.unacknowledged.values().cloned() {
            envelope["retry_attempt"] = json!(1);
            links.send(envelope);
        }
        orders
    }

    /// Returns whether `frame` names an envelope.
    fn acknowledge(&self, frame: &str) -> bool {
        let frame: Value = serde_json::from_str(frame).unwrap_or_default();
        let Some(id) = frame["envelope_id"].as_str().and_then(|id| id.parse().ok()) else { return false };
        self.links().unacknowledged.remove(&id);
        true
    }

    fn links(&self) -> MutexGuard<'_, Links> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Links {
    fn next_serial(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    fn send(&self, frame: Value) {
        if let Some(socket) = self.sockets.iter().rfind(|socket| !socket.is_closed()) {
            let _ = socket.send(Order::Send(frame));
        }
    }
}

pub async fn open(
    State(workspace): State<Arc<Workspace>>,
    Path(ticket): Path<u32>,
    upgrade: WebSocketUpgrade,
) -> Response {
    if !workspace.hub.links().tickets.remove(&ticket) {
        workspace.stage.violation("a socket's address was used twice");
        return StatusCode::UNAUTHORIZED.into_response();
    }
    upgrade.on_upgrade(move |socket| serve(workspace, socket))
}

async fn serve(workspace: Arc<Workspace>, mut socket: WebSocket) {
    let mut orders = workspace.hub.attach();
    workspace.stage.connected();
    loop {
        tokio::select! {
            order = orders.recv() => match order {
                Some(Order::Send(frame)) => drop(socket.send(Message::text(frame.to_string())).await),
                Some(Order::FallSilent) => std::future::pending().await,
                None => return,
            },
            frame = socket.recv() => match frame {
                Some(Ok(Message::Text(frame))) if !workspace.hub.acknowledge(&frame) => {
                    workspace.stage.violation(format!("not an acknowledgement: {frame}"));
                }
                Some(Ok(_)) => {}
                Some(Err(_)) | None => return,
            },
        }
    }
}
