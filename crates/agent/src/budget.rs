//! The daily ceiling. The most that a call can use is reserved in the database before the call is made, so the
//! ceiling holds across sessions, processes and restarts. Around each attempt:
//!
//! ```text
//! let mut reservation = services.reserve(&model, request, spender).await?;
//! let model = reservation.limit(&model);      // its output limit may be lower
//! ... reservation.received(piece) for text and reasoning as they stream in ...
//! reservation.settle(&outcome);               // or drop it, if the call was stopped
//! ```

mod quote;
mod report;
mod reservation;

use std::collections::HashSet;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Date;
use moltbot_config::Config;
use moltbot_models::{Model, Request};
use moltbot_store::SessionKey;
use moltbot_store::usage::{self, Account, Till};
use tokio::sync::{Notify, OnceCell};

use self::quote::{Lack, Quote};
pub use self::report::{Today, UsageReport, UsageRow};
pub(crate) use self::reservation::Reservation;
use crate::Error;
use crate::agent::Services;

/// How often a waiting call looks again, since another process does not say when its own calls end.
const LOOK_AGAIN: Duration = Duration::from_millis(250);

/// The kind of a call, by which usage is reported.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Job {
    Chat,
    Subagent,
    Compaction,
    /// The silent turn that saves notes to `memory/`.
    MemoryFlush,
    Embedding,
    /// A call of `tools.extract`.
    Extraction,
}

impl Job {
    fn name(self) -> &'static str {
        match self {
            Self::Chat => "chat",
            Self::Subagent => "subagent",
            Self::Compaction => "compaction",
            Self::MemoryFlush => "memory-flush",
            Self::Embedding => "embedding",
            Self::Extraction => "extract",
        }
    }
}

/// Who is spending. The key names the agent too.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Spender<'a> {
    pub session: &'a SessionKey,
    pub job: Job,
}

/// What this process's calls share. It outlives changes to the config.
#[derive(Default)]
pub(crate) struct Budget {
    till: OnceCell<Till>,
    serial: AtomicI64,
    settled: Notify,
    /// The models whose lack of a price has been reported.
    unpriced: Mutex<HashSet<String>>,
}

impl Services {
    /// Reserves for one attempt at `request`, or fails with [`Error::OverBudget`]. If only calls in flight stand in
    /// the way, it waits for them. Dropping the future reserves nothing.
    pub(crate) async fn reserve(
        &self,
        model: &Model,
        request: Request<'_>,
        spender: Spender<'_>,
    ) -> Result<Reservation, Error> {
        self.reserve_quoted(model, Quote::for_reply(model, request), spender).await
    }

    async fn reserve_quoted(
        &self,
        model: &Model,
        quote: Quote,
        spender: Spender<'_>,
    ) -> Result<Reservation, Error> {
        let Self { budget, config, database, .. } = self;
        if quote.is_unpriced {
            budget.warn_once(model);
        }
        let open = || Till::open(database, config.paths.state_dir().join("spending"));
        let till = budget.till.get_or_try_init(open).await?;
        let ticket = till.ticket(budget.serial.fetch_add(1, Ordering::Relaxed));
        // This exists before its row does, so that a caller who gives up at any moment leaves no row behind.
        let mut reservation = Reservation::new(Arc::clone(budget), database.clone(), ticket, quote);
        loop {
            let settled = budget.settled.notified();
            let limits = config.budget;
            let (session, job) = (spender.session.to_string(), spender.job.name().to_owned());
            let account = Account { day: today(config), session, job, model: model.to_string() };
            match usage::reserve(database, ticket, account, move |balance| quote.fit(&limits, balance))
                .await?
            {
                Ok(granted) => {
                    reservation.begin(granted.output);
                    return Ok(reservation);
                }
                Err(Lack::InFlight) => till.book_abandoned(database).await?,
                Err(Lack::Spent(shortfall)) => return Err(Error::OverBudget(shortfall.explain(config))),
            }
            let _ = tokio::time::timeout(LOOK_AGAIN, settled).await;
        }
    }
}

impl Budget {
    fn warn_once(&self, model: &Model) {
        if self.unpriced.lock().unwrap_or_else(PoisonError::into_inner).insert(model.to_string()) {
            tracing::warn!(
                "{model} has no price, so budget.dailyUsd cannot limit it. Give it a `cost` under \
                 models.providers.{}.models, or set budget.dailyTokens.",
                model.provider
            );
        }
    }
}

/// The date in the owner's zone, which all agents share.
fn today(config: &Config) -> Date {
    config.default_agent().time_zone.to_datetime(Timestamp::now()).date()
}
