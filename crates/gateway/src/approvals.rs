//! The questions that wait for the owner.
//!
//! A question ends exactly once, by an answer, by its time running out, or by its [`Ticket`] being dropped. Every
//! change and its event happen under one lock, so each approver hears of a question once, and then of its end.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use moltbot_protocol::{Approval, ApprovalOutcome, ApprovalResolved, Decision, Lapse, Subject};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};
use uuid::Uuid;

use crate::hub::{Member, Peer, Queue};
use crate::{Shared, limits, locked, now_ms};

#[derive(Debug, thiserror::Error)]
pub enum Refused {
    #[error("unknown approval id")]
    Unknown,
    #[error("approval already resolved")]
    Ended,
    #[error("approval id already used")]
    IdTaken,
    #[error("the question is over {} bytes, which is too long to be read", limits::QUESTION_BYTES)]
    TooLong,
    #[error("{} questions are already waiting", limits::WAITING_QUESTIONS)]
    Full,
}

#[derive(Default)]
pub struct Approvals(Mutex<State>);

/// Both lists have the oldest first.
#[derive(Default)]
struct State {
    waiting: Vec<Waiting>,
    ended: VecDeque<ApprovalOutcome>,
}

struct Waiting {
    approval: Approval,
    ending: watch::Sender<Option<ApprovalOutcome>>,
}

/// A question to put.
pub struct Asking {
    pub id: Option<String>,
    pub subject: Subject,
    pub patience: Duration,
    /// If not, the question lapses at once and nobody hears of it.
    pub has_audience: bool,
}

/// The asker's hold on a question. Dropping it withdraws the question.
pub struct Ticket {
    shared: Arc<Shared>,
    /// The question's outcome while it has none.
    pub undecided: ApprovalOutcome,
    deadline: Instant,
    ending: Ending,
}

/// The end of a question, which may be still to come.
#[derive(Clone)]
pub struct Ending(watch::Receiver<Option<ApprovalOutcome>>);

pub fn ask(shared: &Arc<Shared>, asking: Asking) -> Result<Ticket, Refused> {
    let Asking { id, subject, patience, has_audience } = asking;
    let texts = [&id, &subject.cwd, &subject.host, &subject.agent_id, &subject.session_key];
    if texts.into_iter().flatten().chain([&subject.command]).map(String::len).sum::<usize>()
        > limits::QUESTION_BYTES
    {
        return Err(Refused::TooLong);
    }
    let mut state = locked(&shared.approvals.0);
    if state.waiting.len() >= limits::WAITING_QUESTIONS {
        return Err(Refused::Full);
    }
    let id = match id {
        Some(id) if state.ending(&id).is_some() => return Err(Refused::IdTaken),
        Some(id) => id,
        None => state.fresh_id(),
    };
    let created_at_ms = now_ms();
    let expires_at_ms = created_at_ms + patience.as_millis() as u64;
    let approval = Approval { id, request: subject, created_at_ms, expires_at_ms };
    let undecided = outcome(&approval, None, None);
    let (sender, receiver) = watch::channel(None);
    let waiting = Waiting { approval, ending: sender };
    if has_audience {
        shared.hub.broadcast(&waiting.approval, Peer::may_approve);
        state.waiting.push(waiting);
    } else {
        state.conclude(waiting, None, Some(Lapse::NoRoute));
    }
    Ok(Ticket {
        shared: shared.clone(),
        undecided,
        deadline: Instant::now() + patience,
        ending: Ending(receiver),
    })
}

pub fn resolve(shared: &Shared, id: &str, decision: Decision, by: &str) -> Result<(), Refused> {
    end(shared, id, Ok((decision, by)))
}

pub fn list(shared: &Shared) -> Vec<Approval> {
    locked(&shared.approvals.0).waiting.iter().map(|waiting| waiting.approval.clone()).collect()
}

pub fn ending(shared: &Shared, id: &str) -> Result<Ending, Refused> {
    locked(&shared.approvals.0).ending(id).ok_or(Refused::Unknown)
}

/// Adds a client to the hub, and shows an approver the questions that were asked before it came.
pub fn join(shared: &Shared, peer: Peer, hello: String) -> (Arc<Member>, Queue<'_>) {
    let state = locked(&shared.approvals.0);
    let (member, queue) = shared.hub.join(peer, hello);
    if member.peer.may_approve() {
        for waiting in &state.waiting {
            member.notify(&waiting.approval);
        }
    }
    (member, queue)
}

fn end(shared: &Shared, id: &str, how: Result<(Decision, &str), Lapse>) -> Result<(), Refused> {
    let mut state = locked(&shared.approvals.0);
    let Some(index) = state.waiting.iter().position(|waiting| waiting.approval.id == id) else {
        return Err(if state.ending(id).is_some() { Refused::Ended } else { Refused::Unknown });
    };
    let waiting = state.waiting.remove(index);
    let offered = &waiting.approval.request.allowed_decisions;
    let (decision, resolved_by, terminal_reason) = match how {
        // Some clients show an "always" button whatever is on offer.
        Ok((Decision::AllowAlways, by)) if !offered.contains(&Decision::AllowAlways) => {
            (Some(Decision::AllowOnce), Some(by.to_owned()), None)
        }
        Ok((decision, by)) => (Some(decision), Some(by.to_owned()), None),
        Err(lapse) => (None, None, Some(lapse)),
    };
    let event = ApprovalResolved { id: id.to_owned(), decision, resolved_by, terminal_reason, ts: now_ms() };
    shared.hub.broadcast(&event, Peer::may_approve);
    state.conclude(waiting, event.decision, event.terminal_reason);
    Ok(())
}

impl Ticket {
    pub fn is_waiting(&self) -> bool {
        self.ending.0.borrow().is_none()
    }

    pub fn ending(&self) -> Ending {
        self.ending.clone()
    }

    /// Waits for the answer. The question's time runs out only while this is awaited.
    pub async fn wait(self) -> Option<ApprovalOutcome> {
        if timeout_at(self.deadline, self.ending().wait()).await.is_err() {
            self.lapse(Lapse::Timeout);
        }
        self.ending().wait().await
    }

    fn lapse(&self, why: Lapse) {
        if self.is_waiting() {
            // An answer that has just come stands.
            let _ = end(&self.shared, &self.undecided.id, Err(why));
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.lapse(Lapse::RunAborted);
    }
}

impl Ending {
    /// `None` if the gateway has gone.
    pub async fn wait(mut self) -> Option<ApprovalOutcome> {
        self.0.wait_for(Option::is_some).await.ok()?.clone()
    }
}

impl State {
    fn ending(&self, id: &str) -> Option<Ending> {
        if let Some(waiting) = self.waiting.iter().find(|waiting| waiting.approval.id == id) {
            return Some(Ending(waiting.ending.subscribe()));
        }
        let outcome = self.ended.iter().find(|outcome| outcome.id == id)?;
        Some(Ending(watch::channel(Some(outcome.clone())).1))
    }

    /// Short enough to type, and random so that an answer meant for an earlier gateway misses.
    fn fresh_id(&self) -> String {
        loop {
            let id = format!("{:08x}", Uuid::new_v4().as_fields().0);
            if self.ending(&id).is_none() {
                return id;
            }
        }
    }

    fn conclude(&mut self, waiting: Waiting, decision: Option<Decision>, lapse: Option<Lapse>) {
        let outcome = outcome(&waiting.approval, decision, lapse);
        waiting.ending.send_replace(Some(outcome.clone()));
        if self.ended.len() == limits::REMEMBERED_QUESTIONS {
            self.ended.pop_front();
        }
        self.ended.push_back(outcome);
    }
}

fn outcome(approval: &Approval, decision: Option<Decision>, lapse: Option<Lapse>) -> ApprovalOutcome {
    let &Approval { created_at_ms, expires_at_ms, .. } = approval;
    let id = approval.id.clone();
    ApprovalOutcome { status: None, id, decision, terminal_reason: lapse, created_at_ms, expires_at_ms }
}
