//! The tickets in sign-in links. An address ends up in histories and logs, so one works once, and not for long.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Duration;

use moltbot_protocol::Invitation;
use uuid::Uuid;

use super::hash;
use crate::{locked, now_ms};

const LIFETIME: Duration = Duration::from_secs(15 * 60);
const MOST: usize = 32;

/// The hash of each, and when it lapses.
#[derive(Default)]
pub struct Tickets(Mutex<VecDeque<([u8; 32], u64)>>);

impl Tickets {
    pub fn issue(&self) -> Invitation {
        let ticket = Uuid::new_v4().simple().to_string();
        let expires_at_ms = now_ms() + LIFETIME.as_millis() as u64;
        let mut all = locked(&self.0);
        all.truncate(MOST - 1);
        all.push_front((hash(&ticket), expires_at_ms));
        Invitation { ticket, expires_at_ms }
    }

    /// Whether `shown` was good until now.
    pub fn redeem(&self, shown: &str) -> bool {
        let (mut all, shown) = (locked(&self.0), hash(shown));
        let place = all.iter().position(|&(ticket, lapses)| ticket == shown && now_ms() < lapses);
        place.and_then(|place| all.remove(place)).is_some()
    }

    pub fn withdraw_all(&self) {
        locked(&self.0).clear();
    }
}
