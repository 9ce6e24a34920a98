//! Messages from chat apps between their acknowledgement and their lane, and where each account's listening stands.
//!
//! Messages are the gateway's JSON.

use jiff::{SignedDuration, Timestamp};
use rusqlite::{OptionalExtension, params};

use crate::{Database, Pending, Result};

/// Longer than any app goes on delivering a message again.
const KEY_RETENTION: SignedDuration = SignedDuration::from_hours(7 * 24);
/// For the messages of an account that was taken out of the config before they were handled.
const MESSAGE_RETENTION: SignedDuration = SignedDuration::from_hours(90 * 24);

pub struct Received {
    pub key: String,
    /// Messages keep their order within this.
    pub chat: String,
    pub message: String,
}

/// Stores a message, unless its key is known.
pub fn add(database: &Database, account: String, received: Received) -> Pending<()> {
    database.write(move |connection| {
        let Received { key, chat, message } = received;
        let now = Timestamp::now().as_millisecond();
        connection.prepare_cached("DELETE FROM received WHERE expires_at < ?")?.execute([now])?;
        let mut insert = connection.prepare_cached(
            "INSERT OR IGNORE INTO received (account, key, chat, expires_at, message) VALUES (?, ?, ?, ?, ?)",
        )?;
        insert.execute(params![account, key, chat, after(MESSAGE_RETENTION), message])?;
        Ok(())
    })
}

/// The oldest waiting message of each of up to `most` chats, oldest first.
pub fn next_of_each_chat(database: &Database, account: String, most: u32) -> Pending<Vec<Received>> {
    database.read(move |connection| {
        // SQLite takes the bare columns from the row that has the minimum.
        let mut select = connection.prepare_cached(
            "SELECT key, chat, message, min(seq) AS first FROM received INDEXED BY received_waiting
             WHERE account = ? AND message NOT NULL GROUP BY chat ORDER BY first LIMIT ?",
        )?;
        let rows = select.query_map(params![account, most], |row| {
            Ok(Received { key: row.get(0)?, chat: row.get(1)?, message: row.get(2)? })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    })
}

/// Drops a message that has been handled, and keeps its key.
pub fn finish(database: &Database, account: String, key: String) -> Pending<()> {
    database.write(move |connection| {
        let mut update = connection.prepare_cached(
            "UPDATE received SET message = NULL, expires_at = ? WHERE account = ? AND key = ?",
        )?;
        update.execute(params![after(KEY_RETENTION), account, key])?;
        Ok(())
    })
}

pub fn cursor(database: &Database, account: String, login: String) -> Pending<Option<String>> {
    database.read(move |connection| {
        let select = "SELECT cursor FROM cursors WHERE account = ? AND login = ?";
        Ok(connection.query_row(select, [account, login], |row| row.get(0)).optional()?)
    })
}

pub fn save_cursor(database: &Database, account: String, login: String, cursor: String) -> Pending<()> {
    database.write(move |connection| {
        let mut replace = connection.prepare_cached("REPLACE INTO cursors VALUES (?, ?, ?)")?;
        replace.execute([account, login, cursor])?;
        Ok(())
    })
}

fn after(duration: SignedDuration) -> i64 {
    Timestamp::now().as_millisecond() + duration.as_millis() as i64
}
