//! Work that has been accepted waits for room on a full disk, instead of failing or waiting for a restart.

use std::time::Duration;

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// The pauses between the attempts at one piece of work.
pub struct Retry<'a> {
    /// Names the work in the log.
    what: String,
    stop: &'a CancellationToken,
    pause: Duration,
}

impl<'a> Retry<'a> {
    pub fn new(what: String, stop: &'a CancellationToken) -> Self {
        Self { what, stop, pause: FIRST_PAUSE }
    }

    /// Pauses if `error` is a full disk, and returns whether to try again.
    pub async fn after(&mut self, error: &moltbot_store::Error) -> bool {
        if !error.is_disk_full() {
            return false;
        }
        if self.pause == FIRST_PAUSE {
            tracing::error!("{} waits for room on the disk: {error}", self.what);
        }
        let is_due = self.stop.run_until_cancelled(sleep(self.pause)).await.is_some();
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
        is_due
    }
}
