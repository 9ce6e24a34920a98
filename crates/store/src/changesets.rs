//! The record of each commit of file changes. Its list of changes and its journal are JSON to this crate.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::audit::Actor;
use crate::{Database, Pending, Result};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Changeset<C> {
    pub id: i64,
    /// Unix milliseconds.
    pub at: i64,
    #[serde(flatten)]
    pub actor: Actor,
    pub state: State,
    /// The changeset that this one reverted.
    pub undoes: Option<i64>,
    pub changes: C,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Pending,
    Landed,
    Undone,
    /// Rolled back after a crash, apart from files that had been changed again by then.
    Interrupted,
}

#[derive(Debug)]
pub struct NewChangeset {
    pub actor: Actor,
    pub locker: String,
    pub kept_bytes: u64,
    pub diff: String,
    pub undoes: Option<i64>,
}

/// Changesets expire at `max_age`. Beyond the other two limits the oldest go sooner, but none before `min_age`.
#[derive(Debug, Clone, Copy)]
pub struct Retention {
    pub max_age: Duration,
    pub max_bytes: i64,
    pub max_count: i64,
    pub min_age: Duration,
}

const SELECT: &str = "SELECT changesets.*, changes FROM changesets JOIN changeset_details USING (id)";

/// Stores a changeset as pending, and answers with its id.
pub fn begin(
    database: &Database,
    new: NewChangeset,
    changes: &impl Serialize,
    journal: &impl Serialize,
) -> Pending<i64> {
    let (changes, journal) = (serde_json::to_string(changes), serde_json::to_string(journal));
    database.write(move |connection| {
        let NewChangeset { actor, locker, kept_bytes, diff, undoes } = new;
        let (changes, journal) = (changes?, journal?);
        let size = kept_bytes as i64 + (changes.len() + journal.len() + diff.len()) as i64;
        connection.execute(
            "INSERT INTO changesets (at, agent_id, session, label, origins, state, undoes, locker, kept_bytes)
             VALUES (?, ?, ?, ?, ?, 'pending', ?, ?, ?)",
            params![
                Timestamp::now().as_millisecond(),
                actor.agent,
                actor.session,
                actor.label, actor.origins.join(" "),
                undoes,
                locker,
                size
            ],
        )?;
        let id = connection.last_insert_rowid();
        connection.execute(
            "INSERT INTO changeset_details VALUES (?, ?, ?, ?)",
            params![id, changes, journal, diff],
        )?;
        Ok(id)
    })
}

/// The commit point. It also marks the changeset that this one undoes.
pub fn mark_landed(database: &Database, id: i64, journal: &impl Serialize) -> Pending<()> {
    let journal = serde_json::to_string(journal);
    database.write(move |connection| {
        connection.execute("UPDATE changeset_details SET journal = ? WHERE id = ?", params![journal?, id])?;
        connection.execute("UPDATE changesets SET state = 'landed' WHERE id = ?", [id])?;
        connection.execute(
            "UPDATE changesets SET state = 'undone' WHERE id = (SELECT undoes FROM changesets WHERE id = ?)",
            [id],
        )?;
        Ok(())
    })
}

pub fn mark_interrupted(database: &Database, id: i64) -> Pending<usize> {
    database.write(move |connection| {
        Ok(connection.execute("UPDATE changesets SET state = 'interrupted' WHERE id = ?", [id])?)
    })
}

pub fn forget(database: &Database, id: i64) -> Pending<usize> {
    database.write(move |connection| Ok(connection.execute("DELETE FROM changesets WHERE id = ?", [id])?))
}

pub fn get<C: DeserializeOwned + Send + 'static>(
    database: &Database,
    id: i64,
) -> Pending<Option<Changeset<C>>> {
    database.read(move |connection| {
        connection
            .prepare_cached(&format!("{SELECT} WHERE id = ?"))?
            .query_and_then([id], changeset)?
            .next()
            .transpose()
    })
}

/// The latest `limit` changesets, newest first.
pub fn list<C: DeserializeOwned + Send + 'static>(
    database: &Database,
    limit: u32,
) -> Pending<Vec<Changeset<C>>> {
    database.read(move |connection| {
        let mut query = connection
            .prepare_cached(&format!("{SELECT} WHERE state != 'pending' ORDER BY id DESC LIMIT ?"))?;
        query.query_and_then([limit], changeset)?.collect()
    })
}

pub fn diff(database: &Database, id: i64) -> Pending<String> {
    database.read(move |connection| {
        Ok(connection.query_row("SELECT diff FROM changeset_details WHERE id = ?", [id], |row| row.get(0))?)
    })
}

/// The changeset that undid `id`, then the one that undid that, and so on.
pub fn undos(database: &Database, id: i64) -> Pending<Vec<i64>> {
    database.read(move |connection| {
        let mut query = connection.prepare_cached(
            "WITH RECURSIVE chain(id) AS (
                 SELECT ?1 UNION ALL
                 SELECT changesets.id FROM changesets, chain WHERE undoes = chain.id AND state IN ('landed', 'undone')
             ) SELECT id FROM chain WHERE id != ?1 ORDER BY id",
        )?;
        Ok(query.query_map([id], |row| row.get(0))?.collect::<Result<_, _>>()?)
    })
}

pub fn journal<J: DeserializeOwned + Send + 'static>(database: &Database, id: i64) -> Pending<J> {
    database.read(move |connection| {
        connection.query_row_and_then("SELECT journal FROM changeset_details WHERE id = ?", [id], |row| {
            json(row, "journal")
        })
    })
}

/// The latest changeset that stands and is not itself an undo, so that undoing again goes further back.
pub fn latest_undoable(database: &Database) -> Pending<Option<i64>> {
    database.read(|connection| {
        let query =
            "SELECT id FROM changesets WHERE state = 'landed' AND undoes IS NULL ORDER BY id DESC LIMIT 1";
        Ok(connection.query_row(query, [], |row| row.get(0)).optional()?)
    })
}

/// The name of the folder that keeps what a changeset replaced.
pub fn locker(database: &Database, id: i64) -> Pending<Option<String>> {
    database.read(move |connection| {
        let query = "SELECT locker FROM changesets JOIN changeset_details USING (id) WHERE id = ?";
        Ok(connection.query_row(query, [id], |row| row.get(0)).optional()?)
    })
}

/// Whether a change that `session` has made since then, in Unix milliseconds, still stands.
pub fn landed_since(connection: &Connection, session: &str, since: i64) -> Result<bool> {
    let query =
        "SELECT 1 FROM changesets WHERE at >= ? AND session = ? AND state = 'landed' AND undoes IS NULL";
    Ok(connection.prepare_cached(query)?.exists(params![since, session])?)
}

/// The id, locker and journal of each changeset that was begun and not finished, newest first.
pub fn pending<J: DeserializeOwned + Send + 'static>(database: &Database) -> Pending<Vec<(i64, String, J)>> {
    database.read(|connection| {
        let mut query = connection.prepare_cached(
            "SELECT id, locker, journal FROM changesets JOIN changeset_details USING (id)
             WHERE state = 'pending' ORDER BY id DESC",
        )?;
        query
            .query_and_then([], |row| Ok((row.get("id")?, row.get("locker")?, json(row, "journal")?)))?
            .collect()
    })
}

pub fn lockers(database: &Database) -> Pending<Vec<String>> {
    database.read(|connection| {
        let mut query = connection.prepare("SELECT locker FROM changesets")?;
        Ok(query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    })
}

pub fn uses_locker(database: &Database, locker: &str) -> Pending<bool> {
    let locker = locker.to_owned();
    database.read(move |connection| {
        Ok(connection.prepare_cached("SELECT 1 FROM changesets WHERE locker = ?")?.exists([locker])?)
    })
}

/// The id and locker of each changeset that is past its retention.
pub fn expired(database: &Database, retention: Retention) -> Pending<Vec<(i64, String)>> {
    database.read(move |connection| {
        let ago = |age: Duration| Timestamp::now().as_millisecond() - age.as_millis() as i64;
        let (mut count, mut bytes): (i64, i64) = connection.query_row(
            "SELECT count(*), coalesce(sum(kept_bytes), 0) FROM changesets",
            [],
            |row| row.try_into(),
        )?;
        let mut oldest_first = connection.prepare_cached(
            "SELECT id, locker, at, kept_bytes FROM changesets WHERE state != 'pending' ORDER BY id",
        )?;
        let mut expired = Vec::new();
        for row in oldest_first.query_map([], |row| row.try_into())? {
            let (id, locker, at, size): (i64, String, i64, i64) = row?;
            let crowded = count > retention.max_count || bytes > retention.max_bytes;
            if at > ago(if crowded { retention.min_age } else { retention.max_age }) {
                break;
            }
            (count, bytes) = (count - 1, bytes - size);
            expired.push((id, locker));
        }
        Ok(expired)
    })
}

fn changeset<C: DeserializeOwned>(row: &Row<'_>) -> Result<Changeset<C>> {
    Ok(Changeset {
        id: row.get("id")?,
        at: row.get("at")?,
        actor: Actor::from_row(row)?,
        state: serde_json::from_value(row.get::<_, String>("state")?.into())?,
        undoes: row.get("undoes")?,
        changes: json(row, "changes")?,
    })
}

fn json<T: DeserializeOwned>(row: &Row<'_>, column: &str) -> Result<T> {
    Ok(serde_json::from_str(&row.get::<_, String>(column)?)?)
}
