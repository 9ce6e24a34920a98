//! Where a gateway listens: always on loopback, and wherever else its settings say.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use moltbot_config::{Access, Bind, TailscaleMode};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_rustls::TlsAcceptor;

use crate::auth::Site;
use crate::tailscale::{self, Offer};
use crate::{Claim, Error, Running, Shared, canvas, http, lanes, tls};

/// Accepting fails at once for as long as file descriptors are short.
const ACCEPT_RETRY: Duration = Duration::from_millis(250);
const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

pub struct Listening {
    pub running: Running,
    claim: Claim,
    listeners: JoinSet<()>,
    offer: Option<Offer>,
}

impl Listening {
    pub async fn start(shared: &Arc<Shared>, server: &http::Server, port: u16) -> Result<Self, Error> {
        let config = shared.config();
        let Access { bind, tls, tailscale, trusted_proxies, allowed_hosts } = config.gateway_access()?;
        let claim = Claim::take(config.paths.state_dir()).await?;
        crate::logs::start(config.paths.state_dir());
        let (acceptor, fingerprint) = tls.as_ref().map(tls::load).transpose()?.unzip();
        let is_offered = tailscale != TailscaleMode::Off;
        let machine =
            if is_offered || bind == Bind::Tailnet { Some(tailscale::machine().await?) } else { None };
        let beyond = match bind {
            Bind::Loopback | Bind::Custom(LOOPBACK | IpAddr::V6(Ipv6Addr::LOCALHOST)) => None,
            Bind::Lan => Some(Ipv4Addr::UNSPECIFIED.into()),
            Bind::Tailnet => machine.as_ref().and_then(|machine| machine.addresses.first().copied()),
            Bind::Custom(address) => Some(address),
        };
        let (address, sockets) = open(beyond, port).await?;

        let scheme = if tls.is_some() { "wss" } else { "ws" };
        let mut others =
            Vec::from_iter(beyond.map(|ip| format!("{scheme}://{}", SocketAddr::new(ip, address.port()))));
        if tls.is_none() && bind != Bind::Tailnet && beyond.is_some_and(|ip| !ip.is_loopback()) {
            tracing::warn!("credentials and chats cross the network unencrypted; set gateway.tls.enabled");
        }
        shared.auth.set_site(Site {
            allowed_hosts,
            trusted_proxies,
            tailnet_name: machine.as_ref().map(|machine| machine.name.clone()),
            behind_tailscale: is_offered,
            beyond_loopback: beyond.is_some(),
            tls: tls.is_some(),
        });
        let mut offer = None;
        if let Some(machine) = machine.filter(|_| is_offered) {
            offer = Some(Offer::make(address, tls.is_some(), tailscale == TailscaleMode::Funnel).await?);
            others.push(format!("wss://{}", machine.name));
        }

        let running = Running::new(address, fingerprint, others);
        let mut listening = Self { running, claim, listeners: JoinSet::new(), offer };
        // Messages left by the last gateway are queued before any client can add to them.
        let ready = async {
            listening.claim.publish(&listening.running)?;
            crate::outbox::recover(shared).await.map_err(moltbot_agent::Error::from)?;
            lanes::recover(shared).await.map_err(moltbot_agent::Error::from)?;
            Ok(crate::teamwork::recover(shared).await.map_err(moltbot_agent::Error::from)?)
        };
        if let Err(error) = ready.await {
            listening.withdraw();
            listening.close().await;
            return Err(error);
        }
        if let Some(port) = config.canvas_port(port) {
            listening.open_canvas(shared, beyond, port, acceptor.as_ref()).await;
        }
        for socket in sockets {
            listening.listeners.spawn(accept(server.clone(), socket, acceptor.clone()));
        }
        Ok(listening)
    }

    /// The gateway is of use without its canvas host, so a failure is only a warning.
    async fn open_canvas(
        &mut self,
        shared: &Arc<Shared>,
        beyond: Option<IpAddr>,
        port: u16,
        tls: Option<&TlsAcceptor>,
    ) {
        match open(beyond, port).await {
            Ok((address, sockets)) => {
                canvas::listens_on(shared, canvas::Socket { port: address.port(), has_tls: tls.is_some() });
                let server = http::Server::for_canvas(shared);
                for socket in sockets {
                    self.listeners.spawn(accept(server.clone(), socket, tls.cloned()));
                }
            }
            Err(_) => {
                tracing::warn!("the canvas host is off, as it cannot have port {port}; set canvasHost.port")
            }
        }
    }

    /// Stops telling commands where the gateway is.
    pub fn withdraw(&self) {
        self.claim.withdraw();
    }

    /// Gives up the port, after Tailscale has stopped sending to it. The state folder is held until the drop.
    pub async fn close(&mut self) {
        if let Some(offer) = self.offer.take() {
            offer.withdraw().await;
        }
        self.listeners.shutdown().await;
    }
}

/// Returns the loopback address, and every socket.
async fn open(beyond: Option<IpAddr>, port: u16) -> Result<(SocketAddr, Vec<TcpListener>), Error> {
    let bind = async |ip, port| {
        let failed = |source: io::Error| match source.kind() {
            io::ErrorKind::AddrInUse => Error::PortTaken(port),
            _ => Error::Listen { address: SocketAddr::new(ip, port), source },
        };
        let socket = TcpListener::bind((ip, port)).await.map_err(failed)?;
        Ok::<_, Error>((socket.local_addr().map_err(failed)?.port(), socket))
    };
    let everywhere = beyond.filter(IpAddr::is_unspecified);
    let (port, first) = bind(everywhere.unwrap_or(LOOPBACK), port).await?;
    let mut sockets = vec![first];
    if let (Some(ip), None) = (beyond, everywhere) {
        sockets.push(bind(ip, port).await?.1);
    }
    if everywhere.is_some_and(|ip| ip.is_ipv6()) {
        return Ok(((Ipv6Addr::LOCALHOST, port).into(), sockets));
    }
    match bind(Ipv6Addr::LOCALHOST.into(), port).await {
        Ok((_, socket)) => sockets.push(socket),
        Err(Error::PortTaken(_)) => {
            tracing::warn!("another program has [::1]:{port}; tell clients 127.0.0.1, not localhost");
        }
        // This machine has no IPv6 loopback.
        Err(_) => {}
    }
    Ok(((LOOPBACK, port).into(), sockets))
}

async fn accept(server: http::Server, listener: TcpListener, tls: Option<TlsAcceptor>) {
    loop {
        match listener.accept().await {
            Ok((stream, from)) => {
                // Frames are small and someone is waiting for each. This fails only if the client has left.
                let _ = stream.set_nodelay(true);
                match &tls {
                    Some(tls) => server.serve(Some(from.ip()), tls.accept(stream)),
                    None => server.serve(Some(from.ip()), async { Ok(stream) }),
                }
            }
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(ACCEPT_RETRY).await;
            }
        }
    }
}
