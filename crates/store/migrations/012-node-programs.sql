-- Programs that were sent to a node, until it has reported how they ended.
CREATE TABLE node_programs (
    id         TEXT PRIMARY KEY,
    node_id    TEXT NOT NULL,
    -- The session and the chat that are owed the report.
    report_to  TEXT NOT NULL,
    -- Unix milliseconds.
    expires_at INTEGER NOT NULL
) STRICT;
