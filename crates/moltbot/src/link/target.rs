//! Which gateway a command talks to, and with what credential.

use anyhow::Context;
use moltbot_config::Config;
use moltbot_gateway::Running;
use moltbot_protocol::{Client, Connect, OWN_APPROVALS_ONLY, Scope};

/// The flags of every command that needs a running gateway. Add them with `#[command(flatten)]`.
#[derive(Default, clap::Args)]
pub struct Target {
    #[arg(long, global = true)]
    url: Option<String>,
    #[arg(long, global = true)]
    token: Option<String>,
    #[arg(long, global = true)]
    password: Option<String>,
    /// Give up on connecting, and on each answer, after this many milliseconds
    #[arg(long, global = true, value_name = "MS")]
    pub timeout: Option<u64>,
}

impl Target {
    /// Connects as an operator with `scopes`. It is an error that no gateway is running.
    pub async fn connect(&self, config: &Config, scopes: &[Scope]) -> anyhow::Result<Client> {
        self.find(config, scopes)
            .await?
            .context("the gateway is not running; start it with `moltbot gateway`")
    }

    /// As [`connect`](Self::connect), but gives `None` if this machine's gateway is meant and is not running.
    pub async fn find(&self, config: &Config, scopes: &[Scope]) -> anyhow::Result<Option<Client>> {
        let running = Running::find(config.paths.state_dir()).await?;
        let Some(url) = self.url.clone().or(running.map(|running| running.url())) else { return Ok(None) };
        let secret =
            self.token.clone().or(self.password.clone()).unwrap_or(config.gateway_token()?.expose().into());
        let mut connect = Connect::operator(secret, scopes);
        connect.caps.push(OWN_APPROVALS_ONLY.into());
        Ok(Some(Client::connect(&url, connect).await?))
    }
}
