//! Keeps one compiler running between programs, since much of a cold compilation is Node warming up.

use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::task::AbortHandle;

use crate::driver::{Driver, Toolchain};
use crate::project::{Built, Goal, Project};
use crate::{Error, within_time};

/// Long enough for a model to mend its program. The process holds a few hundred megabytes.
const IDLE_TIME: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct Warm(Arc<Mutex<Option<Resting>>>);

struct Resting {
    driver: Driver,
    expiry: AbortHandle,
}

impl Warm {
    /// The driver is taken out while it works, so a failure, the time limit or a dropped future all end it.
    pub async fn build(
        &self,
        toolchain: &Toolchain,
        scratch: &Path,
        project: &Project,
        goal: Goal,
    ) -> Result<Built, Error> {
        let mut place = self.0.lock().await;
        let cold = || async { Driver::start(toolchain, scratch)?.build(project, goal).await };
        let work = async {
            let Some(Resting { driver, expiry }) = place.take() else { return cold().await };
            expiry.abort();
            match driver.build(project, goal).await {
                // It may have been killed while it rested.
                Err(_) => cold().await,
                built => built,
            }
        };
        let (driver, built) = within_time(work).await?;
        let expiry = tokio::spawn(expire(Arc::downgrade(&self.0))).abort_handle();
        *place = Some(Resting { driver, expiry });
        Ok(built)
    }
}

async fn expire(place: Weak<Mutex<Option<Resting>>>) {
    tokio::time::sleep(IDLE_TIME).await;
    if let Some(place) = place.upgrade() {
        place.lock().await.take();
    }
}
