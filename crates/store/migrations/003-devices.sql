CREATE TABLE devices (
    id TEXT PRIMARY KEY,
    -- JSON: its key, and what it said of itself.
    info TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;

CREATE TABLE device_roles (
    device_id TEXT NOT NULL REFERENCES devices (id) ON DELETE CASCADE,
    role TEXT NOT NULL,
    -- A JSON list.
    scopes TEXT NOT NULL,
    token_salt TEXT NOT NULL,
    token_hash BLOB NOT NULL,
    token_issued_at INTEGER NOT NULL,
    PRIMARY KEY (device_id, role)
) STRICT;
