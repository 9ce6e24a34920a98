//! `cron.*` and `wake`.

use std::collections::BTreeSet;

use moltbot_protocol::{
    CronAdd, CronGet, CronJob, CronList, CronListResult, CronRemove, CronRemoveResult, CronRun,
    CronRunResult, CronRuns, CronRunsResult, CronStatus, CronStatusResult, CronUpdate, ErrorShape, Wake,
    WakeResult,
};
use sha2::{Digest, Sha256};

use super::{Call, Serve, unavailable};
use crate::cron::{Error, book, run};
use crate::heartbeat;

impl Serve for CronStatus {
    async fn serve(self, call: Call) -> Result<CronStatusResult, ErrorShape> {
        Ok(book::status(&call.shared, &book::list(&call.shared).await?))
    }
}

impl Serve for CronList {
    async fn serve(self, call: Call) -> Result<CronListResult, ErrorShape> {
        let all = book::list(&call.shared).await?.into_iter().map(|job| job.shown);
        let all: Vec<_> = all.filter(|job| job.spec.enabled || self.include_disabled).collect();
        let snapshot_revision = hex::encode(Sha256::digest(serde_json::to_vec(&all).map_err(unavailable)?));
        let (total, offset, limit) = (all.len(), self.offset, self.limit.unwrap_or(all.len()).max(1));
        let next_offset = offset.checked_add(limit).filter(|&next| next < total);
        let jobs = all.into_iter().skip(offset).take(limit).collect();
        Ok(CronListResult {
            jobs,
            snapshot_revision,
            total,
            offset,
            limit,
            has_more: next_offset.is_some(),
            next_offset,
        })
    }
}

impl Serve for CronGet {
    async fn serve(self, call: Call) -> Result<CronJob, ErrorShape> {
        Ok(book::get(&call.shared, &self.id).await?.shown)
    }
}

impl Serve for CronRuns {
    async fn serve(self, call: Call) -> Result<CronRunsResult, ErrorShape> {
        let mut entries = book::runs(&call.shared, self.id, self.limit).await?;
        if call.member.peer.protocol == 3 {
            entries.reverse();
        }
        Ok(CronRunsResult { entries })
    }
}

impl Serve for CronAdd {
    async fn serve(self, call: Call) -> Result<CronJob, ErrorShape> {
        Ok(book::add(&call.shared, self, BTreeSet::new()).await?.shown)
    }
}

impl Serve for CronUpdate {
    async fn serve(self, call: Call) -> Result<CronJob, ErrorShape> {
        let edit = |before: &CronAdd| book::patched(before, self.patch);
        Ok(book::update(&call.shared, &self.id, edit, BTreeSet::new()).await?.shown)
    }
}

impl Serve for CronRemove {
    async fn serve(self, call: Call) -> Result<CronRemoveResult, ErrorShape> {
        Ok(CronRemoveResult { ok: true, removed: book::remove(&call.shared, &self.id).await? })
    }
}

impl Serve for CronRun {
    async fn serve(self, call: Call) -> Result<CronRunResult, ErrorShape> {
        let place = call.place_to_wait()?;
        let (answer, task) = run::on_request(&call.shared, &self.id, self.mode, BTreeSet::new()).await?;
        let Some(task) = task.filter(|_| call.member.peer.protocol == 3) else { return Ok(answer) };
        place.wait(task).await.map_err(unavailable)?;
        Ok(CronRunResult { ran: Some(true), enqueued: false, ..answer })
    }
}

impl Serve for Wake {
    async fn serve(self, call: Call) -> Result<WakeResult, ErrorShape> {
        heartbeat::wake(&call.shared, self.text, self.mode, BTreeSet::new()).await?;
        Ok(WakeResult { ok: true })
    }
}

impl From<Error> for ErrorShape {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(_) | Error::Unknown(_) => Self::invalid(error.to_string()),
            Error::Full(_) | Error::Store(_) => unavailable(error),
        }
    }
}
