//! A request as it stands before each hop: checked for form, with its placeholders still in place.

use bytes::Bytes;
use moltbot_policy::Policy;
use moltbot_policy::net::{Purpose, Target};
use percent_encoding::percent_decode_str;
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, StatusCode};
use url::Url;

use super::secrets::{self, Secrets};
use super::{FetchRequest, MAX_BODY_BYTES, failed};
use crate::Error;

/// The URL and the headers together.
const MAX_HEAD_BYTES: usize = 64 << 10;

/// These describe one connection, so neither a program nor a proxy passes them on.
pub(super) const CONNECTION_HEADERS: &[&str] =
    &["connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "trailer", "upgrade"];

/// The broker sets these. Another `Host` would reach another site on the same address, and another encoding
/// would get a secret past the masker.
const OWN_HEADERS: &[&str] = &["accept-encoding", "content-length", "expect", "host", "transfer-encoding"];

/// Many servers let these turn a GET into any other method.
pub(crate) const METHOD_OVERRIDES: &[&str] =
    &["x-http-method", "x-http-method-override", "x-method-override"];

pub(super) struct Hop {
    pub method: Method,
    /// Without credentials, which have become a header, and without a fragment.
    pub url: Url,
    pub target: Target,
    pub body: Bytes,
    headers: Vec<(HeaderName, String)>,
}

impl Hop {
    pub fn first(FetchRequest { method, url, headers, body, .. }: FetchRequest) -> Result<Self, Error> {
        let head = url.len() + headers.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>();
        if head > MAX_HEAD_BYTES {
            let limit = MAX_HEAD_BYTES >> 10;
            return Err(Error::TooLarge(format!("a request's URL and headers may have at most {limit} KiB")));
        }
        if body.len() > MAX_BODY_BYTES {
            let limit = MAX_BODY_BYTES >> 20;
            return Err(Error::TooLarge(format!("a request's body may have at most {limit} MiB")));
        }
        let method = Method::from_bytes(method.to_ascii_uppercase().as_bytes())
            .ok()
            .filter(|method| !matches!(method.as_str(), "CONNECT" | "TRACE" | "TRACK"))
            .ok_or_else(|| invalid(format!("{method:?} is not a method that fetch can use")))?;
        if !body.is_empty() && Purpose::of_method(method.as_str()) == Purpose::Read {
            return Err(invalid(format!("a {method} request cannot have a body")));
        }

        let mut kept = Vec::new();
        for (name, value) in headers {
            let name = HeaderName::try_from(&name)
                .map_err(|_| invalid(format!("{name:?} is not a header's name")))?;
            if !CONNECTION_HEADERS.iter().chain(OWN_HEADERS).any(|own| name == *own) {
                kept.push((name, value.trim().to_owned()));
            }
        }
        let url = Url::parse(&url).map_err(|error| invalid(format!("{url:?} is not a URL: {error}")))?;
        let has_credentials = !url.username().is_empty() || url.password().is_some();
        if has_credentials && !kept.iter().any(|(name, _)| name == header::AUTHORIZATION) {
            let credentials = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let credentials: Vec<u8> = percent_decode_str(&credentials).collect();
            kept.push((header::AUTHORIZATION, secrets::basic(credentials)));
        }
        let (url, target) = locate(url)?;
        Ok(Self { method, url, target, body: body.into(), headers: kept })
    }

    /// Follows a redirect as browsers do. Another origin gets no credentials and no header that holds a secret.
    pub fn redirect(&mut self, status: StatusCode, location: Url, policy: &Policy) -> Result<(), Error> {
        let (url, target) = locate(location)?;
        if url.origin() != self.url.origin() {
            self.headers.retain(|(name, value)| {
                ![header::AUTHORIZATION, header::COOKIE].contains(name)
                    && secrets::named_in(policy, value).next().is_none()
            });
        }
        let becomes_get = match status {
            StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => self.method == Method::POST,
            StatusCode::SEE_OTHER => self.method != Method::HEAD,
            _ => false,
        };
        if becomes_get {
            (self.method, self.body) = (Method::GET, Bytes::new());
            self.headers.retain(|(name, _)| !name.as_str().starts_with("content-"));
        }
        (self.url, self.target) = (url, target);
        Ok(())
    }

    pub fn purpose(&self) -> Purpose<'static> {
        let overridden = self.headers.iter().any(|(name, _)| METHOD_OVERRIDES.contains(&name.as_str()));
        if overridden { Purpose::Send } else { Purpose::of_method(self.method.as_str()) }
    }

    pub fn is_secure(&self) -> bool {
        self.url.scheme() == "https"
    }

    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn header_values(&self) -> impl Iterator<Item = &str> {
        self.headers.iter().map(|(_, value)| value.as_str())
    }

    /// The headers to send, with the values of secrets in them.
    pub fn filled_headers(&self, secrets: &Secrets) -> Result<HeaderMap, Error> {
        let mut headers = HeaderMap::new();
        for (name, value) in &self.headers {
            let value = HeaderValue::try_from(secrets.fill_header(value))
                .map_err(|_| invalid(format!("the header {name} has a line break or a control character")))?;
            headers.try_append(name, value).map_err(|_| invalid("there are too many headers".to_owned()))?;
        }
        // Some servers refuse a POST that does not say that it is empty.
        if self.body.is_empty() && [Method::POST, Method::PUT, Method::PATCH].contains(&self.method) {
            headers.insert(header::CONTENT_LENGTH, 0.into());
        }
        Ok(headers)
    }
}

/// Respells the URL with the host that the policy will judge.
fn locate(mut url: Url) -> Result<(Url, Target), Error> {
    let target = Target::of(&url).filter(|target| {
        url.set_fragment(None);
        url.set_username("").is_ok()
            && url.set_password(None).is_ok()
            && url.set_host(Some(&target.host())).is_ok()
    });
    match target {
        Some(target) => Ok((url, target)),
        None => Err(invalid(format!("cannot fetch {url}: it is not an http or https URL with a valid host"))),
    }
}

fn invalid(message: String) -> Error {
    failed("EINVAL", message)
}
