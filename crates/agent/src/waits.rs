//! The time that a turn has spent waiting for its owner or for another session, which no limit counts.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use moltbot_broker::Run;
use tokio::time::{Instant, sleep};

/// The least time between two looks at a clock that has stopped just short of its limit.
const RESOLUTION: Duration = Duration::from_millis(50);

#[derive(Clone, Default)]
pub(crate) struct Waits(Arc<Mutex<Tally>>);

#[derive(Default)]
struct Tally {
    finished: Duration,
    /// When the present wait began, and how many runs share it.
    open: Option<(Instant, usize)>,
}

pub(crate) struct Pause(Waits);

impl Drop for Pause {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Waits {
    /// Counts the waits of `run` for as long as it lives.
    pub fn follow(&self, run: &Run) {
        let (waits, mut waiting) = (self.clone(), run.waiting());
        tokio::spawn(async move {
            while waiting.wait_for(|&waiting| waiting).await.is_ok() {
                let _pause = waits.pause();
                let _ = waiting.wait_for(|&waiting| !waiting).await;
            }
        });
    }

    /// Counts a wait until the result is dropped.
    pub fn pause(&self) -> Pause {
        self.tally().open.get_or_insert((Instant::now(), 0)).1 += 1;
        Pause(self.clone())
    }

    /// Includes a wait that is still going on.
    pub fn total(&self) -> Duration {
        let tally = self.tally();
        tally.finished + tally.open.map_or(Duration::ZERO, |(since, _)| since.elapsed())
    }

    /// Sleeps until `limit` has passed, waits apart.
    pub async fn sleep(&self, limit: Duration) {
        let start = Instant::now();
        while let Some(left) = limit.checked_sub(start.elapsed().saturating_sub(self.total())) {
            sleep(left.max(RESOLUTION)).await;
        }
    }

    fn close(&self) {
        let mut tally = self.tally();
        match tally.open.take() {
            Some((since, runs @ 2..)) => tally.open = Some((since, runs - 1)),
            Some((since, _)) => tally.finished += since.elapsed(),
            None => {}
        }
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
