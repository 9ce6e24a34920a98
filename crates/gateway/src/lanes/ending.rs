//! The one way out for a message: its outcome replaces it in the inbox, and only then is anybody told.
//! A reply for a chat enters the outbox in the same transaction, so no crash can lose or repeat it.

use std::sync::Arc;

use moltbot_store::inbox::{self, Ended};
use moltbot_store::{Connection, Pending};

use super::lane::Job;
use super::report::Report;
use super::{Answer, End, Outcome, database};
use crate::{Shared, locked, outbox};

/// Runs whose outcomes are on their way to the disk.
pub(super) struct Closing {
    runs: Vec<(Report, Outcome)>,
    /// Those of the outbox that get a reply.
    lines: Vec<String>,
    stored: Pending<()>,
}

/// Ends messages that have been taken out of their queue.
pub(super) fn abort_queued(shared: &Arc<Shared>, jobs: Vec<Arc<Job>>, reason: &str) {
    if jobs.is_empty() {
        return;
    }
    let reports = jobs.into_iter().map(|job| Report::new(shared.clone(), job)).collect();
    let closing = Closing::begin(shared, reports, &End::Aborted { reason: reason.into() }, None);
    let owned = shared.clone();
    shared.lanes.tasks.spawn(async move { closing.finish(&owned).await });
}

impl Closing {
    /// With an `answer`, the agent's write to the index is about to follow, and shares the sync.
    pub fn begin(shared: &Shared, reports: Vec<Report>, end: &End, answer: Option<Answer>) -> Self {
        let with_outcome = |report: Report| {
            let outcome = Outcome { answer: answer.clone().map(Box::new), ..report.outcome(end.clone()) };
            (report, outcome)
        };
        let runs: Vec<_> = reports.into_iter().map(with_outcome).collect();
        let agents = shared.agents();
        let to_store = |(report, outcome): &(Report, Outcome)| {
            let text = agents.broker().masker().mask(&outcome.text).into_owned();
            let outcome = serde_json::to_string(&Outcome { text, ..outcome.clone() })?;
            Ok(Ended { run_id: report.run_id().to_owned(), outcome })
        };
        let ended: serde_json::Result<_> = runs.iter().map(to_store).collect();
        let mut replies: Vec<_> =
            runs.iter().filter_map(|(report, outcome)| Some((report.job.reply()?, outcome))).collect();
        // Runs that shared a turn answer once.
        replies.dedup_by(|(later, _), (earlier, _)| later.destination.is_same_place(&earlier.destination));
        let lines = replies.iter().map(|(reply, _)| reply.destination.line()).collect();
        let replies: Vec<_> =
            replies.into_iter().map(|(reply, outcome)| reply.write(shared, outcome)).collect();
        let write = move |connection: &Connection| {
            inbox::end(connection, ended?)?;
            replies.into_iter().try_for_each(|queue| queue(connection))
        };
        let database = database(shared);
        Self {
            runs,
            lines,
            stored: if answer.is_some() { database.write_with_next(write) } else { database.write(write) },
        }
    }

    pub async fn finish(self, shared: &Arc<Shared>) {
        if let Err(error) = self.stored.await {
            tracing::error!("the inbox still holds a message whose run has ended: {error}");
        }
        self.lines.into_iter().for_each(|line| outbox::wake(shared, line));
        for (report, outcome) in self.runs {
            locked(&shared.lanes.state).jobs.remove(report.run_id());
            report.end(outcome);
        }
    }
}
