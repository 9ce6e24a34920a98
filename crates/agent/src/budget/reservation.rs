//! One call's hold on the budget, and what is booked in its place however the call ends.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use moltbot_models::{AssistantMessage, ErrorKind, Model, Usage};
use moltbot_store::Database;
use moltbot_store::usage::{self, Tally, Ticket};

use super::Budget;
use super::quote::{Quote, count, most_tokens};
use super::report::NANODOLLARS;

/// Reasoning and the arguments of calls are paid for before they are seen, so a broken reply counts by its time too.
const UNSEEN_TOKENS_PER_SECOND: f64 = 200.0;

/// Dropped without being settled, it books the call as cut short: all of its input, and its output so far.
#[must_use]
pub(crate) struct Reservation {
    budget: Arc<Budget>,
    database: Database,
    ticket: Ticket,
    quote: Quote,
    /// How long a reply was reserved for.
    output: i64,
    received_bytes: i64,
    state: State,
}

enum State {
    /// The call was never made, or the provider turned it away.
    Unused,
    InFlight(Instant),
    Used(Tally),
}

impl Reservation {
    pub(super) fn new(budget: Arc<Budget>, database: Database, ticket: Ticket, quote: Quote) -> Self {
        Self { budget, database, ticket, quote, output: 0, received_bytes: 0, state: State::Unused }
    }

    pub(super) fn begin(&mut self, output: i64) {
        self.output = output;
        self.state = State::InFlight(Instant::now());
    }

    /// The model to ask: `model`, with a lower output limit if the day has no room for its own.
    pub fn limit<'a>(&self, model: &'a Model) -> Cow<'a, Model> {
        if self.output == self.quote.output {
            return Cow::Borrowed(model);
        }
        Cow::Owned(Model { max_tokens: Some(self.output.unsigned_abs()), ..model.clone() })
    }

    /// Notes a piece of text or reasoning, in case the reply never ends.
    pub fn received(&mut self, piece: &str) {
        self.received_bytes += piece.len() as i64;
    }

    /// Books what the attempt used, and frees the rest.
    pub fn settle(mut self, outcome: &Result<AssistantMessage, moltbot_models::Error>) {
        match outcome {
            Ok(reply) if reply.usage.total_tokens > 0 => self.state = State::Used(self.tally(reply.usage)),
            Ok(reply) => self.received_bytes = most_tokens(&reply.content),
            Err(error)
                if self.received_bytes > 0 || matches!(error.kind, ErrorKind::Idle | ErrorKind::BadReply) => {
            }
            Err(_) => self.state = State::Unused,
        }
    }

    fn tally(&self, usage: Usage) -> Tally {
        Tally {
            input: count(usage.input),
            output: count(usage.output),
            cache_read: count(usage.cache_read),
            cache_write: count(usage.cache_write),
            nanodollars: (usage.cost.total.clamp(0.0, 1e6) * NANODOLLARS).round() as i64,
            ..self.quote.blank()
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let used = match self.state {
            State::Unused => None,
            State::InFlight(since) => {
                let by_time = (since.elapsed().as_secs_f64() * UNSEEN_TOKENS_PER_SECOND) as i64;
                Some(self.quote.estimate(self.received_bytes.max(by_time).min(self.output)))
            }
            State::Used(tally) => Some(tally),
        };
        // Writes keep their order, so the next reservation sees this one. If it fails, the whole reservation stands.
        drop(usage::settle(&self.database, self.ticket, used));
        self.budget.settled.notify_waiters();
    }
}
