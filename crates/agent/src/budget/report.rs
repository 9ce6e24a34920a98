//! Usage as the owner sees it. The serde form is the output of `moltbot usage --json`.

use std::fmt;

use jiff::ToSpan;
use moltbot_config::Config;
use moltbot_store::Database;
use moltbot_store::usage::{self, Grouping, Tally};
use serde::Serialize;

use crate::Error;

pub(super) const NANODOLLARS: f64 = 1e9;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UsageReport {
    pub today: Today,
    /// The first day that the rows cover.
    pub since: String,
    pub retention_days: u16,
    pub days: Vec<UsageRow>,
    pub sessions: Vec<UsageRow>,
    pub jobs: Vec<UsageRow>,
    pub models: Vec<UsageRow>,
}

/// Today's spending against the budget. It displays as one line.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Today {
    pub day: String,
    pub cost_usd: f64,
    pub tokens: i64,
    /// Held for calls in flight, and for any that a crash cut off and that have not been booked yet.
    pub reserved_usd: f64,
    pub reserved_tokens: i64,
    pub daily_usd: f64,
    pub daily_tokens: Option<u64>,
}

/// The sums for one day, session, job or model. It displays as one line.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UsageRow {
    pub name: String,
    pub calls: i64,
    pub estimated_calls: i64,
    pub unpriced_calls: i64,
    pub input: i64,
    pub output: i64,
    pub cache_read: i64,
    pub cache_write: i64,
    pub cost_usd: f64,
}

impl UsageReport {
    /// Covers the last `days` days, today included.
    pub async fn read(database: &Database, config: &Config, days: u16) -> Result<Self, Error> {
        let since = super::today(config).saturating_sub(i32::from(days.saturating_sub(1)).days());
        let rows = async |grouping| -> Result<Vec<UsageRow>, Error> {
            Ok(usage::sums(database, since, grouping).await?.into_iter().map(UsageRow::new).collect())
        };
        Ok(Self {
            today: Today::read(database, config).await?,
            since: since.to_string(),
            retention_days: usage::RETENTION_DAYS,
            days: rows(Grouping::Day).await?,
            sessions: rows(Grouping::Session).await?,
            jobs: rows(Grouping::Job).await?,
            models: rows(Grouping::Model).await?,
        })
    }

    /// The groups of rows, each with the word for what a row is.
    pub fn sections(&self) -> [(&'static str, &[UsageRow]); 4] {
        [("day", &self.days), ("session", &self.sessions), ("job", &self.jobs), ("model", &self.models)]
    }

    /// What a reader must know in order to trust the figures.
    pub fn caveats(&self) -> Vec<String> {
        let unpriced = self.models.iter().filter(|model| model.unpriced_calls > 0).map(|model| {
            format!("{} was used without a price, so budget.dailyUsd does not count those calls.", model.name)
        });
        let estimated: i64 = self.days.iter().map(|day| day.estimated_calls).sum();
        let estimated = (estimated > 0)
            .then(|| format!("Calls that were cut short or came without counts are estimated, on the high side: {estimated}."));
        unpriced.chain(estimated).collect()
    }
}

impl Today {
    pub async fn read(database: &Database, config: &Config) -> Result<Self, Error> {
        let day = super::today(config);
        let usage::Balance { spent, reserved } = usage::balance(database, day).await?;
        Ok(Self {
            day: day.to_string(),
            cost_usd: spent.nanodollars as f64 / NANODOLLARS,
            tokens: spent.tokens,
            reserved_usd: reserved.nanodollars as f64 / NANODOLLARS,
            reserved_tokens: reserved.tokens,
            daily_usd: config.budget.daily_usd(),
            daily_tokens: config.budget.daily_tokens,
        })
    }
}

impl fmt::Display for Today {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Today: {} of {}, {}", dollars(self.cost_usd), dollars(self.daily_usd), self.tokens)?;
        if let Some(limit) = self.daily_tokens {
            write!(f, " of {limit}")?;
        }
        f.write_str(" tokens")?;
        if self.reserved_tokens > 0 {
            write!(
                f,
                "; {} and {} tokens more are reserved",
                dollars(self.reserved_usd),
                self.reserved_tokens
            )?;
        }
        Ok(())
    }
}

impl UsageRow {
    fn new((name, tally): (String, Tally)) -> Self {
        let Tally { calls, estimated, unpriced, input, output, cache_read, cache_write, nanodollars } = tally;
        let (estimated_calls, unpriced_calls, cost_usd) =
            (estimated, unpriced, nanodollars as f64 / NANODOLLARS);
        Self {
            name,
            calls,
            estimated_calls,
            unpriced_calls,
            input,
            output,
            cache_read,
            cache_write,
            cost_usd,
        }
    }

    /// Every token that was sent, from a cache or not.
    pub fn sent(&self) -> i64 {
        self.input + self.cache_read + self.cache_write
    }

    /// The share of the tokens sent that came from the provider's cache.
    pub fn cache_hit_percent(&self) -> i64 {
        self.cache_read * 100 / self.sent().max(1)
    }

    pub fn cost(&self) -> String {
        dollars(self.cost_usd)
    }
}

impl fmt::Display for UsageRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (cost, sent, cached) = (self.cost(), self.sent(), self.cache_hit_percent());
        write!(f, "{}: {cost}, {sent} in ({cached}% cached), {} out", self.name, self.output)
    }
}

/// Small sums keep their fractions of a cent, as one call often costs less than a cent.
pub(super) fn dollars(amount: f64) -> String {
    let places = if amount > 0.0 && amount < 0.1 { 4 } else { 2 };
    format!("${amount:.places$}")
}
