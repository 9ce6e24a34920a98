//! Placeholders, and putting the values of secrets in their place.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use moltbot_policy::Policy;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

use super::mask::spellings;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// What a program sees for a secret. No URL or header encoding changes it.
pub fn placeholder(name: &str) -> String {
    format!("moltbot-secret-{name}-placeholder")
}

/// The secrets that one request uses, by name.
#[derive(Default)]
pub(super) struct Secrets(BTreeMap<String, String>);

impl Secrets {
    pub fn insert(&mut self, name: &str, value: String) {
        self.0.insert(name.to_owned(), value);
    }

    /// Fills in the path and the query, so that no value can change the host.
    pub fn fill_url(&self, url: &mut Url) {
        // Some services have a colon or a slash in the secret part of a path, and do not decode them.
        let in_path = |value: &str| url_encode(value).replace("%3A", ":").replace("%2F", "/");
        url.set_path(&self.fill(url.path(), in_path));
        url.set_query(url.query().map(|query| self.fill(query, url_encode)).as_deref());
    }

    pub fn fill_header(&self, value: &str) -> String {
        match basic_credentials(value) {
            Some(credentials) if self.0.keys().any(|name| credentials.contains(&placeholder(name))) => {
                basic(self.fill(&credentials, str::to_owned))
            }
            _ => self.fill(value, str::to_owned),
        }
    }

    /// The secrets whose values are in a URL, as they are when a server copies the query into a redirect.
    pub fn carried_by<'a>(&'a self, url: &'a Url) -> impl Iterator<Item = &'a str> {
        let decoded = percent_encoding::percent_decode_str(url.as_str()).decode_utf8_lossy();
        let holds = move |spelling: &String| url.as_str().contains(spelling) || decoded.contains(spelling);
        self.0
            .iter()
            .filter(move |(_, value)| spellings(value).iter().any(&holds))
            .map(|(name, _)| name.as_str())
    }

    fn fill(&self, text: &str, encode: impl Fn(&str) -> String) -> String {
        self.0
            .iter()
            .fold(text.to_owned(), |text, (name, value)| text.replace(&placeholder(name), &encode(value)))
    }
}

/// The secrets whose placeholders are in a URL or a header's value.
pub(super) fn named_in<'a>(policy: &'a Policy, text: &'a str) -> impl Iterator<Item = &'a str> {
    let credentials = basic_credentials(text).unwrap_or_default();
    policy.secret_names().filter(move |name| {
        let placeholder = placeholder(name);
        text.contains(&placeholder) || credentials.contains(&placeholder)
    })
}

/// An `Authorization` value for `user:password`.
pub(super) fn basic(credentials: impl AsRef<[u8]>) -> String {
    format!("Basic {}", STANDARD.encode(credentials))
}

pub(super) fn url_encode(value: &str) -> String {
    utf8_percent_encode(value, RESERVED).to_string()
}

fn basic_credentials(value: &str) -> Option<String> {
    let (_, encoded) =
        value.trim().split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"))?;
    String::from_utf8(STANDARD.decode(encoded.trim()).ok()?).ok()
}
