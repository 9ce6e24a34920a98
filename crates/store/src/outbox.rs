//! Letters for chat apps, kept until they are sent, and those that could not be.
//!
//! A letter and its progress are the gateway's JSON.

use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, OptionalExtension, params};

use crate::{Database, Pending, Result};

/// How long the key of a sent letter is remembered.
const SENT_RETENTION: SignedDuration = SignedDuration::from_hours(24);
/// Also for drafts whose runs never ended.
const FAILED_RETENTION: SignedDuration = SignedDuration::from_hours(30 * 24);
const MAX_FAILED: u32 = 500;

pub struct New {
    pub key: String,
    pub line: String,
    pub letter: String,
    pub file: Option<Vec<u8>>,
}

pub struct Queued {
    pub key: String,
    /// Unix milliseconds.
    pub queued_at: i64,
    pub progress: Option<String>,
    pub letter: String,
    pub file: Option<Vec<u8>>,
}

pub struct Unsent {
    pub id: i64,
    /// Unix milliseconds.
    pub queued_at: i64,
    /// Present if it has failed.
    pub reason: Option<String>,
    pub letter: String,
}

pub enum Fate {
    Sent { progress: Option<String> },
    Failed { reason: String },
}

/// Queues a letter, unless its key is known. It takes over the progress of a draft with that key.
pub fn add(connection: &Connection, new: New) -> Result<()> {
    prune(connection)?;
    let mut upsert = connection.prepare_cached(
        "INSERT INTO outbox (key, line, state, queued_at) VALUES (?1, ?2, 'queued', ?3)
         ON CONFLICT (key) DO UPDATE SET state = 'queued', queued_at = ?3 WHERE state = 'draft' RETURNING id",
    )?;
    let id = upsert.query_row(params![new.key, new.line, now()], |row| row.get(0)).optional()?;
    id.map_or(Ok(()), |id| set_contents(connection, id, new))
}

/// Queues another version of a letter that was sent, with the progress that it had.
pub fn amend(database: &Database, new: New) -> Pending<()> {
    database.write(move |connection| {
        let update = "UPDATE outbox SET state = 'queued', queued_at = ?
                      WHERE key = ? AND state IN ('queued', 'sent') RETURNING id";
        let id = connection.query_row(update, params![now(), new.key], |row| row.get(0)).optional()?;
        id.map_or(Ok(()), |id| set_contents(connection, id, new))
    })
}

/// Begins a draft, and answers with the progress of an earlier one with that key.
pub fn draft(database: &Database, key: String, line: String) -> Pending<Option<String>> {
    database.write(move |connection| {
        let insert = "INSERT OR IGNORE INTO outbox (key, line, state, queued_at) VALUES (?, ?, 'draft', ?)";
        connection.execute(insert, params![key, line, now()])?;
        Ok(connection.query_row("SELECT progress FROM outbox WHERE key = ?", [key], |row| row.get(0))?)
    })
}

pub fn count_queued(connection: &Connection, line: &str) -> Result<u32> {
    let mut select =
        connection.prepare_cached("SELECT count(*) FROM outbox WHERE state = 'queued' AND line = ?")?;
    Ok(select.query_row([line], |row| row.get(0))?)
}

/// The lines in which letters wait.
pub fn busy_lines(database: &Database) -> Pending<Vec<String>> {
    database.read(|connection| {
        let mut select = connection.prepare("SELECT DISTINCT line FROM outbox WHERE state = 'queued'")?;
        Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    })
}

pub fn first_in(database: &Database, line: String) -> Pending<Option<Queued>> {
    database.read(move |connection| {
        let mut select = connection.prepare_cached(
            "SELECT key, queued_at, progress, letter, file FROM outbox JOIN outbox_contents USING (id)
             WHERE state = 'queued' AND line = ? ORDER BY id LIMIT 1",
        )?;
        let first = select.query_row([line], |row| {
            let (key, queued_at, progress, letter, file) = row.try_into()?;
            Ok(Queued { key, queued_at, progress, letter, file })
        });
        Ok(first.optional()?)
    })
}

/// Answers whether the letter is still to be sent.
pub fn save_progress(database: &Database, key: String, progress: String) -> Pending<bool> {
    database.write(move |connection| {
        let mut update = connection.prepare_cached(
            "UPDATE outbox SET progress = ? WHERE key = ? AND state IN ('draft', 'queued')",
        )?;
        Ok(update.execute([progress, key])? > 0)
    })
}

pub fn mark_sent(database: &Database, key: String) -> Pending<()> {
    database.write(move |connection| {
        connection.execute("UPDATE outbox SET state = 'sent' WHERE key = ?", [&key])?;
        connection
            .execute("DELETE FROM outbox_contents WHERE id = (SELECT id FROM outbox WHERE key = ?)", [key])?;
        Ok(())
    })
}

/// `progress` is where a retry would start.
pub fn mark_failed(database: &Database, key: String, reason: String, progress: String) -> Pending<()> {
    database.write(move |connection| {
        let update = "UPDATE outbox SET state = 'failed', reason = ?, progress = ? WHERE key = ?";
        connection.execute(update, [reason, progress, key])?;
        prune(connection)
    })
}

/// `None` until the letter has been sent or has failed.
pub fn fate(database: &Database, key: String) -> Pending<Option<Fate>> {
    database.read(move |connection| {
        let select = "SELECT reason, progress FROM outbox WHERE key = ? AND state IN ('sent', 'failed')";
        let ended = connection.query_row(select, [key], |row| row.try_into()).optional()?;
        Ok(ended.map(|ended| match ended {
            (Some(reason), _) => Fate::Failed { reason },
            (None, progress) => Fate::Sent { progress },
        }))
    })
}

/// The letters that wait or have failed, oldest first.
pub fn unsent(database: &Database) -> Pending<Vec<Unsent>> {
    database.read(|connection| {
        let mut select = connection.prepare(
            "SELECT id, queued_at, reason, letter FROM outbox_contents JOIN outbox USING (id) ORDER BY id",
        )?;
        let rows = select.query_map([], |row| {
            let (id, queued_at, reason, letter) = row.try_into()?;
            Ok(Unsent { id, queued_at, reason, letter })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    })
}

/// Queues a failed letter afresh, and answers with its line if there was one.
pub fn retry(database: &Database, id: i64) -> Pending<Option<String>> {
    database.write(move |connection| {
        let update = "UPDATE outbox SET state = 'queued', reason = NULL, queued_at = ?
                      WHERE id = ? AND state = 'failed' RETURNING line";
        Ok(connection.query_row(update, [now(), id], |row| row.get(0)).optional()?)
    })
}

/// Forgets a letter that waits or has failed, and answers whether there was one.
pub fn discard(database: &Database, id: i64) -> Pending<bool> {
    database.write(move |connection| {
        Ok(connection.execute("DELETE FROM outbox WHERE id = ? AND state IN ('queued', 'failed')", [id])? > 0)
    })
}

fn set_contents(connection: &Connection, id: i64, new: New) -> Result<()> {
    let mut replace = connection.prepare_cached("INSERT OR REPLACE INTO outbox_contents VALUES (?, ?, ?)")?;
    replace.execute(params![id, new.letter, new.file])?;
    Ok(())
}

fn prune(connection: &Connection) -> Result<()> {
    let mut expire = connection.prepare_cached("DELETE FROM outbox WHERE state = ? AND queued_at < ?")?;
    for (state, kept) in [("sent", SENT_RETENTION), ("failed", FAILED_RETENTION), ("draft", FAILED_RETENTION)]
    {
        expire.execute(params![state, now() - kept.as_millis() as i64])?;
    }
    let mut cap = connection.prepare_cached(
        "DELETE FROM outbox WHERE id IN
         (SELECT id FROM outbox WHERE state = 'failed' ORDER BY queued_at DESC LIMIT -1 OFFSET ?)",
    )?;
    cap.execute([MAX_FAILED])?;
    Ok(())
}

fn now() -> i64 {
    Timestamp::now().as_millisecond()
}
