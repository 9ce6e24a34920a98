//! Starts the jobs that are due, and sleeps until the next one is.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{Error, Job, book, run};
use crate::{Shared, describe};

/// A clock that goes back by less than this repeats no run. One that goes back further was wrong.
const CORRECTION_MS: i64 = 3 * 60 * 60 * 1000;
const RETRY_TIME: SignedDuration = SignedDuration::from_secs(30);

/// Only the gateway that holds the state folder runs jobs by the clock.
pub fn is_enabled(shared: &Shared) -> bool {
    let config = shared.config();
    let is_skipped = config.env.get("MOLTBOT_SKIP_CRON").is_some_and(|value| !matches!(value, "" | "0"));
    shared.lanes.is_durable() && config.cron.is_enabled() && !is_skipped
}

pub async fn keep_time(shared: Arc<Shared>) {
    let (cron, mut reloads) = (&shared.cron, shared.reloads());
    while !shared.lanes.is_stopping() {
        let next = start_due(&shared).await.unwrap_or_else(|error| {
            tracing::error!("jobs cannot be started: {}", describe(&error));
            cron.clock.now().checked_add(RETRY_TIME).ok()
        });
        tokio::select! {
            () = cron.clock.rest(next) => {}
            () = cron.changed.notified() => {}
            _ = reloads.changed() => {}
        }
    }
}

/// Returns when the next job is due.
async fn start_due(shared: &Arc<Shared>) -> Result<Option<Timestamp>, Error> {
    let _alone = shared.cron.editing.lock().await;
    let (now, is_enabled) = (shared.cron.now_ms(), is_enabled(shared));
    let mut upcoming = Vec::new();
    for mut job in book::all(shared).await? {
        if job.run_id.is_some() {
            run::take_up(shared, job);
        } else if is_enabled && job.is_due(now) {
            run::begin(shared, job).await?;
        } else if is_enabled {
            realign(shared, &mut job, now).await?;
            upcoming.extend(job.shown.state.next_run_at_ms);
        }
    }
    Ok(upcoming.into_iter().min().and_then(|next| Timestamp::from_millisecond(next).ok()))
}

/// Follows a clock that was set back, and an owner who has moved to another zone.
async fn realign(shared: &Shared, job: &mut Job, now: i64) -> Result<(), Error> {
    let (Some(next), Ok(timing)) = (job.shown.state.next_run_at_ms, job.timing(shared)) else {
        return Ok(());
    };
    let latest = job.shown.state.last_run_at_ms.unwrap_or(job.shown.created_at_ms);
    let expected = timing.next(if (now..now + CORRECTION_MS).contains(&latest) { latest } else { now });
    if expected != Some(next) {
        job.set_next(shared, expected);
        book::save(shared, job).await?;
    }
    Ok(())
}
