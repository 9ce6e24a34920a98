//! Decides what to try after a failure: the same again, another key, another model, or nothing.
//!
//! The caller makes the requests, so that it can put a budget around each of them.

use std::collections::{HashMap, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::{Error, ErrorKind, Model, Secret, ThinkingLevel};

const MAX_RETRIES: u32 = 2;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// No retry starts later than this after the first attempt. Beyond it, the user is better told.
const RETRY_WINDOW: Duration = Duration::from_secs(15);
/// By the number of failures in a row.
const REST_MINUTES: [u64; 4] = [1, 5, 25, 60];
const MAX_REST: Duration = Duration::from_secs(24 * 60 * 60);

/// The attempts at one request.
pub struct Failover<'a> {
    record: &'a Record,
    current: Candidate<'a>,
    /// The current candidate as it is to be asked.
    model: Model,
    ahead: VecDeque<Candidate<'a>>,
    retries: u32,
    started: Instant,
    /// Why each earlier candidate was given up.
    reasons: Vec<String>,
}

impl<'a> Failover<'a> {
    /// Goes through each key of each model in order, except that those that are resting come last.
    pub(crate) fn new(record: &'a Record, first: &'a Model, fallbacks: &'a [Model]) -> Self {
        let models = [first].into_iter().chain(fallbacks);
        let mut candidates: Vec<_> = models.flat_map(Candidate::all_of).collect();
        candidates.sort_by_cached_key(|candidate| record.is_resting(*candidate));
        let mut ahead = VecDeque::from(candidates);
        let current = ahead.pop_front().unwrap_or(Candidate { model: first, key: None });
        let model = record.prepare(current);
        Self { record, current, model, ahead, retries: 0, started: Instant::now(), reasons: Vec::new() }
    }

    /// The model to ask now, with its key.
    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn succeeded(self) {
        self.record.note_success(self.current, self.model.thinking);
    }

    /// Readies the next attempt, after any short wait, or returns the error that ends the request.
    pub async fn failed(&mut self, error: Error, has_shown_text: bool) -> Result<(), Error> {
        // Another attempt would say again what the user has already read.
        if has_shown_text {
            return Err(self.ending(error));
        }
        match error.kind {
            ErrorKind::ThinkingRefused if self.model.thinking.is_some() => {
                self.model.thinking = self.model.thinking.and_then(ThinkingLevel::substitute);
                let level = self.model.thinking.map_or("the model's default", ThinkingLevel::name);
                tracing::warn!("asking again with thinking at {level}: {error}");
                return Ok(());
            }
            ErrorKind::StaleReasoning if self.model.replays_reasoning => {
                self.model.replays_reasoning = false;
                tracing::warn!("asking again without the earlier reasoning: {error}");
                return Ok(());
            }
            // The request is at fault, and would fare no better elsewhere.
            ErrorKind::Rejected
            | ErrorKind::ContextOverflow
            | ErrorKind::NoToolSupport
            | ErrorKind::ThinkingRefused
            | ErrorKind::StaleReasoning => return Err(self.ending(error)),
            ErrorKind::Auth | ErrorKind::Billing => self.record.rest(self.current, None),
            ErrorKind::RateLimit { retry_after } => {
                self.record.rest(self.current, retry_after);
                if self.ahead.is_empty() && self.wait_to_retry(retry_after).await {
                    return Ok(());
                }
            }
            ErrorKind::Unavailable if self.wait_to_retry(None).await => return Ok(()),
            ErrorKind::Unavailable | ErrorKind::Idle => {
                Candidate::all_of(self.current.model).for_each(|candidate| self.record.rest(candidate, None));
                self.skip_other_keys();
            }
            // Such a reply was probably paid for, and the same model may well give it again.
            ErrorKind::BadReply => self.skip_other_keys(),
        }
        self.move_on(error)
    }

    async fn wait_to_retry(&mut self, asked: Option<Duration>) -> bool {
        let backoff = FIRST_BACKOFF * 2_u32.pow(self.retries);
        // The jitter parts the sessions that failed together.
        let wait = asked.unwrap_or(backoff / 2).saturating_add(backoff.mul_f64(fastrand::f64() / 2.0));
        if self.retries == MAX_RETRIES || wait > RETRY_WINDOW.saturating_sub(self.started.elapsed()) {
            return false;
        }
        self.retries += 1;
        sleep(wait).await;
        true
    }

    fn skip_other_keys(&mut self) {
        self.ahead.retain(|candidate| candidate.model != self.current.model);
    }

    fn move_on(&mut self, error: Error) -> Result<(), Error> {
        let Some(next) = self.ahead.pop_front() else { return Err(self.ending(error)) };
        if next.model == self.current.model {
            tracing::warn!("trying another key: {error}");
        } else {
            tracing::warn!("trying {}: {error}", next.model);
        }
        self.reasons.push(error.message);
        (self.current, self.model, self.retries) = (next, self.record.prepare(next), 0);
        Ok(())
    }

    fn ending(&mut self, last: Error) -> Error {
        self.reasons.push(last.message);
        self.reasons.dedup();
        Error { kind: last.kind, message: self.reasons.join("\n") }
    }
}

#[derive(Clone, Copy)]
struct Candidate<'a> {
    model: &'a Model,
    key: Option<&'a Secret>,
}

impl<'a> Candidate<'a> {
    fn all_of(model: &'a Model) -> impl Iterator<Item = Self> {
        let keys = [model.key.as_ref()].into_iter().chain(model.spare_keys.iter().map(Some));
        keys.map(move |key| Self { model, key })
    }

    fn id(self) -> CandidateId {
        (self.model.to_string(), self.key.cloned())
    }
}

/// It names the model as well as the key, because providers limit and permit each model apart.
type CandidateId = (String, Option<Secret>);

/// What earlier requests in this process have learnt.
#[derive(Debug, Default)]
pub(crate) struct Record(Mutex<HashMap<CandidateId, Standing>>);

#[derive(Debug, Default)]
struct Standing {
    failures: usize,
    rests_until: Option<Instant>,
    /// The level that was accepted when each was wanted.
    levels: HashMap<Option<ThinkingLevel>, Option<ThinkingLevel>>,
}

impl Standing {
    fn is_resting(&self) -> bool {
        self.rests_until.is_some_and(|end| Instant::now() < end)
    }
}

impl Record {
    fn prepare(&self, candidate: Candidate<'_>) -> Model {
        let wanted = candidate.model.thinking;
        let accepted = self.lock().get(&candidate.id()).and_then(|known| known.levels.get(&wanted).copied());
        Model { key: candidate.key.cloned(), thinking: accepted.unwrap_or(wanted), ..candidate.model.clone() }
    }

    fn is_resting(&self, candidate: Candidate<'_>) -> bool {
        self.lock().get(&candidate.id()).is_some_and(Standing::is_resting)
    }

    fn rest(&self, candidate: Candidate<'_>, asked: Option<Duration>) {
        let mut standings = self.lock();
        let standing = standings.entry(candidate.id()).or_default();
        // Requests that fail together count once.
        if !standing.is_resting() {
            standing.failures = (standing.failures + 1).min(REST_MINUTES.len());
        }
        let usual = Duration::from_secs(60 * REST_MINUTES[standing.failures.saturating_sub(1)]);
        standing.rests_until = Some(Instant::now() + asked.unwrap_or(usual).min(MAX_REST));
    }

    fn note_success(&self, candidate: Candidate<'_>, accepted: Option<ThinkingLevel>) {
        let mut standings = self.lock();
        let standing = standings.entry(candidate.id()).or_default();
        (standing.failures, standing.rests_until) = (0, None);
        standing.levels.insert(candidate.model.thinking, accepted);
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<CandidateId, Standing>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
