//! A command's connection to the assistant.
//!
//! It is always a protocol client, even when the gateway is in this process, so a turn behaves the same
//! wherever it runs.

use std::sync::Arc;

use anyhow::Context;
use moltbot_config::{Config, Secret};
use moltbot_gateway::{Gateway, Running};
use moltbot_protocol::{Client, Connect, Scope};
use uuid::Uuid;

pub struct Link {
    pub client: Client,
    /// The gateway, if it is in this process.
    own: Option<Gateway>,
}

impl Link {
    /// Connects to the gateway that another process is running.
    pub async fn join(running: &Running, config: &Config) -> anyhow::Result<Self> {
        let url = running.url();
        let client = Client::connect(&url, connect(&config.gateway_token()?))
            .await
            .with_context(|| format!("cannot use the gateway at {url} (process {})", running.pid))?;
        Ok(Self { client, own: None })
    }

    /// Connects to a gateway in this process, which stops when the link is closed.
    pub async fn own(gateway: Gateway, token: &Secret) -> anyhow::Result<Self> {
        let client = Client::over(gateway.pipe(), "ws://localhost", connect(token)).await?;
        Ok(Self { client, own: Some(gateway) })
    }

    /// Starts a gateway that listens nowhere, and connects to it.
    pub async fn private(config: Config) -> anyhow::Result<Self> {
        let token = Secret::new(Uuid::new_v4());
        Self::own(Gateway::open(Arc::new(config), token.clone()).await?, &token).await
    }

    pub async fn close(self) {
        drop(self.client);
        if let Some(gateway) = self.own {
            gateway.stop().await;
        }
    }
}

fn connect(token: &Secret) -> Connect {
    Connect::operator(token.expose(), &[Scope::Write])
}
