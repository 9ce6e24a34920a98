//! The cap on turns over all sessions. Sessions get their places in the order in which they asked.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::locked;

pub struct Slots {
    free: Semaphore,
    /// Free or taken.
    count: Mutex<u32>,
    /// How many are held by turns that only wait for others, and so are not counted.
    lent: AtomicU32,
}

impl Default for Slots {
    fn default() -> Self {
        Self { free: Semaphore::new(0), count: Mutex::new(0), lent: AtomicU32::new(0) }
    }
}

impl Slots {
    /// Makes room for one more turn, until [`Self::take_back`].
    pub fn lend(&self) {
        let mut count = locked(&self.count);
        self.lent.fetch_add(1, Ordering::Relaxed);
        *count = count.saturating_add(1);
        self.free.add_permits(1);
    }

    /// No turn is stopped for it: the next place to come free is dropped.
    pub fn take_back(&self) {
        self.lent.fetch_sub(1, Ordering::Relaxed);
    }

    /// Waits for a place. `cap` is asked each time, because the config can change.
    pub async fn take(&self, cap: impl Fn() -> u32) -> Option<SemaphorePermit<'_>> {
        let cap = || cap().saturating_add(self.lent.load(Ordering::Relaxed));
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
