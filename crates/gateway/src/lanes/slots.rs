//! The cap on turns over all sessions. Sessions get their places in the order in which they asked.

use std::sync::Mutex;

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::locked;

pub(super) struct Slots {
    free: Semaphore,
    /// Free or taken.
    count: Mutex<u32>,
}

impl Default for Slots {
    fn default() -> Self {
        Self { free: Semaphore::new(0), count: Mutex::new(0) }
    }
}

impl Slots {
    /// Waits for a place. `cap` is asked each time, because the config can change.
    pub async fn take(&self, cap: impl Fn() -> u32) -> Option<SemaphorePermit<'_>> {
        loop {
            {
                let (cap, mut count) = (cap(), locked(&self.count));
                self.free.add_permits(cap.saturating_sub(*count) as usize);
                *count = cap.max(*count);
                *count -= self.free.forget_permits((*count - cap) as usize) as u32;
            }
            let slot = self.free.acquire().await.ok()?;
            let mut count = locked(&self.count);
            if *count <= cap() {
                return Some(slot);
            }
            *count -= 1;
            slot.forget();
        }
    }
}
