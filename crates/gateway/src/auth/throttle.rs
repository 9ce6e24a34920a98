//! The limit on wrong guesses at the shared secret.
//!
//! A success forgives nothing, or an honest client would keep clearing the count for a guesser beside it.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::Duration;

use tokio::time::Instant;

use super::Caller;
use super::site::network;
use crate::limits;

#[derive(Default)]
pub struct Throttle {
    by_network: HashMap<IpAddr, Failures>,
    /// Of everyone who is not local, so that having many addresses buys few guesses.
    remote: Option<Failures>,
}

impl Throttle {
    /// How long `caller` is still locked out.
    pub fn wait(&self, caller: Caller, now: Instant) -> Option<Duration> {
        let own = self.by_network.get(&network(caller.address));
        let shared = self.remote.as_ref().filter(|_| !caller.is_local);
        let locks = own.into_iter().chain(shared).filter(|it| it.left == 0 && it.until > now);
        locks.map(|it| it.until - now).max()
    }

    /// The shared limit admits only so many failures in a lockout's time, which bounds the table.
    pub fn fail(&mut self, caller: Caller, now: Instant) {
        self.by_network.retain(|_, failures| failures.until > now);
        let own = self.by_network.entry(network(caller.address));
        if own.or_insert(Failures::none(limits::FAILED_LOGINS, now)).add(now) {
            tracing::warn!("too many failed logins from {}; it is locked out for a while", caller.address);
        }
        if !caller.is_local {
            self.remote.take_if(|failures| failures.until <= now);
            if self.remote.get_or_insert(Failures::none(limits::FAILED_REMOTE_LOGINS, now)).add(now) {
                tracing::warn!(
                    "too many failed logins from other machines; for a while they need device tokens"
                );
            }
        }
    }
}

struct Failures {
    left: u32,
    /// When the count is forgotten, or with none left, when the lockout ends.
    until: Instant,
}

impl Failures {
    fn none(allowed: u32, now: Instant) -> Self {
        Self { left: allowed, until: now + limits::LOGIN_WINDOW }
    }

    /// Answers whether a lockout begins.
    fn add(&mut self, now: Instant) -> bool {
        self.left = self.left.saturating_sub(1);
        if self.left == 0 {
            self.until = now + limits::LOCKOUT_TIME;
        }
        self.left == 0
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    fn remote(address: impl Into<IpAddr>) -> Caller {
        Caller { address: address.into(), is_local: false, in_process: false }
    }

    #[test]
    fn one_network_is_locked_out_in_every_spelling_and_not_for_ever() {
        let pairs =
            [("192.0.2.1", "::ffff:192.0.2.1"), ("2001:db8::1", "2001:DB8:0::2"), ("127.0.0.2", "::1")];
        for (one, other) in pairs {
            let [one, other] = [one, other].map(|text| remote(text.parse::<IpAddr>().unwrap()));
            let (mut throttle, now) = (Throttle::default(), Instant::now());
            for _ in 0..limits::FAILED_LOGINS {
                assert_eq!(throttle.wait(other, now), None);
                throttle.fail(one, now);
            }
            assert_eq!(throttle.wait(other, now), Some(limits::LOCKOUT_TIME));
            assert_eq!(throttle.wait(remote([192, 0, 2, 2]), now), None);
            assert_eq!(throttle.wait(other, now + limits::LOCKOUT_TIME), None);
        }
    }

    #[test]
    fn many_addresses_buy_few_guesses_and_little_memory() {
        let (mut throttle, start) = (Throttle::default(), Instant::now());
        let mut guesses = 0;
        for n in 0..36_000 {
            let (caller, now) = (remote(Ipv4Addr::from_bits(n)), start + Duration::from_millis(100) * n);
            if throttle.wait(caller, now).is_none() {
                throttle.fail(caller, now);
                guesses += 1;
            }
            assert!(throttle.by_network.len() <= limits::FAILED_REMOTE_LOGINS as usize);
            assert_eq!(throttle.wait(Caller::IN_PROCESS, now), None);
        }
        assert_eq!(guesses, 1200);
    }
}
