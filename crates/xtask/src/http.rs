//! Blocking requests to loopback.

use std::sync::LazyLock;

use anyhow::{Result, ensure};
use moltbot_testkit::{PATIENCE, TOKEN};
use reqwest::{Client, RequestBuilder};
use serde_json::Value;
use tokio::runtime::Runtime;

#[expect(clippy::expect_used, reason = "nothing can be measured without it")]
static SHARED: LazyLock<(Runtime, Client)> = LazyLock::new(|| start().expect("an HTTP client"));

fn start() -> Result<(Runtime, Client)> {
    #[allow(deprecated, reason = "the client needs a provider, though it speaks no TLS")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // Each request has a connection of its own, so that no server gains or loses by how it keeps them alive.
    let client = Client::builder().no_proxy().pool_max_idle_per_host(0).timeout(PATIENCE).build()?;
    Ok((Runtime::new()?, client))
}

pub fn get(url: &str) -> RequestBuilder {
    SHARED.1.get(url)
}

pub fn post(url: &str, body: &Value) -> RequestBuilder {
    SHARED.1.post(url).bearer_auth(TOKEN).json(body)
}

/// The JSON of a successful response.
pub fn send(request: RequestBuilder) -> Result<Value> {
    SHARED.0.block_on(async {
        let response = request.send().await?;
        let (status, body) = (response.status(), response.text().await?);
        ensure!(status.is_success(), "{status}: {body}");
        Ok(body.parse()?)
    })
}
