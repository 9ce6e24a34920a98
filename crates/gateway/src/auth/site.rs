//! Where a request comes from, and whether it was meant for this gateway.
//!
//! Any web page can make a browser connect to loopback or the LAN. `Origin` gives such a page away, unless it
//! has pointed its own name at the gateway, and then `Host` does.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use axum::http::HeaderMap;
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use ipnet::IpNet;

/// The names that the gateway goes by, and whose word it takes for a client's address.
#[derive(Debug, Default)]
pub struct Site {
    pub allowed_hosts: Vec<String>,
    pub trusted_proxies: Vec<IpNet>,
    pub tailnet_name: Option<String>,
    /// Serve or Funnel relays from loopback, and is trusted as a proxy.
    pub behind_tailscale: bool,
    pub beyond_loopback: bool,
    pub tls: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Caller {
    pub address: IpAddr,
    /// It came straight from this machine, with no sign of a proxy between.
    pub is_local: bool,
    pub in_process: bool,
}

impl Caller {
    pub const IN_PROCESS: Self =
        Self { address: IpAddr::V4(Ipv4Addr::LOCALHOST), is_local: true, in_process: true };
}

impl Site {
    pub fn caller(&self, from: IpAddr, headers: &HeaderMap) -> Result<Caller, &'static str> {
        let from = from.to_canonical();
        let named = headers.get("x-forwarded-host").filter(|_| self.trusts(from)).or(headers.get(HOST));
        let host = named
            .and_then(|host| Authority::try_from(host.as_bytes()).ok())
            .filter(|host| self.goes_by(host.host()))
            .ok_or(
                "host not allowed: use the gateway's IP address, or list this name in gateway.allowedHosts",
            )?;
        let relayed = headers.keys().any(|name| is_sign_of_proxy(name.as_str()));
        // A proxy may have taken off the TLS.
        let schemes = [(!self.tls).then_some("http"), (self.tls || relayed).then_some("https")];
        let is_own = |origin: &[u8]| {
            schemes
                .iter()
                .flatten()
                .any(|scheme| origin.eq_ignore_ascii_case(format!("{scheme}://{host}").as_bytes()))
        };
        if !headers.get_all(ORIGIN).iter().all(|origin| is_own(origin.as_bytes())) {
            return Err("origin not allowed: only the gateway's own pages may connect");
        }
        let is_local = from.is_loopback() && !relayed && is_loopback_name(host.host());
        Ok(Caller { address: self.client_address(from, headers), is_local, in_process: false })
    }

    /// The port is free, so that a tunnel can use another.
    fn goes_by(&self, host: &str) -> bool {
        let host = host.trim_end_matches('.').to_ascii_lowercase();
        // No site on the internet can have an address or a LAN's name for its own, or pass for us under TLS.
        let is_on_lan = literal(&host).is_some() || !host.contains('.') || host.ends_with(".local");
        is_loopback_name(&host)
            || self.tls
            || (self.beyond_loopback && is_on_lan)
            || self
                .allowed_hosts
                .iter()
                .chain(&self.tailnet_name)
                .any(|name| name.trim().trim_end_matches('.').eq_ignore_ascii_case(&host))
    }

    /// Each proxy appends whom it heard from, so the list is true from its end up to the first stranger.
    fn client_address(&self, from: IpAddr, headers: &HeaderMap) -> IpAddr {
        let lines = headers.get_all("x-forwarded-for").iter();
        let mut hops = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b',')).rev();
        let mut address = from;
        while self.trusts(address)
            && let Some(hop) = hops.next().and_then(|hop| literal(str::from_utf8(hop).ok()?.trim()))
        {
            address = hop;
        }
        address
    }

    fn trusts(&self, address: IpAddr) -> bool {
        (self.behind_tailscale && address.is_loopback())
            || self.trusted_proxies.iter().any(|range| range.contains(&address))
    }
}

/// The addresses that one party is likely to hold, as one: all of loopback, or an IPv6 /64.
pub fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        address if address.is_loopback() => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

fn is_sign_of_proxy(header: &str) -> bool {
    matches!(header, "forwarded" | "via" | "x-real-ip" | "cf-connecting-ip")
        || header.starts_with("x-forwarded-")
        || header.starts_with("tailscale-")
}

fn is_loopback_name(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || literal(host).is_some_and(|address| address.is_loopback())
}

/// An IP address, with or without brackets and a port.
fn literal(text: &str) -> Option<IpAddr> {
    let with_port = text.parse().map(|address: SocketAddr| address.ip());
    with_port.or_else(|_| text.trim_matches(['[', ']']).parse()).ok().map(|address| address.to_canonical())
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderName;

    use super::*;

    /// The caller's address, `local`, or the first word of the refusal.
    fn judge(site: &Site, from: &str, headers: &str) -> String {
        let fields = headers.split("; ").filter_map(|field| field.split_once(": "));
        let headers =
            fields.map(|(name, value)| (name.parse::<HeaderName>().unwrap(), value.parse().unwrap()));
        match site.caller(from.parse().unwrap(), &headers.collect()) {
            Ok(Caller { is_local: true, .. }) => "local".into(),
            Ok(caller) => caller.address.to_string(),
            Err(reason) => reason.split(' ').next().unwrap().into(),
        }
    }

    #[test]
    fn requests_are_judged_by_their_address_and_headers() {
        let plain = Site::default();
        let lan = Site { beyond_loopback: true, ..Site::default() };
        let tls = Site { tls: true, ..Site::default() };
        let trusted_proxies = vec!["10.0.0.0/8".parse().unwrap()];
        let proxied = Site { allowed_hosts: vec!["Bot.example".into()], trusted_proxies, ..Site::default() };
        #[rustfmt::skip]
        let cases = [
            (&plain, "::ffff:127.0.0.1", "host: [::1]:1", "local"),
            (&plain, "127.0.0.1", "host: localhost; x-forwarded-for: 192.0.2.9", "127.0.0.1"),
            (&plain, "127.0.0.1", "host: other.example; x-forwarded-host: localhost", "host"),
            (&lan, "192.0.2.7", "host: 192.0.2.1:1; origin: http://192.0.2.1:1", "192.0.2.7"),
            (&lan, "192.0.2.7", "host: mini.local:1; origin: http://mini.local:1", "192.0.2.7"),
            (&lan, "192.0.2.7", "host: localhost", "192.0.2.7"),
            (&lan, "192.0.2.7", "host: 192.0.2.1:1; origin: http://192.0.2.2:1", "origin"),
            (&lan, "192.0.2.7", "host: other.example; origin: http://other.example", "host"),
            (&tls, "127.0.0.1", "host: bot.example:1; origin: https://bot.example:1", "127.0.0.1"),
            (&tls, "127.0.0.1", "host: bot.example:1; origin: http://bot.example:1", "origin"),
            (&proxied, "10.0.0.1", "host: bot.example; x-forwarded-for: 127.0.0.1, 192.0.2.9:5, 10.0.0.2", "192.0.2.9"),
            (&proxied, "10.0.0.1", "host: localhost; x-forwarded-for: 192.0.2.9, junk", "10.0.0.1"),
            (&proxied, "10.0.0.1", "host: inner; x-forwarded-host: bot.example; origin: https://bot.example", "10.0.0.1"),
            (&proxied, "192.0.2.7", "host: bot.example; x-forwarded-for: 192.0.2.9", "192.0.2.7"),
        ];
        for (site, from, headers, verdict) in cases {
            assert_eq!(judge(site, from, headers), verdict, "{headers}");
        }
    }
}
