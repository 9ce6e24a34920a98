//! HTTP clients, each bound to one route.
//!
//! A client belongs to one run, so a connection opened under one policy is never reused under another. That is
//! cheap because all share the root certificates, which are slow to load and wait for the first HTTPS request.

use std::error::Error as _;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use std::{io, iter};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, Proxy, redirect};
use rustls::ClientConfig;
use rustls_platform_verifier::BuilderVerifierExt;

use super::route::Route;
use super::{CONNECT_TIME, failed, lock};
use crate::broker::blocking;
use crate::{Error, Run};

/// From sending a request to the last byte of its response.
const REQUEST_TIME: Duration = Duration::from_secs(300);
/// A crawler meets many hosts, and each client keeps sockets open.
const MAX_CLIENTS: usize = 32;

impl Run {
    pub(super) async fn client(&self, route: Route, secure: bool) -> Result<Client, Error> {
        let needs_tls =
            secure || matches!(&route, Route::Proxy { uri, .. } if uri.scheme_str() == Some("https"));
        let key = (route, needs_tls);
        if let Some(client) = lock(&self.net().clients).get(&key) {
            return Ok(client.clone());
        }
        let shared = &self.gate().broker.net().tls;
        let tls =
            if needs_tls { shared.get_or_try_init(|| blocking(trusting)).await?.clone() } else { plain()? };
        let client = build(&key.0, tls).map_err(io::Error::other)?;
        let mut clients = lock(&self.net().clients);
        if clients.len() >= MAX_CLIENTS {
            clients.clear();
        }
        Ok(clients.entry(key).or_insert(client).clone())
    }
}

fn build(route: &Route, tls: ClientConfig) -> reqwest::Result<Client> {
    let builder = Client::builder()
        .user_agent(concat!("moltbot/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIME)
        .timeout(REQUEST_TIME)
        .redirect(redirect::Policy::none())
        .tls_backend_preconfigured(tls)
        .no_proxy();
    match route {
        Route::Direct(addresses) => builder.dns_resolver(Arc::new(Pinned(addresses.clone()))),
        Route::Proxy { uri, authorization } => builder
            .proxy(authorization.iter().cloned().fold(Proxy::all(uri.to_string())?, Proxy::custom_http_auth)),
    }
    .build()
}

/// Trusts what the system trusts.
fn trusting() -> Result<ClientConfig, Error> {
    let verifying = tls_builder()?
        .with_platform_verifier()
        .map_err(|error| failed("EPROTO", format!("cannot load the system's root certificates: {error}")))?;
    let mut config = verifying.with_no_client_auth();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(config)
}

/// Trusts nobody, for a client that never speaks TLS.
fn plain() -> Result<ClientConfig, Error> {
    Ok(tls_builder()?.with_root_certificates(rustls::RootCertStore::empty()).with_no_client_auth())
}

fn tls_builder() -> io::Result<rustls::ConfigBuilder<ClientConfig, rustls::WantsVerifier>> {
    #[expect(deprecated, reason = "ring is the provider that Moltbot is built with")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(io::Error::other)
}

/// Answers every lookup with the addresses that were checked.
struct Pinned(Vec<SocketAddr>);

impl Resolve for Pinned {
    fn resolve(&self, _: Name) -> Resolving {
        let addresses: Addrs = Box::new(self.0.clone().into_iter());
        Box::pin(async { Ok(addresses) })
    }
}

/// The code that Node would give a failure, and its innermost cause. The outer ones only repeat the URL.
pub(super) fn diagnose(error: reqwest::Error) -> (&'static str, String) {
    if error.is_timeout() {
        return ("ETIMEDOUT", "it timed out".to_owned());
    }
    let error = error.without_url();
    let causes = || iter::successors(error.source(), |&cause| cause.source());
    let code = match causes().find_map(|cause| cause.downcast_ref::<io::Error>()).map(io::Error::kind) {
        Some(io::ErrorKind::ConnectionRefused) => "ECONNREFUSED",
        Some(io::ErrorKind::HostUnreachable | io::ErrorKind::NetworkUnreachable) => "EHOSTUNREACH",
        _ if error.is_connect() => "EPROTO",
        _ => "ECONNRESET",
    };
    (code, causes().last().map_or_else(|| error.to_string(), ToString::to_string))
}
