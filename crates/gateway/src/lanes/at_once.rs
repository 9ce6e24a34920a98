//! The commands that pass a session's queue, and so act while a turn runs.

use std::sync::Arc;

use moltbot_agent::Event;
use tokio_util::sync::DropGuard;

use super::ending::Closing;
use super::lane::Job;
use super::report::Report;
use super::{End, Following};
use crate::commands::Invocation;
use crate::{Shared, describe, locked};

/// Acts before it returns, so that the sender's next message finds the effect. Dropping `admitting` lets other
/// senders' messages in meanwhile.
pub(super) async fn answer(shared: &Arc<Shared>, job: Job, admitting: DropGuard) -> Following {
    let (job, shared) = (Arc::new(job), shared.clone());
    locked(&shared.lanes.state).jobs.insert(job.message().run_id.clone(), job.clone());
    shared.lanes.arrivals.notify_waiters();
    drop(admitting);
    let reply = match Invocation::of(job.message()) {
        Some(command) => command.answer(&shared).await,
        None => Ok(String::new()),
    };
    let following = job.follow();
    shared.lanes.tasks.clone().spawn(async move {
        job.acknowledged.cancelled().await;
        let mut report = Report::new(shared.clone(), job);
        report.start(false);
        let end = match reply {
            Ok(text) => {
                report.record(Event::Text(&text));
                End::Done { is_cut_short: false }
            }
            Err(error) => End::Failed { error: describe(&*error) },
        };
        Closing::begin(&shared, vec![report], &end, None).finish(&shared).await;
    });
    following
}
