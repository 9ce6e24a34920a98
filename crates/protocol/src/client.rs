//! A client for one connection.
//!
//! It has no background task: the socket is read while the caller waits for a response or an event. A caller
//! that stops reading therefore holds no growing queue, and in the end the gateway drops it.

use std::collections::VecDeque;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::{self, Message};

use crate::dial::dial;
use crate::{
    Challenge, Connect, ErrorShape, EventFrame, Fingerprint, Frame, Hello, Identity, Method, Request,
};

const HANDSHAKE_TIME: Duration = Duration::from_secs(15);

/// An authenticated connection to a gateway.
pub struct Client {
    wire: Wire,
    hello: Hello,
    call_time: Duration,
}

/// How to reach a gateway, beyond its address.
#[derive(Debug, Default)]
pub struct Options {
    /// The device key to sign in with.
    pub identity: Option<Identity>,
    /// The one certificate to accept. Without it, the system's trust store decides.
    pub fingerprint: Option<Fingerprint>,
    /// Allows `ws://` to another machine, which shows the credential to the network between.
    pub allow_cleartext: bool,
    /// The longest wait for the connection, and for each answer.
    pub timeout: Option<Duration>,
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
    #[error("the address must be ws://HOST:PORT or wss://HOST:PORT, with no credential or query in it")]
    Address,
    /// Nothing was sent. See [`Options::allow_cleartext`].
    #[error("ws:// would send the credential across the network unencrypted")]
    Cleartext,
    /// There is a fingerprint, but the address is `ws://`.
    #[error("a fingerprint can be checked only at a wss:// address")]
    PinWithoutTls,
    /// The certificate is not the pinned one. Nothing was sent.
    #[error("the gateway's certificate does not have the expected fingerprint")]
    WrongCertificate,
    /// There is no pin, and the system does not trust the certificate. Nothing was sent.
    #[error("the gateway's certificate is not trusted")]
    UnknownCertificate(#[source] std::io::Error),
    /// The other end does not speak this protocol.
    #[error("the gateway sent something unexpected")]
    Unexpected(#[from] serde_json::Error),
    /// The connection could not be made, or broke.
    #[error("the connection to the gateway failed")]
    Transport(#[source] Box<dyn std::error::Error + Send + Sync>),
}

impl Client {
    /// Connects to a `ws://` address on this machine or a `wss://` address, and performs the handshake.
    pub async fn connect(url: &str, connect: Connect) -> Result<Self, ClientError> {
        Self::connect_with(url, connect, &Options::default()).await
    }

    /// As [`connect`](Self::connect), with `options`.
    pub async fn connect_with(url: &str, connect: Connect, options: &Options) -> Result<Self, ClientError> {
        let opening = async { Self::greet(dial(url, options).await?, url, connect, options).await };
        within(options.timeout.unwrap_or(HANDSHAKE_TIME), opening).await
    }

    /// Performs the handshake over a stream that already leads to the gateway at `url`.
    pub async fn over(
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        url: &str,
        connect: Connect,
    ) -> Result<Self, ClientError> {
        within(HANDSHAKE_TIME, Self::greet(Box::new(stream), url, connect, &Options::default())).await
    }

    async fn greet(
        stream: Box<dyn Stream>,
        url: &str,
        mut connect: Connect,
        options: &Options,
    ) -> Result<Self, ClientError> {
        let (socket, _) = tokio_tungstenite::client_async(url, stream).await.map_err(transport)?;
        let mut wire = Wire {
            socket,
            events: VecDeque::new(),
            last_id: 0,
            patience: Duration::MAX,
            max_payload: usize::MAX,
        };
        let challenge: Challenge = loop {
            if let Some(challenge) = wire.next_event().await?.parse()? {
                break challenge;
            }
        };
        if let Some(identity) = &options.identity {
            connect.device = Some(identity.sign(&connect, &challenge));
        }
        let hello: Hello =
            serde_json::from_value(wire.call(Connect::NAME, serde_json::to_value(connect)?).await?)?;
        wire.patience = Duration::from_millis(hello.policy.tick_interval_ms.saturating_mul(2));
        wire.max_payload = hello.policy.max_payload;
        Ok(Self { wire, hello, call_time: options.timeout.unwrap_or(Duration::MAX) })
    }

    /// What the gateway said when it let this client in.
    pub fn hello(&self) -> &Hello {
        &self.hello
    }

    /// Calls a method. Events that arrive meanwhile are kept for [`next_event`](Self::next_event).
    pub async fn call<M: Method>(&mut self, params: &M) -> Result<M::Output, ClientError> {
        Ok(serde_json::from_value(self.call_by_name(M::NAME, serde_json::to_value(params)?).await?)?)
    }

    /// Calls any method, with plain JSON.
    pub async fn call_by_name(&mut self, method: &str, params: Value) -> Result<Value, ClientError> {
        within(self.call_time, self.wire.call(method, params)).await
    }

    /// Waits for a further answer to the latest call. Some methods, such as `agent`, first answer `accepted`.
    pub async fn next_answer(&mut self) -> Result<Value, ClientError> {
        within(self.call_time, self.wire.answer()).await
    }

    /// Waits for the next event. Dropping the future loses none, so it can be used in `select!`.
    pub async fn next_event(&mut self) -> Result<EventFrame, ClientError> {
        self.wire.next_event().await
    }
}

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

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
    async fn call(&mut self, method: &str, params: Value) -> Result<Value, ClientError> {
        self.last_id += 1;
        let request = Request { id: self.last_id.to_string(), method: method.into(), params };
        let text = serde_json::to_string(&<Frame>::Request(request))?;
        if text.len() > self.max_payload {
            return Err(ClientError::TooLarge(self.max_payload));
        }
        self.socket.send(Message::text(text)).await.map_err(transport)?;
        self.answer().await
    }

    async fn answer(&mut self) -> Result<Value, ClientError> {
        let id = self.last_id.to_string();
        loop {
            match self.read().await? {
                Frame::Event(event) => self.events.push_back(event),
                Frame::Response(response) if response.id == id => {
                    return match response.error {
                        Some(error) => Err(error.into()),
                        None => Ok(response.payload.unwrap_or_default()),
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
                Some(Ok(Message::Text(text))) => return Ok(Frame::parse(&text)?),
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

async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, ClientError>>,
) -> Result<T, ClientError> {
    timeout(limit, work).await.map_err(|_| ClientError::Silent)?
}

pub(crate) fn transport(error: impl std::error::Error + Send + Sync + 'static) -> ClientError {
    ClientError::Transport(Box::new(error))
}
