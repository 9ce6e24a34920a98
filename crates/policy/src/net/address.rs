//! Which addresses belong to the public internet.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{Ipv4Net, Ipv6Net};

/// Set aside for benchmarks, and handed out by proxies that answer every DNS query themselves.
const FAKE_IP: Ipv4Net = v4([198, 18, 0, 0], 15);

const NOT_PUBLIC_V4: &[Ipv4Net] = &[
    v4([0, 0, 0, 0], 8),
    v4([10, 0, 0, 0], 8),
    v4([100, 64, 0, 0], 10),
    v4([127, 0, 0, 0], 8),
    // Azure's platform address, the only one of its kind outside the reserved ranges.
    v4([168, 63, 129, 16], 32),
    v4([169, 254, 0, 0], 16),
    v4([172, 16, 0, 0], 12),
    v4([192, 0, 0, 0], 24),
    v4([192, 0, 2, 0], 24),
    v4([192, 88, 99, 0], 24),
    v4([192, 168, 0, 0], 16),
    FAKE_IP,
    v4([198, 51, 100, 0], 24),
    v4([203, 0, 113, 0], 24),
    v4([224, 0, 0, 0], 3),
];

const GLOBAL_V6: Ipv6Net = v6(0x2000, 0, 3);
const NOT_PUBLIC_V6: &[Ipv6Net] = &[v6(0x2001, 0, 23), v6(0x2001, 0xdb8, 32), v6(0x3fff, 0, 20)];
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);
const SIX_TO_FOUR: Ipv6Net = v6(0x2002, 0, 16);

pub(super) fn is_public(address: IpAddr) -> bool {
    match destination(address) {
        IpAddr::V4(address) => !NOT_PUBLIC_V4.iter().any(|range| range.contains(&address)),
        IpAddr::V6(address) => {
            GLOBAL_V6.contains(&address) && !NOT_PUBLIC_V6.iter().any(|range| range.contains(&address))
        }
    }
}

pub(super) fn is_fake(address: IpAddr) -> bool {
    matches!(address.to_canonical(), IpAddr::V4(address) if FAKE_IP.contains(&address))
}

/// Whether traffic to the address stays on this machine or its own network.
pub fn is_private(address: IpAddr) -> bool {
    !is_public(address) && !is_fake(address)
}

/// Where packets end up: several IPv6 ranges only wrap an IPv4 address.
pub(super) fn destination(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(outer) if NAT64.contains(&outer) => Ipv4Addr::from_bits(outer.to_bits() as u32).into(),
        IpAddr::V6(outer) if SIX_TO_FOUR.contains(&outer) => {
            Ipv4Addr::from_bits((outer.to_bits() >> 80) as u32).into()
        }
        plain => plain,
    }
}

const fn v4([a, b, c, d]: [u8; 4], prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, d), prefix)
}

const fn v6(first: u16, second: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, 0), prefix)
}
