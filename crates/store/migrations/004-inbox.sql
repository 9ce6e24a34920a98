-- Messages that the gateway has accepted, in order, and for a while what became of them.
CREATE TABLE inbox (
    seq         INTEGER PRIMARY KEY,
    run_id      TEXT NOT NULL UNIQUE,
    session     TEXT NOT NULL,
    -- Tells a repeat from another message under the same key, once the message itself is gone.
    fingerprint BLOB NOT NULL,
    -- How often its turn has been started after a restart.
    tries       INTEGER NOT NULL DEFAULT 0,
    -- Unix milliseconds. NULL while there is a message.
    expires_at  INTEGER,
    outcome     TEXT,
    message     TEXT
) STRICT;

CREATE INDEX inbox_by_expiry ON inbox (expires_at, session);
