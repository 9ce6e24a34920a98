-- The live index of sessions. `entry` is the JSON object that `sessions.json` holds under `key`.
CREATE TABLE sessions (
    key        TEXT PRIMARY KEY,
    agent_id   TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    entry      TEXT NOT NULL
) STRICT;

CREATE INDEX sessions_by_agent ON sessions (agent_id, updated_at);

-- The size and time of each agent's `sessions.json` when it was last read or written. A file that
-- differs was put there by someone else, and its sessions are adopted.
CREATE TABLE session_files (
    agent_id TEXT PRIMARY KEY,
    stamp    TEXT NOT NULL
) STRICT;
