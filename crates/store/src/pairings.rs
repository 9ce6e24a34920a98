//! The strangers on chat apps who wait with a code, and the senders who were let in.

use jiff::{SignedDuration, Timestamp};
use rusqlite::{OptionalExtension, Row, params};

use crate::{Database, Pending, Result};

const CODE_LIFE: SignedDuration = SignedDuration::from_hours(1);
/// How many may wait on one account. It bounds the replies that strangers can cause.
const MAX_WAITING: u32 = 3;
const COLUMNS: &str = "app, account, sender, name, since, is_owner, code, expires_at";

/// One sender on one account.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Person {
    pub app: String,
    pub account: String,
    pub sender: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pairing {
    pub person: Person,
    /// Whatever they called themselves.
    pub name: String,
    /// When they asked, or else were let in, in Unix milliseconds.
    pub since: i64,
    pub is_owner: bool,
    /// Present while they wait, with the time at which it expires.
    pub code: Option<(String, i64)>,
}

/// Gives a stranger `code`, unless they have one or too many wait. Returns the code if the message `asked_in` is
/// the one that earned it, so that a sender is told once, and also if that message is handled again after a crash.
pub fn request(
    database: &Database,
    Person { app, account, sender }: Person,
    name: String,
    code: String,
    asked_in: String,
) -> Pending<Option<String>> {
    database.write(move |connection| {
        let now = Timestamp::now().as_millisecond();
        connection.execute("DELETE FROM pairings WHERE expires_at < ?", [now])?;
        let expires_at = now + CODE_LIFE.as_millis() as i64;
        connection.execute(
            "INSERT OR IGNORE INTO pairings (app, account, sender, name, since, code, expires_at, asked_in)
             SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8
             WHERE (SELECT count(code) FROM pairings WHERE app = ?1 AND account = ?2) < ?9",
            params![app, account, sender, name, now, code, expires_at, asked_in, MAX_WAITING],
        )?;
        let select =
            "SELECT code FROM pairings WHERE app = ? AND account = ? AND sender = ? AND asked_in = ?";
        Ok(connection.query_row(select, [app, account, sender, asked_in], |row| row.get(0)).optional()?)
    })
}

/// Lets in whoever waits on `app` with `code`.
pub fn approve(database: &Database, app: String, code: String, is_owner: bool) -> Pending<Option<Pairing>> {
    database.write(move |connection| {
        let update = format!(
            "UPDATE pairings SET code = NULL, expires_at = NULL, asked_in = NULL, since = ?1, is_owner = ?2
             WHERE app = ?3 AND code = ?4 AND expires_at >= ?1 RETURNING {COLUMNS}"
        );
        let values = params![Timestamp::now().as_millisecond(), is_owner, app, code];
        Ok(connection.query_row(&update, values, pairing).optional()?)
    })
}

/// Lets in, as a guest, somebody who was paired elsewhere.
pub fn admit(database: &Database, Person { app, account, sender }: Person) -> Pending<()> {
    database.write(move |connection| {
        let insert =
            "INSERT OR REPLACE INTO pairings (app, account, sender, name, since) VALUES (?, ?, ?, '', ?)";
        connection.execute(insert, params![app, account, sender, Timestamp::now().as_millisecond()])?;
        Ok(())
    })
}

/// Forgets a sender, waiting or paired, on one account or on all of `app`'s. Returns what was forgotten.
pub fn revoke(
    database: &Database,
    app: String,
    account: Option<String>,
    sender: String,
) -> Pending<Vec<Pairing>> {
    database.write(move |connection| {
        let mut delete = connection.prepare(&format!(
            "DELETE FROM pairings WHERE app = ? AND account = coalesce(?, account) AND sender = ?
             RETURNING {COLUMNS}"
        ))?;
        Ok(delete.query_map(params![app, account, sender], pairing)?.collect::<Result<_, _>>()?)
    })
}

/// The pairing of somebody who was let in.
pub fn paired(database: &Database, Person { app, account, sender }: Person) -> Pending<Option<Pairing>> {
    database.read(move |connection| {
        let mut select = connection.prepare_cached(&format!(
            "SELECT {COLUMNS} FROM pairings WHERE app = ? AND account = ? AND sender = ? AND code IS NULL"
        ))?;
        Ok(select.query_row([app, account, sender], pairing).optional()?)
    })
}

/// All who are paired or still wait, oldest first.
pub fn list(database: &Database) -> Pending<Vec<Pairing>> {
    database.read(|connection| {
        let mut select = connection.prepare_cached(&format!(
            "SELECT {COLUMNS} FROM pairings WHERE code IS NULL OR expires_at >= ? ORDER BY since, rowid"
        ))?;
        Ok(select.query_map([Timestamp::now().as_millisecond()], pairing)?.collect::<Result<_, _>>()?)
    })
}

fn pairing(row: &Row<'_>) -> rusqlite::Result<Pairing> {
    Ok(Pairing {
        person: Person { app: row.get(0)?, account: row.get(1)?, sender: row.get(2)? },
        name: row.get(3)?,
        since: row.get(4)?,
        is_owner: row.get(5)?,
        code: row.get::<_, Option<String>>(6)?.zip(row.get(7)?),
    })
}
