-- One row for each commit of file changes. `locker` names the folder that keeps what it replaced.
-- Here and in `audit`, `origins` lists where outside text had come from, separated by spaces.
CREATE TABLE changesets (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    at         INTEGER NOT NULL,
    agent_id   TEXT NOT NULL,
    session    TEXT,
    label      TEXT NOT NULL,
    origins    TEXT NOT NULL,
    state      TEXT NOT NULL CHECK (state IN ('pending', 'landed', 'undone', 'interrupted')),
    undoes     INTEGER,
    locker     TEXT NOT NULL UNIQUE,
    kept_bytes INTEGER NOT NULL
) STRICT;

CREATE INDEX changesets_pending ON changesets (id) WHERE state = 'pending';

-- The bulky part, apart so that listing and expiry do not read it. `changes` and `journal` are JSON.
CREATE TABLE changeset_details (
    id      INTEGER PRIMARY KEY REFERENCES changesets ON DELETE CASCADE,
    changes TEXT NOT NULL,
    journal TEXT NOT NULL,
    diff    TEXT NOT NULL
) STRICT;

-- What the owner answered "always" to. `what` is JSON.
CREATE TABLE grants (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    at       INTEGER NOT NULL,
    agent_id TEXT NOT NULL,
    what     TEXT NOT NULL,
    UNIQUE (agent_id, what)
) STRICT;

CREATE TABLE audit (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    at       INTEGER NOT NULL,
    agent_id TEXT NOT NULL,
    session  TEXT,
    label    TEXT NOT NULL,
    origins  TEXT NOT NULL,
    action   TEXT NOT NULL,
    resource TEXT NOT NULL,
    verdict  TEXT NOT NULL,
    reason   TEXT NOT NULL
) STRICT;
