//! The audit log: each request to the broker, and what was decided.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use rusqlite::{Row, params};
use serde::Serialize;

use crate::{Database, Pending};

/// The log keeps this many lines, and drops the oldest.
const MAX_LINES: i64 = 500_000;

/// Who made a request or a change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Actor {
    pub agent: String,
    pub session: Option<String>,
    /// What was running.
    pub label: String,
    /// Where the outside text that it had read came from. None holds a space.
    pub origins: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Line {
    /// Unix milliseconds.
    pub at: i64,
    pub action: String,
    pub resource: String,
    pub verdict: String,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Record {
    pub id: i64,
    #[serde(flatten)]
    pub actor: Actor,
    #[serde(flatten)]
    pub line: Line,
}

/// Which records to list. A field that is `None` matches all.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    pub agent: Option<String>,
    pub session: Option<String>,
    pub verdict: Option<String>,
    /// Text in the action, resource, label or session, in either ASCII case.
    pub search: Option<String>,
    /// Only records with a lower id.
    pub before: Option<i64>,
}

impl Actor {
    pub(crate) fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let origins = row.get::<_, String>("origins")?.split_whitespace().map(str::to_owned).collect();
        Ok(Self {
            agent: row.get("agent_id")?,
            session: row.get("session")?,
            label: row.get("label")?,
            origins,
        })
    }
}

impl Line {
    pub fn now(action: &str, resource: &str, verdict: String, reason: String) -> Self {
        let at = Timestamp::now().as_millisecond();
        Self { at, action: action.to_owned(), resource: resource.to_owned(), verdict, reason }
    }
}

/// Nobody need wait for the answer: a failure is logged.
pub fn append(database: &Database, actor: Actor, lines: Vec<Line>) -> Pending<()> {
    database.write(move |connection| {
        let append = || {
            let mut insert = connection.prepare_cached(
                "INSERT INTO audit (at, agent_id, session, label, origins, action, resource, verdict, reason)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            )?;
            let origins = actor.origins.join(" ");
            for Line { at, action, resource, verdict, reason } in &lines {
                insert.execute(params![
                    at,
                    actor.agent,
                    actor.session,
                    actor.label,
                    origins,
                    action,
                    resource,
                    verdict,
                    reason
                ])?;
            }
            connection
                .execute("DELETE FROM audit WHERE id <= ?", [connection.last_insert_rowid() - MAX_LINES])
        };
        append().inspect_err(|error| tracing::error!("cannot write the audit log: {error}"))?;
        Ok(())
    })
}

/// The latest `limit` records that match, oldest first.
pub fn list(database: &Database, filter: Filter, limit: u32) -> Pending<Vec<Record>> {
    database.read(move |connection| {
        let mut query = connection.prepare_cached(
            "SELECT * FROM (
                 SELECT * FROM audit
                 WHERE (?1 IS NULL OR agent_id = ?1) AND (?2 IS NULL OR session = ?2) AND (?3 IS NULL OR verdict = ?3)
                     AND (?5 IS NULL
                         OR instr(lower(concat_ws(' ', action, resource, label, session)), lower(?5)) > 0)
                     AND id < ?6
                 ORDER BY id DESC LIMIT ?4
             ) ORDER BY id",
        )?;
        let Filter { agent, session, verdict, search, before } = filter;
        let values = params![agent, session, verdict, limit, search, before.unwrap_or(i64::MAX)];
        let records = query.query_map(values, record)?;
        Ok(records.collect::<Result<_, _>>()?)
    })
}

/// The first `limit` records of `session` within `times`, in Unix milliseconds.
pub fn during(
    database: &Database,
    session: String,
    times: RangeInclusive<i64>,
    limit: u32,
) -> Pending<Vec<Record>> {
    database.read(move |connection| {
        let mut query = connection.prepare_cached(
            "SELECT * FROM audit WHERE session = ? AND at BETWEEN ? AND ? ORDER BY id LIMIT ?",
        )?;
        let records = query.query_map(params![session, times.start(), times.end(), limit], record)?;
        Ok(records.collect::<Result<_, _>>()?)
    })
}

fn record(row: &Row<'_>) -> rusqlite::Result<Record> {
    let line = Line {
        at: row.get("at")?,
        action: row.get("action")?,
        resource: row.get("resource")?,
        verdict: row.get("verdict")?,
        reason: row.get("reason")?,
    };
    Ok(Record { id: row.get("id")?, actor: Actor::from_row(row)?, line })
}
