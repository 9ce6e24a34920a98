//! Starting and stopping a gateway.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use moltbot_agent::Agents;
use moltbot_config::{Config, Secret};
use tokio::io::DuplexStream;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::{Claim, Error, Shared, approver, http};

/// How long aborted runs have to store what they had.
const RUNS_STOP_TIME: Duration = Duration::from_secs(10);
/// How long clients have to read their last events.
const CLIENTS_STOP_TIME: Duration = Duration::from_secs(2);
/// Accepting fails at once for as long as file descriptors are short.
const ACCEPT_RETRY: Duration = Duration::from_millis(250);
const PIPE_BYTES: usize = 64 * 1024;

/// A gateway in this process. Other processes can reach it once it [listens](Self::listen).
pub struct Gateway {
    shared: Arc<Shared>,
    listeners: JoinSet<()>,
    claim: Option<Claim>,
}

impl Gateway {
    /// A gateway to the configured agents, for clients that show `token`.
    pub async fn open(config: Arc<Config>, token: Secret) -> Result<Self, Error> {
        let shared = Arc::new(Shared {
            live: crate::reload::Live::new(config.clone(), Agents::open(config).await?),
            token,
            started: Instant::now(),
            hub: Default::default(),
            lanes: Default::default(),
            approvals: Default::default(),
            connections: Default::default(),
            closing: Default::default(),
        });
        shared.agents().broker().set_approver(Arc::new(approver::Clients(Arc::downgrade(&shared))));
        Ok(Self { shared, listeners: JoinSet::new(), claim: None })
    }

    /// Claims the state folder, listens on loopback, and returns the WebSocket address. Port 0 means any.
    pub async fn listen(&mut self, port: u16) -> Result<String, Error> {
        let claim = Claim::take(self.shared.config().paths.state_dir()).await?;
        let failed = |source: io::Error| match source.kind() {
            io::ErrorKind::AddrInUse => Error::PortTaken(port),
            _ => Error::Listen { port, source },
        };
        let ipv4 = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(failed)?;
        let address = ipv4.local_addr().map_err(failed)?;
        let ipv6 = TcpListener::bind((Ipv6Addr::LOCALHOST, address.port())).await;
        // Any other failure means that this machine has no IPv6 loopback.
        if ipv6.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::AddrInUse) {
            tracing::warn!(
                "another program has [::1]:{}; tell clients 127.0.0.1, not localhost",
                address.port()
            );
        }
        let running = claim.publish(address)?;
        self.claim = Some(claim);
        for listener in [ipv4].into_iter().chain(ipv6) {
            self.listeners.spawn(accept(self.shared.clone(), listener));
        }
        Ok(running.url())
    }

    /// A connection from inside this process. It is served like any other, handshake included.
    pub fn pipe(&self) -> DuplexStream {
        let (near, far) = tokio::io::duplex(PIPE_BYTES);
        http::serve(&self.shared, far);
        near
    }

    /// Aborts every run, tells the clients, closes their connections, and gives up the state folder.
    pub async fn stop(mut self) {
        if let Some(claim) = &self.claim {
            claim.withdraw();
        }
        if timeout(RUNS_STOP_TIME, self.shared.lanes.stop()).await.is_err() {
            tracing::warn!("a run did not stop in time");
        }
        self.listeners.shutdown().await;
        self.shared.closing.cancel();
        self.shared.connections.close();
        // A client that is not reading is not worth a warning.
        let _ = timeout(CLIENTS_STOP_TIME, self.shared.connections.wait()).await;
        if let Err(error) = self.shared.agents().shutdown().await {
            tracing::warn!("{}", crate::describe(&error));
        }
    }
}

async fn accept(shared: Arc<Shared>, listener: TcpListener) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                // Frames are small and someone is waiting for each. This fails only if the client has left.
                let _ = stream.set_nodelay(true);
                http::serve(&shared, stream);
            }
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(ACCEPT_RETRY).await;
            }
        }
    }
}
