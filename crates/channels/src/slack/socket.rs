//! Socket Mode: Slack pushes envelopes down a WebSocket, and sends again any that is not acknowledged.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;

use super::Slack;
use super::api::Api;
use super::events::Reader;
use crate::{Error, Port, Result, http};

/// After this much silence a socket is pinged, and after as much again it is given up.
const QUIET_TIME: Duration = Duration::from_secs(20);
const CONFLICT_WAIT: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Notice {
    Hello {
        #[serde(default)]
        num_connections: u32,
    },
    Disconnect {
        #[serde(default)]
        reason: String,
    },
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Frame {
    Envelope {
        envelope_id: String,
        #[serde(rename = "type")]
        kind: String,
        #[serde(default)]
        payload: Value,
    },
    Notice(Notice),
}

struct Connection {
    socket: http::Socket,
    is_pinged: bool,
}

pub(super) async fn listen(slack: &Slack, port: &dyn Port) -> Result<Infallible> {
    let identity = slack.bot_identity().await?;
    let reader =
        Reader { directory: &slack.directory, us: &identity.id, starts_threads: slack.starts_threads };
    let mut current = Connection::open(&slack.app).await?;
    // Slack replaces a socket every few hours, and goes on using the old one for some seconds.
    let mut retiring: Option<Connection> = None;
    loop {
        let (frame, is_current) = match &mut retiring {
            None => (current.next().await, true),
            Some(old) => tokio::select! {
                biased;
                frame = old.next() => (frame, false),
                frame = current.next() => (frame, true),
            },
        };
        match frame {
            Ok(Frame::Envelope { envelope_id, kind, payload }) => {
                if let Some(message) = reader.read(&kind, payload).await {
                    port.receive(message).await?;
                }
                match &mut retiring {
                    // If this fails, the envelope comes again on the new socket.
                    Some(old) if !is_current => drop(old.acknowledge(&envelope_id).await),
                    _ => current.acknowledge(&envelope_id).await?,
                }
            }
            _ if !is_current => retiring = None,
            Ok(Frame::Notice(Notice::Hello { num_connections })) => {
                // Sockets that died unannounced are counted for a while, so this proves nothing.
                if num_connections > 1 + u32::from(retiring.is_some()) {
                    tracing::warn!(
                        "Slack counts {num_connections} connections for this app; \
                         if another program uses its app token, each gets only some of the messages"
                    );
                }
                port.connected(identity.clone());
            }
            Ok(Frame::Notice(Notice::Disconnect { reason })) => match reason.as_str() {
                "warning" | "refresh_requested" => {
                    retiring = Some(std::mem::replace(&mut current, Connection::open(&slack.app).await?));
                }
                _ => return Err(dismissal(&reason)),
            },
            Err(error) => return Err(error),
        }
    }
}

/// Asks for a socket's address, which works once.
pub(super) async fn address(app: &Api) -> Result<String> {
    #[derive(Deserialize)]
    struct Opened {
        url: String,
    }
    match app.ask("apps.connections.open", &[]).await {
        Ok(Opened { url }) => Ok(url),
        Err(Error::Credentials(code)) => Err(Error::Credentials(format!("{code}, for the app token"))),
        Err(error) => Err(error),
    }
}

fn dismissal(reason: &str) -> Error {
    match reason {
        "too_many_websockets" => {
            Error::Conflict { reason: "the app has all ten of its sockets open".into(), wait: CONFLICT_WAIT }
        }
        "link_disabled" => Error::Refused("Socket Mode was switched off in the Slack app's settings".into()),
        _ => Error::Unavailable(format!("Slack closed the connection ({reason})")),
    }
}

impl Connection {
    async fn open(app: &Api) -> Result<Self> {
        Ok(Self { socket: http::dial(&app.client, &address(app).await?).await?, is_pinged: false })
    }

    /// Loses no frame if it is cancelled.
    async fn next(&mut self) -> Result<Frame> {
        loop {
            let Ok(message) = timeout(QUIET_TIME, self.socket.next()).await else {
                if std::mem::replace(&mut self.is_pinged, true) {
                    return Err(lost("it fell silent"));
                }
                self.send(Message::Ping(Default::default())).await?;
                continue;
            };
            self.is_pinged = false;
            match message.transpose().map_err(lost)? {
                Some(Message::Text(text)) => match serde_json::from_str(&text) {
                    Ok(frame) => return Ok(frame),
                    Err(_) => tracing::debug!("ignored a frame from Slack of an unknown kind"),
                },
                Some(Message::Close(_)) | None => return Err(lost("Slack closed it")),
                Some(_) => {}
            }
        }
    }

    async fn acknowledge(&mut self, envelope_id: &str) -> Result<()> {
        self.send(Message::text(json!({"envelope_id": envelope_id}).to_string())).await
    }

    async fn send(&mut self, message: Message) -> Result<()> {
        timeout(QUIET_TIME, self.socket.send(message)).await.map_err(lost)?.map_err(lost)
    }
}

fn lost(why: impl std::fmt::Display) -> Error {
    Error::Unavailable(format!("the connection to Slack was lost: {why}"))
}
