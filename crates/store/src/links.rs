//! The links that each session has been given, by digest. A sub-agent shares its lead's.

use rusqlite::{Connection, OptionalExtension, params};

use crate::{Database, Pending, Result};

/// Beyond these, the links that were seen longest ago are forgotten.
const MAX_PER_SESSION: i64 = 20_000;
const MAX_IN_ALL: i64 = 500_000;

pub type Digest = [u8; 16];

pub fn remember(database: &Database, session: &str, links: Vec<Digest>) -> Pending<()> {
    let session = session.to_owned();
    database.write(move |connection| {
        let session = holder(connection, session)?;
        let mut insert =
            connection.prepare_cached("REPLACE INTO known_links (session, digest) VALUES (?, ?)")?;
        for link in links {
            insert.execute(params![session, link])?;
        }
        connection.execute(
            "DELETE FROM known_links WHERE session = ?1
             AND seq <= (SELECT seq FROM known_links WHERE session = ?1 ORDER BY seq DESC LIMIT 1 OFFSET ?2)",
            params![session, MAX_PER_SESSION],
        )?;
        connection.execute(
            "DELETE FROM known_links WHERE seq <= (SELECT max(seq) FROM known_links) - ?",
            [MAX_IN_ALL],
        )?;
        Ok(())
    })
}

/// It queues with the writes, so it sees what nobody has waited for.
pub fn knows(database: &Database, session: &str, link: Digest) -> Pending<bool> {
    let session = session.to_owned();
    database.write(move |connection| {
        let mut query =
            connection.prepare_cached("SELECT 1 FROM known_links WHERE session = ? AND digest = ?")?;
        Ok(query.exists(params![holder(connection, session)?, link])?)
    })
}

fn holder(connection: &Connection, session: String) -> Result<String> {
    let mut query = connection.prepare_cached("SELECT entry ->> 'spawnedBy' FROM sessions WHERE key = ?")?;
    let lead: Option<Option<String>> = query.query_row([&session], |row| row.get(0)).optional()?;
    Ok(lead.flatten().unwrap_or(session))
}
