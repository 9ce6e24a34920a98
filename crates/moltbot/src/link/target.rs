//! Which gateway a command talks to, and with what credential.
//!
//! A secret from the config goes only to the gateway that it was set for, never to an address given with `--url`.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use moltbot_config::Config;
use moltbot_gateway::Running;
use moltbot_protocol::{
    Client, ClientError, Connect, Credentials, Fingerprint, OWN_APPROVALS_ONLY, Options, Role, Scope,
};

use super::device::Device;

/// The flags of every command that needs a running gateway. Add them with `#[command(flatten)]`.
#[derive(Default, clap::Args)]
pub struct Target {
    /// The gateway's ws:// or wss:// address [default: this machine's, or gateway.remote.url in remote mode]
    #[arg(long, global = true)]
    url: Option<String>,
    /// The gateway's token
    #[arg(long, global = true, conflicts_with = "password")]
    token: Option<String>,
    /// The gateway's password
    #[arg(long, global = true)]
    password: Option<String>,
    /// Accept only the certificate with this SHA-256
    #[arg(long, global = true, value_name = "HEX")]
    tls_fingerprint: Option<Fingerprint>,
    /// Allow ws:// to another machine, which sends the credential unencrypted
    #[arg(long, global = true)]
    allow_cleartext: bool,
    /// Give up on connecting, and on each answer, after this many milliseconds
    #[arg(long, global = true, value_name = "MS")]
    pub timeout: Option<u64>,
}

/// A gateway that a [`Target`] has been resolved to.
pub enum Destination {
    Local(Running),
    Remote(String),
}

impl Destination {
    pub fn url(&self) -> String {
        match self {
            Self::Local(running) => running.url(),
            Self::Remote(url) => url.clone(),
        }
    }
}

impl Target {
    /// As `--url`.
    pub fn aim_at(&mut self, host: &str, port: u16, is_secure: bool) {
        let scheme = if is_secure { "wss" } else { "ws" };
        self.url = Some(match host.parse::<std::net::Ipv6Addr>() {
            Ok(address) => format!("{scheme}://[{address}]:{port}"),
            Err(_) => format!("{scheme}://{host}:{port}"),
        });
    }

    /// Connects as an operator with `scopes`. It is an error that no gateway is running.
    pub async fn connect(&self, config: &Config, scopes: &[Scope]) -> anyhow::Result<Client> {
        self.find(config, scopes)
            .await?
            .context("the gateway is not running; start it with `moltbot gateway`")
    }

    /// As [`connect`](Self::connect), but gives `None` if this machine's gateway is meant and is not running.
    pub async fn find(&self, config: &Config, scopes: &[Scope]) -> anyhow::Result<Option<Client>> {
        let Some(destination) = self.destination(config).await? else { return Ok(None) };
        let mut connect = Connect::operator("", scopes);
        connect.caps.push(OWN_APPROVALS_ONLY.into());
        self.open(config, &destination, connect).await.map(Some)
    }

    /// `None` if this machine's gateway is meant and is not running.
    pub async fn destination(&self, config: &Config) -> anyhow::Result<Option<Destination>> {
        if self.url.is_none() && config.gateway_is_remote() {
            let url = config.remote_gateway().url.as_deref();
            let url = url.context("gateway.mode is \"remote\", so gateway.remote.url must be set")?;
            return Ok(Some(Destination::Remote(plain(url).into())));
        }
        Ok(match (self.url.as_deref().map(plain), Running::find(config.paths.state_dir()).await?) {
            (Some(url), Some(running)) if url == running.url() => Some(Destination::Local(running)),
            (Some(url), _) => Some(Destination::Remote(url.into())),
            (None, running) => running.map(Destination::Local),
        })
    }

    /// Sends `connect` with the credential that belongs to `destination`.
    pub async fn open(
        &self,
        config: &Config,
        destination: &Destination,
        mut connect: Connect,
    ) -> anyhow::Result<Client> {
        connect.auth =
            Credentials { token: self.token.clone(), password: self.password.clone(), device_token: None };
        let mut options = Options {
            identity: None,
            fingerprint: self.tls_fingerprint,
            allow_cleartext: self.allow_cleartext,
            timeout: self.timeout.map(Duration::from_millis),
        };
        match destination {
            Destination::Local(running) => {
                if !self.gives_secret() {
                    connect.auth.token = Some(config.gateway_secret()?.expose().into());
                }
                options.fingerprint = options.fingerprint.or(running.fingerprint);
                let url = running.url();
                // A node is a device wherever it is.
                if connect.role == Role::Node {
                    return self.open_remote(config, &url, connect, options).await;
                }
                let client = Client::connect_with(&url, connect, &options).await;
                client.with_context(|| format!("cannot use the gateway at {url} (process {})", running.pid))
            }
            Destination::Remote(url) => self.open_remote(config, url, connect, options).await,
        }
    }

    async fn open_remote(
        &self,
        config: &Config,
        url: &str,
        mut connect: Connect,
        mut options: Options,
    ) -> anyhow::Result<Client> {
        let remote = config.remote_gateway();
        if remote.url.as_deref().map(plain) == Some(url) {
            let pin = remote.tls_fingerprint.as_deref().map(str::parse).transpose();
            let pin = pin.map_err(|why| anyhow!("gateway.remote.tlsFingerprint: {why}"))?;
            options.fingerprint = options.fingerprint.or(pin);
            options.allow_cleartext |= remote.allow_cleartext;
            if !self.gives_secret() {
                connect.auth.token = config.remote_secret().map(|secret| secret.expose().into());
            }
        }
        let device = Device::of(config)?;
        let (role, is_node) = (connect.role, connect.role == Role::Node);
        let stored = device.token(url, role);
        if is_node {
            options.fingerprint = options.fingerprint.or_else(|| device.pin(url));
            // It runs for months, and the secret that it was started with may be changed meanwhile.
            connect.auth.device_token.clone_from(&stored);
        }
        if !self.gives_secret() {
            if stored.is_none() && connect.auth.token.is_none() {
                bail!(
                    "that gateway needs --token or --password, or its address and secret in gateway.remote"
                );
            }
            connect.auth.device_token.clone_from(&stored);
        }
        options.identity = Some(device.identity()?);

        let mut outcome = Client::connect_with(url, connect.clone(), &options).await;
        // Commands differ in the scopes they use, and one approval should do for all of them.
        if is_unpaired(&outcome) && !is_node {
            let everything = Connect { scopes: vec![Scope::Admin], ..connect };
            outcome = Client::connect_with(url, everything, &options).await.and(outcome);
        }
        let client = outcome.map_err(|error| explain(error, url))?;
        if let Some(token) =
            client.hello().auth.device_token.as_ref().filter(|&it| Some(it) != stored.as_ref())
        {
            device.keep_token(url, role, token)?;
        }
        if let Some(pin) = options.fingerprint.filter(|&pin| is_node && device.pin(url) != Some(pin)) {
            device.keep_pin(url, pin)?;
        }
        Ok(client)
    }

    /// Whether the command line has a token or a password.
    pub fn gives_secret(&self) -> bool {
        self.token.is_some() || self.password.is_some()
    }
}

fn plain(url: &str) -> &str {
    url.trim().trim_end_matches('/')
}

fn is_unpaired(outcome: &Result<Client, ClientError>) -> bool {
    matches!(outcome, Err(ClientError::Refused(error)) if error.code == moltbot_protocol::ErrorCode::NotPaired)
}

fn explain(error: ClientError, url: &str) -> anyhow::Error {
    let advice = match error {
        // The address may hold a credential, so it is not repeated.
        ClientError::Address => return error.into(),
        ClientError::Cleartext => {
            "; use wss://, or on a network that you trust, --allow-cleartext or gateway.remote.allowCleartext"
        }
        ClientError::UnknownCertificate(_) => {
            "; give the fingerprint that `moltbot gateway status` shows on its machine as --tls-fingerprint or \
             gateway.remote.tlsFingerprint"
        }
        _ => "",
    };
    let may_pass = may_pass(&error);
    let message = format!("cannot use the gateway at {url}: {:#}{advice}", anyhow::Error::from(error));
    Unusable { message, may_pass }.into()
}

fn may_pass(error: &ClientError) -> bool {
    match error {
        // Trying a wrong secret again would only lock this address out.
        ClientError::Refused(refusal) => {
            let code = refusal.details.as_ref().and_then(|details| details["code"].as_str());
            !code.is_some_and(|code| code.ends_with("_MISMATCH"))
        }
        ClientError::Cleartext | ClientError::PinWithoutTls | ClientError::UnknownCertificate(_) => false,
        _ => true,
    }
}

/// Why another gateway could not be used.
#[derive(Debug)]
pub struct Unusable {
    message: String,
    /// Whether the same attempt might succeed later.
    pub may_pass: bool,
}

impl fmt::Display for Unusable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Unusable {}
