//! Measures the time during which at least one of several things is going on.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

#[derive(Default)]
pub struct Stopwatch(Mutex<State>);

#[derive(Default)]
struct State {
    before: Duration,
    since: Option<Instant>,
    running: usize,
}

/// The stopwatch runs until the last of these is dropped.
pub struct Running<'a>(&'a Stopwatch);

impl Stopwatch {
    pub fn start(&self) -> Running<'_> {
        let mut state = self.state();
        state.running += 1;
        state.since.get_or_insert_with(Instant::now);
        Running(self)
    }

    pub fn total(&self) -> Duration {
        let state = self.state();
        state.before + state.since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let state = &mut *self.0.state();
        state.running -= 1;
        if let Some(since) = state.since.take_if(|_| state.running == 0) {
            state.before += since.elapsed();
        }
    }
}
