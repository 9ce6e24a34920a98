//! The guard: the one way from a URL to something that may be connected to.

use std::io;
use std::net::{IpAddr, SocketAddr};

use hyper::Uri;
use hyper::header::HeaderValue;
use moltbot_policy::net::{LOCALHOST, Purpose, Target, is_private};
use tokio::time::timeout;

use super::{CONNECT_TIME, failed};
use crate::gate::Request;
use crate::{Error, Run};

/// Looks up the addresses of a name.
#[async_trait::async_trait]
pub trait Resolver: Send + Sync {
    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>>;
}

pub(super) struct SystemResolver;

/// Proof that a target was allowed, and the only place that a connection for it may go.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Route {
    /// The very addresses that were checked. Nothing looks the name up a second time.
    Direct(Vec<SocketAddr>),
    /// The owner's proxy, which resolves the name itself.
    Proxy { uri: Uri, authorization: Option<HeaderValue> },
}

impl Run {
    pub(crate) async fn route(
        &self,
        request: Request,
        target: &Target,
        secure: bool,
        purpose: Purpose<'_>,
    ) -> Result<Route, Error> {
        let gate = self.gate();
        gate.require(request, |policy, grants| policy.decide_net(target, purpose, grants)).await?;
        if let Some(proxy) = self.proxy_for(target, secure)? {
            return Ok(proxy);
        }
        if let Some(address) = target.address() {
            return Ok(Route::Direct(vec![SocketAddr::new(address, target.port())]));
        }
        let mut checked = Vec::new();
        for address in self.resolve(target).await? {
            let request = Request { action: "connect to", resource: format!("{target} at {address}") };
            gate.require(request, |policy, grants| policy.decide_address(target, address, purpose, grants))
                .await?;
            checked.push(SocketAddr::new(address, target.port()));
        }
        Ok(Route::Direct(checked))
    }

    /// Loopback is always direct: to a proxy it would mean the proxy's own machine.
    fn proxy_for(&self, target: &Target, secure: bool) -> Result<Option<Route>, Error> {
        let scheme = if secure { "https" } else { "http" };
        let uri = Uri::try_from(format!("{scheme}://{target}")).map_err(io::Error::other)?;
        match self.gate().broker.environment().proxies.intercept(&uri).filter(|_| !target.is_loopback()) {
            None => Ok(None),
            Some(proxy) if matches!(proxy.uri().scheme_str(), Some("http" | "https")) => {
                Ok(Some(Route::Proxy {
                    uri: proxy.uri().clone(),
                    authorization: proxy.basic_auth().cloned(),
                }))
            }
            Some(proxy) => Err(failed(
                "EPROTO",
                format!(
                    "cannot use the SOCKS proxy {}; set HTTP_PROXY and HTTPS_PROXY to an HTTP proxy",
                    proxy.uri()
                ),
            )),
        }
    }

    /// Sorted, so that an answer which only rotates finds the connections that are open already.
    async fn resolve(&self, target: &Target) -> Result<Vec<IpAddr>, Error> {
        if target.is_loopback() {
            return Ok(LOCALHOST.to_vec());
        }
        let name = target.host();
        let lookup = self.gate().broker.environment().resolver.resolve(&name);
        let cause = match timeout(CONNECT_TIME, lookup).await {
            Ok(Ok(mut addresses)) if !addresses.is_empty() => {
                addresses.sort();
                addresses.dedup();
                return Ok(addresses);
            }
            Ok(Ok(_)) => "it has no address".to_owned(),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "the lookup timed out".to_owned(),
        };
        Err(failed("ENOTFOUND", format!("cannot find {name}: {cause}")))
    }
}

impl Route {
    /// Whether the route ends on this machine or its own network.
    pub fn is_private(&self, target: &Target) -> bool {
        match self {
            Self::Direct(addresses) => addresses.iter().all(|address| is_private(address.ip())),
            Self::Proxy { .. } => target.address().map_or_else(|| target.is_local(), is_private),
        }
    }
}

#[async_trait::async_trait]
impl Resolver for SystemResolver {
    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        Ok(tokio::net::lookup_host((name, 0)).await?.map(|address| address.ip()).collect())
    }
}
