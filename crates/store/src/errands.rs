//! Messages between sessions: which are still owed a report, and how many one message has led to.

use jiff::{SignedDuration, Timestamp};
use rusqlite::params;

use crate::{Database, Pending};

/// How long a closed errand still counts towards its chain.
const RETENTION: SignedDuration = SignedDuration::from_hours(24);

/// Records an errand unless its chain already has `most`, and returns whether it did. `report_to` is the
/// gateway's JSON, and is absent if the errand is not to outlive this process.
pub fn add(
    database: &Database,
    run_id: String,
    chain: String,
    report_to: Option<String>,
    most: u32,
) -> Pending<bool> {
    database.write(move |connection| {
        let now = Timestamp::now().as_millisecond();
        let mut forget =
            connection.prepare_cached("DELETE FROM errands WHERE expires_at < ? AND report_to IS NULL")?;
        forget.execute([now])?;
        let mut insert = connection.prepare_cached(
            "INSERT INTO errands (run_id, chain, report_to, expires_at)
             SELECT ?1, ?2, ?3, ?4 WHERE (SELECT count(*) FROM errands WHERE chain = ?2) < ?5",
        )?;
        Ok(insert.execute(params![run_id, chain, report_to, now + RETENTION.as_millis() as i64, most])? > 0)
    })
}

/// The `report_to` of each errand that has not been closed, oldest first.
pub fn open(database: &Database) -> Pending<Vec<String>> {
    database.read(|connection| {
        let mut select =
            connection.prepare("SELECT report_to FROM errands WHERE report_to NOT NULL ORDER BY rowid")?;
        Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    })
}

pub fn close(database: &Database, run_id: String) -> Pending<()> {
    database.write(move |connection| {
        connection.execute("UPDATE errands SET report_to = NULL WHERE run_id = ?", [run_id])?;
        Ok(())
    })
}
