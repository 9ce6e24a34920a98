-- Messages that one session has sent to another, sub-agents' tasks among them.
CREATE TABLE errands (
    run_id     TEXT PRIMARY KEY,
    -- The run whose message led to this one, however indirectly.
    chain      TEXT NOT NULL,
    -- Who is owed the reply. NULL once nobody is.
    report_to  TEXT,
    -- Unix milliseconds.
    expires_at INTEGER NOT NULL
) STRICT;

CREATE INDEX errands_by_chain ON errands (chain);
CREATE INDEX errands_by_expiry ON errands (expires_at);
