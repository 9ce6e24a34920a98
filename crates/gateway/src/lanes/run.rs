//! One turn: hands messages to the agent, and reports its progress at a pace that clients can follow.

use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use moltbot_agent::{Agents, Ending, Event, Input, Queue, Reply, Turn};
use moltbot_config::QueueMode;
use moltbot_models::{Message, StopReason};
use moltbot_policy::Principal;
use moltbot_store::inbox;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::ending::Closing;
use super::in_turn::{self, Next};
use super::lane::{Job, Stop};
use super::report::Report;
use super::{Answer, End, database, watchers};
use crate::commands::Failure;
use crate::full_disk::Retry;
use crate::{Shared, channels, describe, limits, locked, outbox};

const WAITING_FOR_ROOM: &str =
    "[The disk is full. This message is kept, and will be answered once there is room.]\n\n";

/// The runs that share a turn.
struct Runs {
    shared: Arc<Shared>,
    first: Arc<Job>,
    is_verbose: bool,
    /// Whether the agent has reported anything, after which the turn cannot be begun again.
    has_begun: AtomicBool,
    reports: Mutex<Vec<Report>>,
    closing: Mutex<Option<Closing>>,
    /// Fires before the outcome is stored.
    over: CancellationToken,
}

pub(super) async fn run(shared: &Arc<Shared>, job: Arc<Job>, stop: &Stop) {
    let (agents, session) = (shared.agents(), &job.message().session);
    let entry = agents.session(session).await.ok().flatten();
    let is_verbose = entry.is_some_and(|entry| matches!(entry.text("verboseLevel"), Some("on" | "full")));
    let (has_begun, reports, closing, over) = Default::default();
    let runs = Arc::new(Runs {
        shared: shared.clone(),
        first: job.clone(),
        is_verbose,
        has_begun,
        reports,
        closing,
        over,
    });
    runs.start(job.clone());

    let is_given_up = job.tries >= Some(limits::TRIES);
    let end = if is_given_up {
        let error = given_up();
        tracing::error!("the run {:?} in {session}: {error}", job.message().run_id);
        End::Failed { error }
    } else {
        runs.attempt(&agents, stop).await.unwrap_or_else(|error| End::Failed { error: describe(&*error) })
    };
    // A client that has seen the ending must find the run over, whatever it asks next.
    if let Some(lane) = locked(&shared.lanes.state).lanes.get_mut(session) {
        lane.turn = None;
    }
    let begun = locked(&runs.closing).take();
    begun.unwrap_or_else(|| runs.close(&end, None)).finish(shared).await;

    // The note keeps the next turn from taking the message up. It comes last, as the transcript may be the culprit.
    if is_given_up {
        match agents.inject(session, format!("[{}]", given_up())).await {
            Ok((_, note)) => watchers::message(shared, session, &note, None),
            Err(error) => tracing::warn!("{}", describe(&error)),
        }
    }
    watchers::changed(shared, session, if job.message().is_reset() { "reset" } else { "turn" }).await;
}

fn given_up() -> String {
    format!(
        "This message was given up: the gateway died each of the last {} times that it tried to answer.",
        limits::TRIES
    )
}

impl Runs {
    async fn attempt(self: &Arc<Self>, agents: &Agents, stop: &Stop) -> Result<End, Failure> {
        let (job, message) = (&self.first, self.first.message());
        let database = database(&self.shared);
        // Being in the inbox at start-up is the only trace that a first try leaves, so that it costs no sync.
        if job.tries.is_some() {
            inbox::count_try(&database, message.run_id.clone()).await?;
        }
        if channels::has_lost_rights(&self.shared, message).await? {
            tracing::info!("the run {:?} is dropped, as its sender has lost their rights", message.run_id);
            return Ok(End::Aborted { reason: "revoked".into() });
        }
        match in_turn::carry_out(agents, job, |event| self.record(event), &stop.token).await? {
            Next::Reply(text) => {
                self.record(Event::Text(&text));
                return Ok(End::Done { is_cut_short: false });
            }
            Next::TakeTurn(skill) => match self.take_turn_when_there_is_room(agents, skill, stop).await {
                Ending::Done(reply) => {
                    self.answered(&reply);
                    return Ok(done(&reply));
                }
                Ending::Failed(error) => return Err(error.into()),
                Ending::Aborted => {}
            },
            Next::Aborted => {}
        }
        Ok(End::Aborted { reason: stop.reason.get().copied().unwrap_or("rpc").into() })
    }

    /// A message that a full disk keeps out of the transcript would be lost if its turn failed.
    async fn take_turn_when_there_is_room(
        self: &Arc<Self>,
        agents: &Agents,
        skill: Option<String>,
        stop: &Stop,
    ) -> Ending {
        let job = &self.first;
        if let Some(reply) = job.reply() {
            outbox::attend(&self.shared, reply, job.follow(), self.over.clone());
        }
        // One that was recovered may be in the transcript already, and then each attempt would ask the model.
        let may_wait = job.envelope.id.is_some() && job.tries.is_none();
        let mut retry = Retry::new(format!("a message in {}", job.message().session), &stop.token);
        let mut notice = Some(WAITING_FOR_ROOM);
        loop {
            let error = match self.take_turn(agents, skill.clone(), stop).await {
                Ending::Failed(moltbot_agent::Error::Store(error))
                    if may_wait && error.is_disk_full() && !self.has_begun.load(Ordering::Relaxed) =>
                {
                    error
                }
                ending => return ending,
            };
            if let Some(notice) = notice.take() {
                self.record(Event::Text(notice));
                for report in locked(&self.reports).iter_mut() {
                    report.flush();
                }
            }
            if !retry.after(&error).await {
                return Ending::Aborted;
            }
        }
    }

    async fn take_turn(self: &Arc<Self>, agents: &Agents, skill: Option<String>, stop: &Stop) -> Ending {
        let message = self.first.message();
        let mut turn = Turn {
            input: input(&self.first),
            timeout: message.timeout_ms.map(|ms| Duration::from_millis(ms).min(limits::LONGEST_TURN)),
            extra_system_prompt: message.extra_system_prompt.clone(),
            origins: message.relay.as_ref().map(|relay| relay.origins.clone()).unwrap_or_default(),
            queue: Some(self.clone()),
            ..Turn::new(message.session.clone(), "")
        };
        turn.input.text.extend(skill);
        turn.origins.extend(message.origins.iter().cloned());
        if message.origin.is_guest {
            turn.principal = Principal::Guest;
        }
        let news = Notify::new();
        let sink = |event: Event<'_>| {
            self.has_begun.store(true, Ordering::Relaxed);
            match event {
                Event::Stored(stored) => self.stored(stored),
                Event::Answered(reply) => self.answered(reply),
                Event::Thinking(_) | Event::Text(_) => {
                    self.record(event);
                    news.notify_one();
                }
                Event::ToolStart(_) | Event::ToolResult(_) | Event::Compaction(..) => self.record(event),
            }
        };
        // The first text after a quiet spell goes out at once, and what follows it in batches.
        let pace = async {
            loop {
                news.notified().await;
                let pause = locked(&self.reports).iter_mut().map(Report::flush).sum();
                tokio::time::sleep(pause).await;
            }
        };
        tokio::select! {
            ending = agents.run_turn(turn, sink, stop.token.clone()) => ending,
            never = pace => never,
        }
    }

    fn start(&self, job: Arc<Job>) {
        let mut report = Report::new(self.shared.clone(), job);
        report.start(self.is_verbose);
        locked(&self.reports).push(report);
    }

    fn record(&self, event: Event<'_>) {
        locked(&self.reports).iter_mut().for_each(|report| report.record(event));
    }

    fn stored(&self, message: &Message) {
        let mut reports = locked(&self.reports);
        let run_id = reports.iter_mut().find_map(|report| report.claims(message).then(|| report.run_id()));
        watchers::message(&self.shared, &self.first.message().session, message, run_id);
    }

    fn answered(&self, reply: &Reply) {
        locked(&self.closing).get_or_insert_with(|| {
            let (provider, model) = (reply.message.provider.clone(), reply.message.model.clone());
            let answer = Answer { session_id: reply.session_id.clone(), provider, model, usage: reply.usage };
            self.close(&done(reply), Some(answer))
        });
    }

    fn close(&self, end: &End, answer: Option<Answer>) -> Closing {
        self.over.cancel();
        Closing::begin(&self.shared, mem::take(&mut locked(&self.reports)), end, answer)
    }

    fn join(&self, chosen: impl FnMut(&Job) -> bool) -> Vec<Arc<Job>> {
        let session = &self.first.message().session;
        let joining =
            locked(&self.shared.lanes.state).lanes.get_mut(session).map(|lane| lane.join_turn(chosen));
        joining.into_iter().flatten().inspect(|job| self.start(job.clone())).collect()
    }

    /// Takes the messages that steer, and if `is_collecting`, those at the front of the queue that collect.
    fn take(&self, mut is_collecting: bool) -> Vec<Input> {
        let mut is_open = !self.shared.lanes.draining.is_cancelled();
        let joining = self.join(|job| {
            // Nothing passes a command: what follows `/new` belongs to the next conversation.
            is_open &= job.is_acknowledged() && job.message().queued_command().is_none();
            let fits = is_open && job.message().can_share_a_turn_with(self.first.message());
            let joins = match job.envelope.mode {
                QueueMode::Steer => fits,
                QueueMode::Collect => fits && is_collecting,
                QueueMode::Followup | QueueMode::Interrupt => false,
            };
            is_collecting &= joins;
            joins
        });
        joining.iter().map(|job| input(job)).collect()
    }
}

impl Queue for Runs {
    fn take_at_start(&self) -> Vec<Input> {
        self.take(self.first.envelope.mode == QueueMode::Collect)
    }

    fn take_steering(&self) -> Vec<Input> {
        self.take(false)
    }

    fn rejoin(&self, ids: &[String]) {
        self.join(|job| job.envelope.id.as_ref().is_some_and(|id| ids.contains(id)));
    }
}

fn input(job: &Job) -> Input {
    let message = job.message();
    Input {
        id: job.envelope.id.clone(),
        text: message.prompt().to_owned(),
        attachments: message.attachments.clone(),
    }
}

fn done(reply: &Reply) -> End {
    End::Done { is_cut_short: reply.message.stop_reason == StopReason::Length }
}
