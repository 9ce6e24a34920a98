//! Who gets in.
//!
//! `site` says where a request comes from. The shared secret is checked here alone, under the `throttle`, for
//! `bearer` on HTTP and for `admit` on a socket. Devices are kept in the `registry`, and wait in `requests`.

mod admit;
mod bearer;
mod code;
mod registry;
mod requests;
mod site;
mod throttle;
mod tickets;

use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::HeaderMap;
use moltbot_config::{Config, Secret};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio::time::{Instant, sleep};

pub use self::admit::admit;
pub use self::bearer::{Owner, bearer};
pub use self::code::{new_code, typed_code};
pub use self::registry::Registry;
pub use self::site::{Caller, Site, network};
use crate::allowance::Strangers;
use crate::{Shared, locked};

/// Lets a client that has just changed the secret hear that it worked.
const OLD_SECRET_GRACE: Duration = Duration::from_secs(1);

pub struct Auth {
    /// Comparing digests hides the secret's length as well as its content.
    secret: Mutex<[u8; 32]>,
    throttle: Mutex<throttle::Throttle>,
    /// Its lock is the [`Registry`]'s.
    requests: tokio::sync::Mutex<requests::Requests>,
    site: Mutex<Site>,
    pub strangers: Strangers,
    pub tickets: tickets::Tickets,
}

pub enum Denied {
    Wrong,
    /// The guess was not judged. The caller may try again after this long.
    Throttled(Duration),
}

impl Auth {
    pub fn new(secret: &Secret) -> Self {
        Self {
            secret: hash(secret.expose()).into(),
            throttle: Mutex::default(),
            requests: Default::default(),
            site: Mutex::default(),
            strangers: Strangers::default(),
            tickets: Default::default(),
        }
    }

    pub fn set_site(&self, site: Site) {
        *locked(&self.site) = site;
    }

    /// Judges a request that arrived from the socket address `from`.
    pub fn caller(&self, from: IpAddr, headers: &HeaderMap) -> Result<Caller, &'static str> {
        locked(&self.site).caller(from, headers)
    }

    /// Takes what can change without a restart, and answers whether the secret did.
    fn adopt(&self, config: &Config) -> Result<bool, moltbot_config::Error> {
        let (access, secret) = (config.gateway_access()?, hash(config.gateway_secret()?.expose()));
        let mut site = locked(&self.site);
        (site.allowed_hosts, site.trusted_proxies) = (access.allowed_hosts, access.trusted_proxies);
        Ok(std::mem::replace(&mut *locked(&self.secret), secret) != secret)
    }

    pub fn is_secret(&self, shown: &str) -> bool {
        hash(shown).ct_eq(&*locked(&self.secret)).into()
    }

    fn check_secret(&self, caller: Caller, shown: &[&str]) -> Result<(), Denied> {
        self.attempt(caller, shown.iter().any(|shown| self.is_secret(shown)))
    }

    /// Counts a guess at any secret. The throttle stays locked throughout, so that guesses made at once all count.
    pub fn attempt(&self, caller: Caller, is_right: bool) -> Result<(), Denied> {
        let (mut throttle, now) = (locked(&self.throttle), Instant::now());
        if let Some(wait) = throttle.wait(caller, now) {
            return Err(Denied::Throttled(wait));
        }
        if is_right {
            return Ok(());
        }
        throttle.fail(caller, now);
        Err(Denied::Wrong)
    }
}

/// Keeps the secret, names and proxies in step with the config. Whoever had only the old secret is shown out.
pub async fn follow_config(shared: Arc<Shared>) {
    let mut reloads = shared.reloads();
    while reloads.changed().await.is_ok() {
        match shared.auth.adopt(&shared.config()) {
            Ok(false) => {}
            Ok(true) => {
                shared.auth.tickets.withdraw_all();
                let mut members = shared.hub.members();
                members.retain(|member| member.peer.device_id.is_none() && !member.peer.in_process);
                sleep(OLD_SECRET_GRACE).await;
                members.iter().for_each(|member| member.dismiss("gateway auth changed"));
            }
            Err(error) => tracing::warn!("the gateway keeps its earlier access settings: {error}"),
        }
    }
}

fn hash(secret: &str) -> [u8; 32] {
    Sha256::digest(secret).into()
}

pub fn too_many_attempts(wait: Duration) -> String {
    format!("too many failed authentication attempts; try again in {} s", wait.as_secs() + 1)
}
