//! A host and a port, in the one spelling that rules are matched against.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::Url;

use super::address;

/// What the name `localhost` stands for. Rules treat the three as one host.
pub const LOCALHOST: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

/// Endings that the public DNS does not have, so that such a name can only mean a machine nearby.
const LOCAL_DOMAINS: &[&str] = &["localhost", "local", "localdomain", "internal", "lan", "home", "home.arpa"];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Target {
    pub(super) host: Host,
    pub(super) port: u16,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Host {
    /// In lower case and ASCII, with no dot at the end.
    Name(String),
    /// Never an IPv4 address in mapped form.
    Address(IpAddr),
}

impl Target {
    /// `None` unless the URL is `http` or `https` and has a proper host.
    pub fn of(url: &Url) -> Option<Self> {
        matches!(url.scheme(), "http" | "https").then_some(())?;
        Some(Self { host: Host::parse(url.host_str()?)?, port: url.port_or_known_default()? })
    }

    /// The host alone, with an IPv6 address in brackets.
    pub fn host(&self) -> String {
        self.host.to_string()
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// The address, if the host is written as one.
    pub fn address(&self) -> Option<IpAddr> {
        match self.host {
            Host::Address(address) => Some(address),
            Host::Name(_) => None,
        }
    }

    /// Whether the host is `localhost`, a name below it, or a loopback address.
    pub fn is_loopback(&self) -> bool {
        match &self.host {
            Host::Name(name) => is_within(name, "localhost"),
            Host::Address(address) => address.is_loopback(),
        }
    }

    /// Whether the spelling alone shows that the host is not on the public internet.
    pub fn is_local(&self) -> bool {
        match &self.host {
            Host::Name(name) => {
                !name.contains('.') || LOCAL_DOMAINS.iter().any(|domain| is_within(name, domain))
            }
            Host::Address(address) => !address::is_public(*address),
        }
    }

    /// The same port on one of the host's addresses.
    pub(super) fn at(&self, address: IpAddr) -> Self {
        Self { host: Host::Address(address.to_canonical()), port: self.port }
    }
}

impl Host {
    /// Reads a host as a URL does, so `0x7f.1` is an address and `Bücher.example.` is `xn--bcher-kva.example`.
    pub fn parse(text: &str) -> Option<Self> {
        match url::Host::parse(text.trim_end_matches('.')).ok()? {
            url::Host::Ipv4(address) => Some(Self::Address(address.into())),
            url::Host::Ipv6(address) => Some(Self::Address(address.to_canonical())),
            url::Host::Domain(name) => {
                let name = name.trim_end_matches('.');
                let is_label = |label: &str| {
                    !label.is_empty()
                        && label.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
                };
                name.split('.').all(is_label).then(|| Self::Name(name.to_owned()))
            }
        }
    }

    pub fn is_localhost(&self) -> bool {
        match self {
            Self::Name(name) => name == "localhost",
            Self::Address(address) => LOCALHOST.contains(address),
        }
    }
}

pub(super) fn is_below(name: &str, domain: &str) -> bool {
    name.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.'))
}

fn is_within(name: &str, domain: &str) -> bool {
    name == domain || is_below(name, domain)
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Address(IpAddr::V4(address)) => write!(f, "{address}"),
            Self::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}
