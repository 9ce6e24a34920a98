//! Tailscale Serve and Funnel, through the `tailscale` command.
//!
//! The gateway stays on loopback. Tailscale relays to it and always sets `X-Forwarded-For`, which is how those
//! connections are told from local ones.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::process::Stdio;
use std::time::Duration;

use serde::Deserialize;
use tokio::process::Command;
use tokio::time::timeout;

use crate::Error;

const PROGRAMS: &[&str] = &[
    "tailscale",
    #[cfg(target_os = "macos")]
    "/Applications/Tailscale.app/Contents/MacOS/Tailscale",
];
const COMMAND_TIME: Duration = Duration::from_secs(15);
/// Naming the path keeps `off` from removing whatever else the owner serves on this port.
const MOUNT: [&str; 3] = ["--yes", "--https=443", "--set-path=/"];

/// This machine in its tailnet.
pub struct Machine {
    pub name: String,
    pub addresses: Vec<IpAddr>,
}

pub async fn machine() -> Result<Machine, Error> {
    #[derive(Deserialize)]
    struct Status {
        #[serde(rename = "BackendState")]
        state: String,
        #[serde(rename = "Self")]
        node: Option<Node>,
    }
    #[derive(Deserialize)]
    struct Node {
        #[serde(rename = "DNSName")]
        name: String,
        #[serde(rename = "TailscaleIPs")]
        addresses: Option<Vec<IpAddr>>,
    }

    let Status { state, node } = serde_json::from_slice(&run(&["status", "--json"]).await?)
        .map_err(|error| Error::Tailscale(format!("cannot read its status: {error}")))?;
    match node {
        Some(Node { name, addresses: Some(addresses) }) if state == "Running" => {
            Ok(Machine { name: name.trim_end_matches('.').into(), addresses })
        }
        _ => Err(Error::Tailscale(format!("it is not connected ({state}); run `tailscale up`"))),
    }
}

/// The gateway's port, as offered to the tailnet or the internet.
pub struct Offer {
    command: &'static str,
}

impl Offer {
    pub async fn make(address: SocketAddr, tls: bool, funnel: bool) -> Result<Self, Error> {
        let command = if funnel { "funnel" } else { "serve" };
        let target = format!("{}://{address}", if tls { "https+insecure" } else { "http" });
        run(&[&[command, "--bg"][..], &MOUNT, &[&target]].concat()).await?;
        Ok(Self { command })
    }

    pub async fn withdraw(self) {
        if let Err(error) = run(&[&[self.command][..], &MOUNT, &["off"]].concat()).await {
            tracing::warn!("{error}");
        }
    }
}

async fn run(arguments: &[&str]) -> Result<Vec<u8>, Error> {
    let failed = |why: &str| Error::Tailscale(format!("`tailscale {}` failed: {why}", arguments.join(" ")));
    for program in PROGRAMS {
        let output = Command::new(program).args(arguments).stdin(Stdio::null()).kill_on_drop(true).output();
        return match timeout(COMMAND_TIME, output).await {
            Ok(Ok(output)) if output.status.success() => Ok(output.stdout),
            Ok(Ok(output)) => {
                Err(failed(String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).trim()))
            }
            Ok(Err(error)) if error.kind() == io::ErrorKind::NotFound => continue,
            Ok(Err(error)) => Err(failed(&error.to_string())),
            Err(_) => Err(failed(
                "it did not finish; run it yourself once, as it may need enabling for your tailnet",
            )),
        };
    }
    Err(Error::Tailscale("the `tailscale` command is not on the PATH".into()))
}
