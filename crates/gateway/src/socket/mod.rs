//! One WebSocket connection, from the challenge to the close.

mod handshake;
mod hello;
mod stall;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use futures_util::stream::{self, FuturesUnordered};
use futures_util::{Sink, SinkExt, Stream, StreamExt};
use moltbot_protocol::{Event, EventFrame, Frame, Request, Shutdown, Tick};
use serde::Serialize;
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout};
use tokio_tungstenite::tungstenite::{self, error::ProtocolError};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

pub use self::stall::StallWatch;
use crate::allowance::Allowance;
use crate::auth::Caller;
use crate::hub::{Member, Outgoing, Queue};
use crate::{Shared, limits, methods, now_ms};

/// How long a client has to take the close frame and answer it.
const CLOSING_TIME: Duration = Duration::from_secs(1);
/// WebSocket's own limit on a close reason.
const REASON_BYTES: usize = 123;

/// Why a connection is ending.
enum End {
    /// The client left, or the connection broke.
    Gone,
    /// The gateway closes it, with this code and reason.
    Close(u16, String),
}

impl End {
    fn violation(reason: impl Into<String>) -> Self {
        Self::Close(close_code::POLICY, reason.into())
    }
}

impl From<axum::Error> for End {
    fn from(error: axum::Error) -> Self {
        match error.into_inner().downcast_ref() {
            Some(tungstenite::Error::Capacity(_)) => {
                Self::Close(close_code::SIZE, format!("frame larger than {} bytes", limits::FRAME_BYTES))
            }
            Some(tungstenite::Error::Io(error)) if error.kind() == io::ErrorKind::QuotaExceeded => {
                Self::Close(
                    close_code::SIZE,
                    format!("handshake larger than {} bytes", limits::HANDSHAKE_BYTES),
                )
            }
            Some(tungstenite::Error::Io(error)) if error.kind() == io::ErrorKind::TimedOut => {
                Self::violation("incomplete frame")
            }
            Some(tungstenite::Error::Utf8(_)) => {
                Self::Close(close_code::INVALID, "frames must be UTF-8".into())
            }
            Some(tungstenite::Error::Protocol(ProtocolError::ResetWithoutClosingHandshake)) => Self::Gone,
            Some(tungstenite::Error::Protocol(error)) => Self::Close(close_code::PROTOCOL, error.to_string()),
            _ => Self::Gone,
        }
    }
}

impl From<serde_json::Error> for End {
    fn from(error: serde_json::Error) -> Self {
        Self::Close(close_code::ERROR, error.to_string())
    }
}

pub async fn serve(
    shared: Arc<Shared>,
    mut socket: WebSocket,
    caller: Caller,
    host: Option<String>,
    allowance: Allowance,
) {
    let id = Uuid::new_v4();
    let Err(End::Close(code, mut reason)) =
        converse(&shared, &mut socket, id, caller, host, &allowance).await
    else {
        return;
    };
    reason.truncate(reason.floor_char_boundary(REASON_BYTES));
    if code != close_code::RESTART {
        tracing::info!("closed connection {id} from {}: {reason:?}", caller.address);
    }
    let close = async {
        if socket.send(Message::Close(Some(CloseFrame { code, reason: reason.into() }))).await.is_ok() {
            // Leaving input unread would reset the connection, and the client might never see the reason.
            while let Some(Ok(_)) = socket.recv().await {}
        }
    };
    tokio::select! {
        _ = timeout(CLOSING_TIME, close) => {}
        () = allowance.evicted() => {}
    }
}

/// Runs until there is a reason to end.
async fn converse(
    shared: &Arc<Shared>,
    socket: &mut WebSocket,
    id: Uuid,
    caller: Caller,
    host: Option<String>,
    allowance: &Allowance,
) -> Result<std::convert::Infallible, End> {
    let handshake = timeout(limits::HANDSHAKE_TIME, handshake::perform(shared, socket, id, caller, host));
    let (member, mut queue) = tokio::select! {
        admitted = handshake => admitted.map_err(|_| End::violation("handshake timeout"))??,
        () = shared.closing.cancelled() => return Err(restart()),
        () = allowance.evicted() => return Err(End::Gone),
    };
    allowance.lift();
    let (mut sink, stream) = socket.split();
    let reason = tokio::select! {
        biased;
        Some(reason) = member.left() => reason,
        end = write(shared, &mut sink, &mut queue) => return end,
        end = read(shared, stream, &member) => return end,
    };
    // A device that has rotated its own token must still be told the new one.
    let mut answers = stream::iter(queue.into_responses()).map(|text| Ok(Message::text(text)));
    let _ = timeout(CLOSING_TIME, sink.send_all(&mut answers)).await;
    Err(End::violation(reason))
}

/// Starts each request once the one before is answered or waits for the owner. That keeps a client's messages in
/// the order it sent them, and still lets it answer a question while it waits for the outcome.
async fn read<Never>(
    shared: &Arc<Shared>,
    mut stream: impl Stream<Item = Result<Message, axum::Error>> + Unpin,
    member: &Arc<Member>,
) -> Result<Never, End> {
    let mut answers = FuturesUnordered::new();
    let mut next_may_start = CancellationToken::new();
    next_may_start.cancel();
    loop {
        let request = async {
            next_may_start.cancelled().await;
            next_request(&mut stream).await
        };
        tokio::select! {
            biased;
            // Its last request may have ended its own rights. `converse` does the rest.
            _ = member.left() => std::future::pending().await,
            Some(answered) = answers.next() => answered?,
            request = request => {
                next_may_start = CancellationToken::new();
                answers.push(methods::answer(shared, member, request?, next_may_start.clone()));
            }
        }
    }
}

async fn write<Never>(
    shared: &Shared,
    mut sink: impl Sink<Message, Error = axum::Error> + Unpin,
    queue: &mut Queue<'_>,
) -> Result<Never, End> {
    let mut ticks = interval_at(Instant::now() + limits::TICK_INTERVAL, limits::TICK_INTERVAL);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut seq = 0;
    let mut next_seq = || {
        seq += 1;
        Some(seq)
    };
    loop {
        // The queue comes before closing, so that the endings of the last runs are delivered.
        let text = tokio::select! {
            biased;
            _ = ticks.tick() => event(Tick::NAME, Tick { ts: now_ms() }, next_seq())?,
            Some(frame) = queue.next() => match frame {
                Outgoing::Response(text) => text,
                Outgoing::Event { name, payload } => event(name, payload, next_seq())?,
            },
            () = shared.closing.cancelled() => {
                let notice = Shutdown { reason: "gateway stopping".into() };
                sink.send(Message::text(event(Shutdown::NAME, notice, next_seq())?)).await?;
                return Err(restart());
            }
        };
        sink.send(Message::text(text)).await?;
    }
}

/// A frame that is not a request has no id to answer, so it ends the connection.
async fn next_request(
    stream: &mut (impl Stream<Item = Result<Message, axum::Error>> + Unpin),
) -> Result<Request, End> {
    loop {
        let text = match stream.next().await.ok_or(End::Gone)?? {
            Message::Text(text) => text,
            Message::Binary(_) => {
                return Err(End::Close(close_code::UNSUPPORTED, "frames must be text".into()));
            }
            // The library answers these, and after a close it ends the stream.
            Message::Ping(_) | Message::Pong(_) | Message::Close(_) => continue,
        };
        return match Frame::parse(&text) {
            Ok(Frame::Request(request)) if !request.id.is_empty() => Ok(request),
            Ok(_) => Err(End::violation("invalid request frame: expected type \"req\" and an id")),
            Err(error) => Err(End::violation(format!("invalid request frame: {error}"))),
        };
    }
}

fn event(name: &str, payload: impl Serialize, seq: Option<u64>) -> serde_json::Result<String> {
    serde_json::to_string(&Frame::Event(EventFrame { event: name.into(), payload, seq }))
}

fn restart() -> End {
    End::Close(close_code::RESTART, "service restart".into())
}
