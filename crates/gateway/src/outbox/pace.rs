//! When an app may next be called, for each chat and for each account.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use moltbot_channels::{Abilities, ChatKind};
use tokio::time::{Instant, sleep_until};

use super::Destination;
use crate::locked;

/// Beyond this an app's word is not taken, as nothing would still be worth sending.
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 60 * 60);

/// By line, or by account. Only times to come are kept.
#[derive(Default)]
pub(super) struct Pace(Mutex<HashMap<String, Instant>>);

impl Pace {
    /// Waits until both the chat and its account are free, and takes the account's turn.
    pub async fn wait(&self, to: &Destination, abilities: &Abilities) {
        while let Err(free_at) = self.try_take(to, abilities) {
            sleep_until(free_at).await;
        }
    }

    /// Notes that a call has just ended.
    pub fn rest(&self, to: &Destination, abilities: &Abilities) {
        self.pause(to, gap(to, abilities), false);
    }

    pub fn pause(&self, to: &Destination, wait: Duration, whole_account: bool) {
        let (mut times, now) = (locked(&self.0), Instant::now());
        times.retain(|_, free_at| *free_at > now);
        let key = if whole_account { to.account.to_string() } else { to.line() };
        let free_at = times.entry(key).or_insert(now);
        *free_at = (now + wait.min(LONGEST_PAUSE)).max(*free_at);
    }

    /// Whether the wait is longer than the app's usual pace makes it.
    pub fn is_paused(&self, to: &Destination, abilities: &Abilities) -> bool {
        let usual = gap(to, abilities).max(abilities.account_pace);
        free_at(&locked(&self.0), to) > Some(Instant::now() + usual)
    }

    fn try_take(&self, to: &Destination, abilities: &Abilities) -> Result<(), Instant> {
        let (mut times, now) = (locked(&self.0), Instant::now());
        if let Some(later) = free_at(&times, to).filter(|free_at| *free_at > now) {
            return Err(later);
        }
        times.insert(to.account.to_string(), now + abilities.account_pace);
        Ok(())
    }
}

fn free_at(times: &HashMap<String, Instant>, to: &Destination) -> Option<Instant> {
    times.get(&to.line()).max(times.get(&to.account.to_string())).copied()
}

fn gap(to: &Destination, abilities: &Abilities) -> Duration {
    if to.kind == ChatKind::Direct { abilities.direct_pace } else { abilities.group_pace }
}
