//! HTTP clients, each built when it is first needed, because loading root certificates is slow.

use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{RequestBuilder, Response, redirect};
use tokio::sync::OnceCell;
use url::Url;

use crate::Model;
use crate::client::Outgoing;
use crate::failure::Failure;
use crate::model::is_loopback;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// By whether the server is reached directly, then by whether certificates are needed.
#[derive(Debug, Default)]
pub(crate) struct Pools([[OnceCell<reqwest::Client>; 2]; 2]);

impl Pools {
    pub async fn post(&self, model: &Model, outgoing: Outgoing) -> Result<Response, Failure> {
        let request = self.prepare(model, &outgoing).await?.json(&outgoing.body);
        drop(outgoing);
        request.send().await.map_err(Failure::unreachable)
    }

    /// A request that lacks only its body.
    pub async fn prepare(&self, model: &Model, outgoing: &Outgoing) -> Result<RequestBuilder, Failure> {
        let mut url = endpoint(&model.base_url, &outgoing.path);
        for (name, value) in outgoing.query {
            url.query_pairs_mut().append_pair(name, value);
        }
        let direct = is_loopback(&url);
        let tls = url.scheme() == "https" || (!direct && proxy_uses_tls());
        let pool = &self.0[usize::from(direct)][usize::from(tls)];
        let client =
            pool.get_or_try_init(|| async { build(direct, tls) }).await.map_err(Failure::unreachable)?;
        Ok(client.post(url).headers(headers(model, outgoing)?))
    }
}

fn build(direct: bool, tls: bool) -> reqwest::Result<reqwest::Client> {
    // This fails only if a provider is installed already, which will do.
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but is far lighter to build than aws-lc"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("moltbot/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        // A redirect would carry the key to an address that the owner never named.
        .redirect(redirect::Policy::none());
    if direct {
        builder = builder.no_proxy();
    }
    if !tls {
        builder = builder.tls_certs_only([]);
    }
    builder.build()
}

fn proxy_uses_tls() -> bool {
    ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"]
        .iter()
        .any(|name| std::env::var(name).is_ok_and(|proxy| proxy.starts_with("https:")))
}

/// Appends `path`, less any beginning of it that the base already ends with: people paste all of these.
fn endpoint(base: &Url, path: &str) -> Url {
    let base_path = base.path().trim_end_matches('/');
    let mut beginnings = path.match_indices('/').map(|(at, _)| path.split_at(at).0).chain([path]).rev();
    let root = beginnings.find_map(|beginning| base_path.strip_suffix(beginning)).unwrap_or(base_path);
    let mut url = base.clone();
    url.set_path(&format!("{root}{path}"));
    url
}

/// The format's headers, overridden by the owner's.
fn headers(model: &Model, outgoing: &Outgoing) -> Result<HeaderMap, Failure> {
    let ours = outgoing.headers.iter().map(|(name, value)| (*name, value.as_str()));
    let owners = model.headers.iter().map(|(name, value)| (name.as_str(), value.expose()));
    let mut headers = HeaderMap::new();
    for (name, value) in ours.chain(owners) {
        let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value.trim()))
        else {
            return Err(Failure::BadHeader(name.to_owned()));
        };
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_may_hold_part_of_the_path() {
        for (base, path, expected) in [
            ("http://h", "/v1/messages", "http://h/v1/messages"),
            ("http://h/v1/", "/v1/messages", "http://h/v1/messages"),
            ("http://h/x/v1/messages", "/v1/messages", "http://h/x/v1/messages"),
            ("http://h/anthropic", "/v1/messages", "http://h/anthropic/v1/messages"),
            ("http://h/v1?version=2", "/chat/completions", "http://h/v1/chat/completions?version=2"),
            ("http://h/v1/chat/completions", "/chat/completions", "http://h/v1/chat/completions"),
        ] {
            assert_eq!(endpoint(&base.parse().unwrap(), path).as_str(), expected);
        }
    }
}
