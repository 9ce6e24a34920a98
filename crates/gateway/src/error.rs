//! Why a gateway cannot start, or cannot be found.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use crate::Running;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "a gateway is already running for {} (process {}, {}); run `moltbot` to chat with it, \
         or use --profile for a separate one",
        state_dir.display(), running.pid, running.url()
    )]
    AlreadyRunning { state_dir: PathBuf, running: Box<Running> },
    #[error("a gateway holds {} but is not listening; it may be stuck starting or stopping", .0.display())]
    Locked(PathBuf),
    #[error(
        "port {0} is already in use by another program; stop it, or choose another port with `moltbot gateway --port` or gateway.port"
    )]
    PortTaken(u16),
    #[error("cannot listen on {address}")]
    Listen { address: SocketAddr, source: io::Error },
    #[error("cannot use {} for TLS", path.display())]
    Tls { path: PathBuf, source: Box<dyn std::error::Error + Send + Sync> },
    #[error("cannot use Tailscale: {0}")]
    Tailscale(String),
    #[error(transparent)]
    Config(#[from] moltbot_config::Error),
    #[error("cannot use the gateway's files in {}", path.display())]
    State { path: PathBuf, source: io::Error },
    #[error(transparent)]
    Agents(#[from] moltbot_agent::Error),
}
