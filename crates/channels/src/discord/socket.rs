//! One connection to the gateway: its frames, heartbeats and close codes.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use reqwest::Client;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until, timeout};
use tokio_tungstenite::tungstenite::Message;

use crate::{Error, Result, http};

pub(super) const IDENTIFY: u8 = 2;
pub(super) const RESUME: u8 = 6;
const DISPATCH: u8 = 0;
const HEARTBEAT: u8 = 1;
const RECONNECT: u8 = 7;
const INVALID_SESSION: u8 = 9;
const HELLO: u8 = 10;
const HEARTBEAT_ACK: u8 = 11;

/// For the hello, and for a write.
const PATIENCE: Duration = Duration::from_secs(30);

/// Dropping it cuts the connection without a close frame, and so leaves the session open for a resume.
pub(super) struct Socket {
    stream: http::Socket,
    /// The last event's number.
    pub sequence: Option<u64>,
    /// Known once the hello has come.
    interval: Option<Duration>,
    next_beat: Instant,
    awaits_answer: bool,
}

pub(super) enum Event {
    Hello,
    Dispatch(Frame),
    /// A heartbeat was answered.
    Pulse,
    /// The session cannot be resumed.
    SessionEnded,
}

#[derive(Deserialize)]
pub(super) struct Frame {
    op: u8,
    #[serde(rename = "s")]
    sequence: Option<u64>,
    #[serde(rename = "t")]
    pub name: Option<String>,
    /// Left unparsed, since most events are of no interest and some are large.
    #[serde(rename = "d")]
    data: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Hello {
    heartbeat_interval: u32,
}

impl Socket {
    pub async fn dial(client: &Client, url: &str, sequence: Option<u64>) -> Result<Self> {
        let stream = http::dial(client, &format!("{url}?v=10&encoding=json")).await?;
        Ok(Self {
            stream,
            sequence,
            interval: None,
            next_beat: Instant::now() + PATIENCE,
            awaits_answer: false,
        })
    }

    pub async fn send(&mut self, op: u8, data: Value) -> Result<()> {
        let frame = Message::text(json!({"op": op, "d": data}).to_string());
        let sent = timeout(PATIENCE, self.stream.send(frame)).await;
        sent.ok().and_then(Result::ok).ok_or_else(|| lost("the connection broke"))
    }

    /// Keeps up the heartbeats while it waits.
    pub async fn next(&mut self) -> Result<Event> {
        loop {
            let message = tokio::select! {
                // An answer may have waited unread while a message was being stored.
                biased;
                message = self.stream.next() => message,
                () = sleep_until(self.next_beat) => {
                    self.beat().await?;
                    continue;
                }
            };
            match message {
                Some(Ok(Message::Text(text))) => {
                    let frame = serde_json::from_str(&text).map_err(|_| lost("a frame cannot be read"))?;
                    if let Some(event) = self.take(frame).await? {
                        return Ok(event);
                    }
                }
                Some(Ok(Message::Close(Some(close)))) => return closed(close.code.into()),
                Some(Ok(Message::Close(None)) | Err(_)) | None => return Err(lost("the connection broke")),
                Some(Ok(_)) => {}
            }
        }
    }

    async fn take(&mut self, frame: Frame) -> Result<Option<Event>> {
        match frame.op {
            DISPATCH => {
                self.sequence = frame.sequence.max(self.sequence);
                Ok(Some(Event::Dispatch(frame)))
            }
            HELLO => {
                let hello: Hello = frame.data().ok_or_else(|| lost("the hello cannot be read"))?;
                let interval = Duration::from_millis(hello.heartbeat_interval.into());
                let jitter = (RandomState::new().hash_one(()) % 1000) as f64 / 1000.0;
                (self.interval, self.next_beat) = (Some(interval), Instant::now() + interval.mul_f64(jitter));
                Ok(Some(Event::Hello))
            }
            HEARTBEAT => self.send(HEARTBEAT, self.sequence.into()).await.map(|()| None),
            HEARTBEAT_ACK => {
                self.awaits_answer = false;
                Ok(Some(Event::Pulse))
            }
            INVALID_SESSION if frame.data() != Some(true) => Ok(Some(Event::SessionEnded)),
            INVALID_SESSION | RECONNECT => Err(lost("it asked for a new connection")),
            _ => Ok(None),
        }
    }

    async fn beat(&mut self) -> Result<()> {
        let interval =
            self.interval.filter(|_| !self.awaits_answer).ok_or_else(|| lost("it stopped answering"))?;
        (self.next_beat, self.awaits_answer) = (Instant::now() + interval, true);
        self.send(HEARTBEAT, self.sequence.into()).await
    }
}

impl Frame {
    pub fn data<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.data.as_ref()?.get()).ok()
    }
}

fn closed(code: u16) -> Result<Event> {
    Err(match code {
        4003 | 4007 | 4009 => return Ok(Event::SessionEnded),
        4004 => Error::Credentials("Discord does not know this token".into()),
        4008 => Error::RateLimited { wait: Duration::from_secs(60), whole_account: false },
        4011 => Error::Settings("the bot is in too many servers for one connection".into()),
        4010 | 4012 | 4013 => {
            Error::Settings(format!("Discord refuses this version of Moltbot (code {code})"))
        }
        4014 => Error::Settings(
            "switch on \"Message Content Intent\" on the Bot page of Discord's developer portal, \
             or set channels.discord.intents.messageContent to false"
                .into(),
        ),
        _ => lost(&format!("it closed the connection with code {code}")),
    })
}

pub(super) fn lost(why: &str) -> Error {
    Error::Unavailable(format!("lost Discord's gateway: {why}"))
}
