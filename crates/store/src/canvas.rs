//! What each session's canvas shows, as JSON. It goes when the session is reset or deleted.

use rusqlite::{OptionalExtension, params};

use crate::{Database, Pending, SessionKey};

/// Those that changed least recently make room.
const MAX_BOARDS: u32 = 200;

pub fn get(database: &Database, session: SessionKey) -> Pending<Option<String>> {
    database.read(move |connection| {
        let select = "SELECT board FROM canvases WHERE session = ?";
        Ok(connection.query_row(select, [session.as_str()], |row| row.get(0)).optional()?)
    })
}

pub fn put(database: &Database, session: SessionKey, board: String) -> Pending<()> {
    database.write(move |connection| {
        let replace = "INSERT OR REPLACE INTO canvases (session, board) VALUES (?, ?)";
        connection.execute(replace, params![session.as_str(), board])?;
        let prune =
            "DELETE FROM canvases WHERE seq IN (SELECT seq FROM canvases ORDER BY seq DESC LIMIT -1 OFFSET ?)";
        connection.execute(prune, [MAX_BOARDS])?;
        Ok(())
    })
}
