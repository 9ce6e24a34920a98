//! One run at a time per session, in the order that messages arrived; sessions in parallel.
//!
//! A lane is a queue and the task that drains it. Both exist only while the session has work. Every message
//! enters through [`accept`] and leaves through [`Lanes::finish`] or [`abort`], so those are the places at which
//! a stored inbox would add and remove it.

mod ledger;
mod report;
mod run;

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use moltbot_agent::Ending;
use moltbot_store::SessionKey;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::ledger::Ledger;
use self::report::Report;
use crate::{Shared, describe, limits, locked};

/// A message for the agent. This is all that is needed to run it.
pub struct Inbound {
    /// Also its idempotency key.
    pub run_id: String,
    pub session: SessionKey,
    pub text: String,
    pub sender_may_approve: bool,
}

/// What a question needs to know of the turn that raised it.
pub struct RunningTurn {
    pub run_id: String,
    pub sender_may_approve: bool,
}

pub enum Accepted {
    New,
    /// The same message came before, and is queued or running.
    InFlight,
    /// The same message came before, and its run has ended.
    Ended,
}

#[derive(Debug, thiserror::Error)]
pub enum Refused {
    #[error("this idempotency key was already used for a different message; send it under a new key")]
    Conflict,
    #[error("this session already has {} messages waiting", limits::WAITING_PER_SESSION)]
    Full,
    #[error("the gateway is stopping")]
    Stopping,
}

#[derive(Default)]
pub struct Lanes {
    state: Mutex<State>,
    /// The parent of every run's token.
    stopping: CancellationToken,
    tasks: TaskTracker,
}

#[derive(Default)]
struct State {
    lanes: HashMap<SessionKey, Lane>,
    ledger: Ledger,
}

#[derive(Default)]
struct Lane {
    running: Option<Arc<Job>>,
    waiting: VecDeque<Job>,
}

struct Job {
    message: Inbound,
    acknowledged: CancellationToken,
    stop: CancellationToken,
}

/// Queues a message. Its run waits for `acknowledged`, so that the sender knows the run before its events.
pub fn accept(
    shared: &Arc<Shared>,
    message: Inbound,
    acknowledged: CancellationToken,
) -> Result<Accepted, Refused> {
    let lanes = &shared.lanes;
    let fingerprint = ledger::fingerprint(&message);
    let state = &mut *locked(&lanes.state);
    if let Some(repeat) = state.ledger.recall(&message.run_id, &fingerprint)? {
        return Ok(repeat);
    }
    if lanes.stopping.is_cancelled() {
        return Err(Refused::Stopping);
    }
    let lane = match state.lanes.entry(message.session.clone()) {
        Entry::Occupied(lane) if lane.get().waiting.len() >= limits::WAITING_PER_SESSION => {
            return Err(Refused::Full);
        }
        Entry::Occupied(lane) => lane.into_mut(),
        Entry::Vacant(lane) => {
            lanes.tasks.spawn(drain(shared.clone(), message.session.clone()));
            lane.insert(Lane::default())
        }
    };
    state.ledger.open(&message.run_id, fingerprint);
    lane.waiting.push_back(Job { message, acknowledged, stop: lanes.stopping.child_token() });
    Ok(Accepted::New)
}

/// Stops the run `run_id` of a session, or all of its runs, and returns their ids.
///
/// A queued run ends here. A running one ends once the agent has stored what it had.
pub fn abort(shared: &Shared, session: &SessionKey, run_id: Option<&str>) -> Vec<String> {
    let chosen = |job: &Job| run_id.is_none_or(|id| id == job.message.run_id);
    let state = &mut *locked(&shared.lanes.state);
    let Some(lane) = state.lanes.get_mut(session) else { return Vec::new() };
    let mut aborted = Vec::new();
    if let Some(job) = lane.running.as_deref().filter(|job| chosen(job)) {
        job.stop.cancel();
        aborted.push(job.message.run_id.clone());
    }
    let removed: VecDeque<Job>;
    (removed, lane.waiting) = lane.waiting.drain(..).partition(chosen);
    for Job { message, .. } in removed {
        state.ledger.close(&message.run_id);
        Report::new(&shared.hub, &message).aborted(shared.lanes.stop_reason());
        aborted.push(message.run_id);
    }
    aborted
}

async fn drain(shared: Arc<Shared>, session: SessionKey) {
    while let Some(job) = shared.lanes.next(&session) {
        job.acknowledged.cancelled().await;
        let mut report = Report::new(&shared.hub, &job.message);
        let ending = run::run(&shared.agents, &job, &mut report).await;
        // A client that has seen the ending must find the run over, whatever it asks next.
        shared.lanes.finish(&job.message);
        match ending {
            Ending::Done(reply) => report.done(reply.message.stop_reason),
            Ending::Aborted => report.aborted(shared.lanes.stop_reason()),
            Ending::Failed(error) => report.failed(describe(&error)),
        }
    }
}

impl Lanes {
    /// Refuses new messages, aborts every run, and waits until each has had its ending.
    pub async fn stop(&self) {
        // Under the lock, so that no lane is opened after the wait has begun.
        {
            let _state = locked(&self.state);
            self.stopping.cancel();
        }
        self.tasks.close();
        self.tasks.wait().await;
    }

    pub fn running(&self, session: &SessionKey) -> Option<RunningTurn> {
        let state = locked(&self.state);
        let message = &state.lanes.get(session)?.running.as_ref()?.message;
        Some(RunningTurn { run_id: message.run_id.clone(), sender_may_approve: message.sender_may_approve })
    }

    /// Promotes a session's next message, or frees its lane if there is none.
    fn next(&self, session: &SessionKey) -> Option<Arc<Job>> {
        let mut state = locked(&self.state);
        let lane = state.lanes.get_mut(session)?;
        lane.running = lane.waiting.pop_front().map(Arc::new);
        let job = lane.running.clone();
        if job.is_none() {
            state.lanes.remove(session);
        }
        job
    }

    fn finish(&self, message: &Inbound) {
        let mut state = locked(&self.state);
        state.ledger.close(&message.run_id);
        if let Some(lane) = state.lanes.get_mut(&message.session) {
            lane.running = None;
        }
    }

    fn stop_reason(&self) -> &'static str {
        if self.stopping.is_cancelled() { "shutdown" } else { "rpc" }
    }
}
