//! The keys to the canvas host. One is the first part of a path, since a cookie would be shared with the gateway's
//! own port, and a web view cannot send a header.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use moltbot_store::SessionKey;
use subtle::ConstantTimeEq;
use uuid::Uuid;

use crate::hub::Peer;
use crate::{Shared, locked};

/// A pass ends with its holder's connection, or after this long without use.
const IDLE_LIFE: Duration = Duration::from_hours(24);

/// What a pass opens. A page can read the pass in its own address, so that one must not also open surfaces.
#[derive(Clone, PartialEq)]
pub enum Sight {
    Pages { agent: String },
    Surfaces { session: SessionKey, node: String },
}

#[derive(Clone)]
pub struct Pass {
    pub key: String,
    pub sight: Sight,
    /// The host's, as the holder knows it.
    pub origin: String,
    connection: Uuid,
    used: Instant,
}

#[derive(Default)]
pub struct Passes(Mutex<Vec<Pass>>);

/// The address below which `peer` finds `sight`, if the host listens.
pub fn issue(shared: &Shared, peer: &Peer, sight: Sight) -> Option<String> {
    /// A node gets its pass just before it joins the hub.
    const JOINING_TIME: Duration = Duration::from_secs(60);

    let origin = shared.canvas.origin(peer.host.as_deref()?)?;
    let mut passes = locked(&shared.canvas.passes.0);
    passes.retain(|pass| pass.is_valid(shared) || pass.used.elapsed() < JOINING_TIME);
    let held = passes.iter().find(|pass| pass.connection == peer.connection && pass.sight == sight);
    let key = held.map(|pass| pass.key.clone()).unwrap_or_else(|| {
        let key = Uuid::new_v4().simple().to_string();
        let (connection, used) = (peer.connection, Instant::now());
        passes.push(Pass { key: key.clone(), sight, origin: origin.clone(), connection, used });
        key
    });
    Some(format!("{origin}/{key}"))
}

pub fn check(shared: &Shared, key: &str) -> Option<Pass> {
    let mut passes = locked(&shared.canvas.passes.0);
    let pass = passes.iter_mut().find(|pass| pass.key.as_bytes().ct_eq(key.as_bytes()).into())?;
    pass.is_valid(shared).then(|| {
        pass.used = Instant::now();
        pass.clone()
    })
}

impl Pass {
    fn is_valid(&self, shared: &Shared) -> bool {
        self.used.elapsed() < IDLE_LIFE && shared.hub.has(|member| member.peer.connection == self.connection)
    }
}
