//! Taking in sessions that another program began.

use std::path::Path;

use crate::{Database, Pending, Result, SessionEntry, SessionKey, disk, index};

/// The field of an entry that says when its session was taken in, in Unix milliseconds.
pub const IMPORTED_AT: &str = "importedAt";

/// An agent's sessions as the database has them. Unlike [`crate::Sessions::list`], it writes nothing.
pub fn entries(database: &Database, agent: &str) -> Pending<Vec<(SessionKey, SessionEntry)>> {
    let agent = agent.to_owned();
    database.read(move |connection| index::list(connection, &agent))
}

/// Stores entries in place of any under their keys, and brings `sessions.json` in `folder` up to date. Blocks.
pub fn adopt(
    database: &Database,
    agent: &str,
    folder: &Path,
    sessions: Vec<(SessionKey, SessionEntry)>,
) -> Result<()> {
    disk::create_folder(folder)?;
    // The file comes first, or its older entries could win.
    index::adopt(database, agent, folder)?;
    let stored = database.write(move |connection| {
        sessions.iter().try_for_each(|(key, entry)| {
            index::remove(connection, key)?;
            index::put(connection, key, entry)
        })
    });
    stored.wait()?;
    index::export(database, agent, folder)
}
