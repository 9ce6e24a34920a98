//! Programs that were sent to nodes and have not reported yet. `report_to` is the gateway's JSON.

use jiff::{SignedDuration, Timestamp};
use rusqlite::{OptionalExtension, params};

use crate::{Database, Pending};

/// How long a node may stay away and still have its report passed on.
const RETENTION: SignedDuration = SignedDuration::from_hours(30 * 24);

pub fn add(database: &Database, id: String, node_id: String, report_to: String) -> Pending<()> {
    database.write(move |connection| {
        let now = Timestamp::now().as_millisecond();
        connection.execute("DELETE FROM node_programs WHERE expires_at < ?", [now])?;
        connection.execute(
            "INSERT INTO node_programs (id, node_id, report_to, expires_at) VALUES (?, ?, ?, ?)",
            params![id, node_id, report_to, now + RETENTION.as_millis() as i64],
        )?;
        Ok(())
    })
}

/// `None` unless that node owes a report on that program.
pub fn report_to(database: &Database, id: String, node_id: String) -> Pending<Option<String>> {
    database.read(move |connection| {
        let select = "SELECT report_to FROM node_programs WHERE id = ? AND node_id = ?";
        Ok(connection.query_row(select, [id, node_id], |row| row.get(0)).optional()?)
    })
}

pub fn close(database: &Database, id: String) -> Pending<()> {
    database.write(move |connection| {
        connection.execute("DELETE FROM node_programs WHERE id = ?", [id])?;
        Ok(())
    })
}
