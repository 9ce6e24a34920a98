//! One session's queue, and the task that works through it.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use moltbot_config::QueueMode;
use moltbot_store::SessionKey;
use tokio::sync::{Mutex, watch};
use tokio_util::sync::CancellationToken;

use super::follow::News;
use super::message::Envelope;
use super::{Following, Inbound, State, ending, run};
use crate::outbox::Reply;
use crate::{Shared, limits, locked};

/// A message whose run has not ended.
pub(super) struct Job {
    pub envelope: Envelope,
    /// If it was found in the inbox at start-up, how often earlier gateways had found it there and run it.
    pub tries: Option<u32>,
    pub news: watch::Sender<News>,
    pub acknowledged: CancellationToken,
}

#[derive(Default)]
pub(super) struct Lane {
    pub turn: Option<Turn>,
    /// Held during a turn. It is fair, so whoever asks for it gets in before the next one.
    pub floor: Arc<Mutex<()>>,
    pub waiting: VecDeque<Arc<Job>>,
}

pub(super) struct Turn {
    /// The message that began it, and those that joined.
    pub jobs: Vec<Arc<Job>>,
    stop: Arc<Stop>,
}

#[derive(Default)]
pub(super) struct Stop {
    pub token: CancellationToken,
    pub reason: OnceLock<&'static str>,
}

pub(super) fn enqueue(shared: &Arc<Shared>, job: Job) -> Following {
    let following = job.follow();
    enqueue_all(shared, [job]);
    following
}

/// All at once, so that the first one's turn finds the rest waiting.
pub(super) fn enqueue_all(shared: &Arc<Shared>, jobs: impl IntoIterator<Item = Job>) {
    let State { lanes, jobs: by_run_id, .. } = &mut *locked(&shared.lanes.state);
    for job in jobs.into_iter().map(Arc::new) {
        let message = job.message();
        let lane = lanes.entry(message.session.clone()).or_insert_with(|| {
            shared.lanes.tasks.spawn(work(shared.clone(), message.session.clone()));
            Lane::default()
        });
        if job.envelope.mode == QueueMode::Interrupt {
            lane.abort(shared, "interrupt", |earlier| {
                message.may_stop(earlier.message()) && !earlier.message().is_reset()
            });
        }
        by_run_id.insert(message.run_id.clone(), job.clone());
        lane.waiting.push_back(job);
    }
    shared.lanes.arrivals.notify_waiters();
}

async fn work(shared: Arc<Shared>, session: SessionKey) {
    let lanes = &shared.lanes;
    while let Some((job, floor)) = first_waiting(&shared, &session) {
        // The message stays in the queue meanwhile, where it can be aborted like any other.
        let ready = async {
            job.acknowledged.cancelled().await;
            let is_suspect = job.tries >= Some(limits::TRIES_IN_COMPANY);
            let alone = if is_suspect { Some(lanes.quarantine.lock().await) } else { None };
            let slot = lanes.slots.take(|| shared.config().queue.max_concurrent).await;
            (alone, slot, floor.lock().await)
        };
        let Some(_held) = lanes.draining.run_until_cancelled(ready).await else { return };
        if let Some(stop) = begin_turn(&shared, &job) {
            run::run(&shared, job, &stop).await;
        }
    }
}

/// Frees the lane if there is none.
fn first_waiting(shared: &Shared, session: &SessionKey) -> Option<(Arc<Job>, Arc<Mutex<()>>)> {
    let mut state = locked(&shared.lanes.state);
    let lane = state.lanes.get(session)?;
    let first = lane.waiting.front().map(|job| (job.clone(), lane.floor.clone()));
    if first.is_none() {
        state.lanes.remove(session);
    }
    first
}

/// `None` if the message no longer waits, or the gateway is stopping.
fn begin_turn(shared: &Shared, job: &Arc<Job>) -> Option<Arc<Stop>> {
    let mut state = locked(&shared.lanes.state);
    let lane = state.lanes.get_mut(&job.message().session)?;
    let job = lane
        .waiting
        .pop_front_if(|first| Arc::ptr_eq(first, job) && !shared.lanes.draining.is_cancelled())?;
    Some(lane.turn.insert(Turn { jobs: vec![job], stop: Arc::default() }).stop.clone())
}

impl Lane {
    /// Stops the chosen runs and returns their ids. A running one ends once the agent has stored what it had.
    pub fn abort(
        &mut self,
        shared: &Arc<Shared>,
        reason: &'static str,
        chosen: impl Fn(&Job) -> bool,
    ) -> Vec<String> {
        let queued = self.take_waiting(&chosen);
        let running = self.stop_turn(reason, chosen);
        let run_ids = running.iter().chain(&queued).map(|job| job.message().run_id.clone()).collect();
        ending::abort_queued(shared, queued, reason);
        run_ids
    }

    /// Stops the turn if any of its messages is chosen, and returns them all.
    pub fn stop_turn(&self, reason: &'static str, chosen: impl Fn(&Job) -> bool) -> &[Arc<Job>] {
        let Some(turn) = self.turn.as_ref().filter(|turn| turn.jobs.iter().any(|job| chosen(job))) else {
            return &[];
        };
        turn.stop.reason.get_or_init(|| reason);
        turn.stop.token.cancel();
        &turn.jobs
    }

    pub fn take_waiting(&mut self, mut chosen: impl FnMut(&Job) -> bool) -> Vec<Arc<Job>> {
        let taken: VecDeque<_>;
        (taken, self.waiting) = self.waiting.drain(..).partition(|job| chosen(job));
        taken.into()
    }

    /// Moves the chosen messages into the turn, unless that is being stopped.
    pub fn join_turn(&mut self, mut chosen: impl FnMut(&Job) -> bool) -> Vec<Arc<Job>> {
        let Some(mut turn) = self.turn.take_if(|turn| !turn.stop.token.is_cancelled()) else {
            return Vec::new();
        };
        let mut places = turn.jobs.len()..limits::MESSAGES_PER_TURN;
        let joining = self.take_waiting(|job| chosen(job) && places.next().is_some());
        turn.jobs.extend(joining.iter().cloned());
        self.turn = Some(turn);
        joining
    }
}

impl Job {
    pub fn new(envelope: Envelope, tries: Option<u32>, acknowledged: CancellationToken) -> Self {
        Self { envelope, tries, news: watch::Sender::default(), acknowledged }
    }

    pub fn message(&self) -> &Inbound {
        &self.envelope.message
    }

    /// What it owes a chat, if anything.
    pub fn reply(&self) -> Option<Reply> {
        Reply::to(self.message(), self.envelope.id.as_deref()?)
    }

    pub fn is_acknowledged(&self) -> bool {
        self.acknowledged.is_cancelled()
    }

    pub fn follow(&self) -> Following {
        Following::new(self.news.subscribe())
    }
}
