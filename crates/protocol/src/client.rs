//! A client for one connection.
//!
//! It has no background task: the socket is read while the caller waits for a response or an event. A caller
//! that stops reading therefore holds no growing queue, and in the end the gateway drops it.

use std::collections::VecDeque;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{self, Message};

use crate::{Challenge, Connect, ErrorShape, EventFrame, Frame, Hello, Method, Request};

const HANDSHAKE_TIME: Duration = Duration::from_secs(15);

/// An authenticated connection to a gateway.
pub struct Client {
    wire: Wire,
    hello: Hello,
}

/// Why a [`Client`] call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// The gateway answered with an error.
    #[error(transparent)]
    Refused(#[from] ErrorShape),
    /// The gateway closed the connection, giving this reason.
    #[error("the gateway closed the connection ({0})")]
    Closed(String),
    /// The gateway sent nothing for too long.
    #[error("the gateway is not answering")]
    Silent,
    /// The request was not sent, because the gateway would have closed the connection.
    #[error("the request is larger than the gateway's limit of {0} bytes")]
    TooLarge(usize),
    /// The address is not one that [`Client::connect`] can reach.
    #[error("{0} is not a ws:// address")]
    Address(String),
    /// The other end does not speak this protocol.
    #[error("the gateway sent something unexpected")]
    Unexpected(#[from] serde_json::Error),
    /// The connection could not be made, or broke.
    #[error("the connection to the gateway failed")]
    Transport(#[source] Box<dyn std::error::Error + Send + Sync>),
}

impl Client {
    /// Connects to a `ws://` address and performs the handshake.
    pub async fn connect(url: &str, connect: Connect) -> Result<Self, ClientError> {
        let request = url.into_client_request().map_err(|_| ClientError::Address(url.into()))?;
        let (Some("ws"), Some(host)) = (request.uri().scheme_str(), request.uri().host()) else {
            return Err(ClientError::Address(url.into()));
        };
        let address = format!("{host}:{}", request.uri().port_u16().unwrap_or(80));
        let stream = TcpStream::connect(address).await.map_err(transport)?;
        stream.set_nodelay(true).map_err(transport)?;
        Self::over(stream, url, connect).await
    }

    /// Performs the handshake over a stream that already leads to the gateway at `url`.
    pub async fn over(
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        url: &str,
        connect: Connect,
    ) -> Result<Self, ClientError> {
        let stream: Box<dyn Stream> = Box::new(stream);
        let opening = timeout(HANDSHAKE_TIME, tokio_tungstenite::client_async(url, stream));
        let (socket, _) = opening.await.map_err(|_| ClientError::Silent)?.map_err(transport)?;
        let mut wire = Wire {
            socket,
            events: VecDeque::new(),
            last_id: 0,
            patience: HANDSHAKE_TIME,
            max_payload: usize::MAX,
        };
        while wire.next_event().await?.parse::<Challenge>()?.is_none() {}
        let hello = wire.call(&connect).await?;
        wire.patience = Duration::from_millis(hello.policy.tick_interval_ms.saturating_mul(2));
        wire.max_payload = hello.policy.max_payload;
        Ok(Self { wire, hello })
    }

    /// What the gateway said when it let this client in.
    pub fn hello(&self) -> &Hello {
        &self.hello
    }

    /// Calls a method. Events that arrive meanwhile are kept for [`next_event`](Self::next_event).
    pub async fn call<M: Method>(&mut self, params: &M) -> Result<M::Output, ClientError> {
        self.wire.call(params).await
    }

    /// Waits for the next event. Dropping the future loses none, so it can be used in `select!`.
    pub async fn next_event(&mut self) -> Result<EventFrame, ClientError> {
        self.wire.next_event().await
    }
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

struct Wire {
    socket: WebSocketStream<Box<dyn Stream>>,
    events: VecDeque<EventFrame>,
    last_id: u64,
    /// The longest silence that does not mean a dead gateway.
    patience: Duration,
    max_payload: usize,
}

impl Wire {
    async fn call<M: Method>(&mut self, params: &M) -> Result<M::Output, ClientError> {
        self.last_id += 1;
        let id = self.last_id.to_string();
        let request =
            Request { id: id.clone(), method: M::NAME.into(), params: serde_json::to_value(params)? };
        let text = serde_json::to_string(&<Frame>::Request(request))?;
        if text.len() > self.max_payload {
            return Err(ClientError::TooLarge(self.max_payload));
        }
        self.socket.send(Message::text(text)).await.map_err(transport)?;
        loop {
            match self.read().await? {
                Frame::Event(event) => self.events.push_back(event),
                Frame::Response(response) if response.id == id => {
                    return match response.error {
                        Some(error) => Err(error.into()),
                        None => Ok(serde_json::from_value(response.payload.unwrap_or_default())?),
                    };
                }
                // The answer to a call whose future was dropped.
                Frame::Response(_) | Frame::Request(_) => {}
            }
        }
    }

    async fn next_event(&mut self) -> Result<EventFrame, ClientError> {
        if let Some(event) = self.events.pop_front() {
            return Ok(event);
        }
        loop {
            if let Frame::Event(event) = self.read().await? {
                return Ok(event);
            }
        }
    }

    async fn read(&mut self) -> Result<Frame, ClientError> {
        loop {
            match timeout(self.patience, self.socket.next()).await.map_err(|_| ClientError::Silent)? {
                Some(Ok(Message::Text(text))) => return Ok(serde_json::from_str(&text)?),
                Some(Ok(Message::Close(Some(close)))) => {
                    return Err(ClientError::Closed(close.reason.to_string()));
                }
                None
                | Some(Ok(Message::Close(None)))
                | Some(Err(tungstenite::Error::Protocol(
                    tungstenite::error::ProtocolError::ResetWithoutClosingHandshake,
                ))) => return Err(ClientError::Closed("it gave no reason".into())),
                Some(Ok(_)) => {}
                Some(Err(error)) => return Err(transport(error)),
            }
        }
    }
}

fn transport(error: impl std::error::Error + Send + Sync + 'static) -> ClientError {
    ClientError::Transport(Box::new(error))
}
