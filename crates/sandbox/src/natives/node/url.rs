//! WHATWG URLs.

use serde::Deserialize;
use serde_json::{Value, json};
use url::{Url, quirks};

use super::invalid;
use crate::calls::Fault;

#[derive(Deserialize)]
pub(super) struct Parse {
    input: String,
    base: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Set {
    href: Url,
    part: String,
    value: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum DomainForm {
    Ascii,
    Unicode,
}

pub(super) fn parse(Parse { input, base }: Parse) -> Option<Value> {
    let base = base.as_deref().map(Url::parse).transpose().ok()?;
    Url::options().base_url(base.as_ref()).parse(&input).ok().map(|url| parts(&url))
}

/// As the standard says, a value that does not suit its part leaves the URL as it was.
pub(super) fn set(Set { href: mut url, part, value }: Set) -> Result<Value, Fault> {
    match part.as_str() {
        "protocol" => _ = quirks::set_protocol(&mut url, &value),
        "username" => _ = quirks::set_username(&mut url, &value),
        "password" => _ = quirks::set_password(&mut url, &value),
        "host" => _ = quirks::set_host(&mut url, &value),
        "hostname" => _ = quirks::set_hostname(&mut url, &value),
        "port" => _ = quirks::set_port(&mut url, &value),
        "pathname" => quirks::set_pathname(&mut url, &value),
        "search" => quirks::set_search(&mut url, &value),
        "hash" => quirks::set_hash(&mut url, &value),
        _ => return Err(invalid(format!("a URL has no part named {part}"))),
    }
    Ok(parts(&url))
}

pub(super) fn domain(form: DomainForm, domain: &[u8]) -> String {
    let domain = String::from_utf8_lossy(domain);
    match form {
        DomainForm::Ascii => quirks::domain_to_ascii(&domain),
        DomainForm::Unicode => quirks::domain_to_unicode(&domain),
    }
}

fn parts(url: &Url) -> Value {
    json!({
        "href": quirks::href(url),
        "origin": quirks::origin(url),
        "protocol": quirks::protocol(url),
        "username": quirks::username(url),
        "password": quirks::password(url),
        "host": quirks::host(url),
        "hostname": quirks::hostname(url),
        "port": quirks::port(url),
        "pathname": quirks::pathname(url),
        "search": quirks::search(url),
        "hash": quirks::hash(url),
    })
}
