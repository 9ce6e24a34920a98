-- Messages from chat apps, in order, until a lane has them; then their keys, by which repeats are known.
CREATE TABLE received (
    seq        INTEGER PRIMARY KEY,
    account    TEXT NOT NULL,
    key        TEXT NOT NULL,
    chat       TEXT NOT NULL,
    -- Unix milliseconds, as everywhere below.
    expires_at INTEGER NOT NULL,
    message    TEXT,
    UNIQUE (account, key)
) STRICT;

CREATE INDEX received_by_expiry ON received (expires_at);
CREATE INDEX received_waiting ON received (account, chat, seq) WHERE message NOT NULL;

-- Where an account's listening has got to.
CREATE TABLE cursors (
    account TEXT PRIMARY KEY,
    -- A digest of the credentials, since the cursor means nothing to another bot.
    login   TEXT NOT NULL,
    cursor  TEXT NOT NULL
) STRICT;

-- Strangers who wait with a code, and the senders who were let in.
CREATE TABLE pairings (
    app        TEXT NOT NULL,
    account    TEXT NOT NULL,
    sender     TEXT NOT NULL,
    name       TEXT NOT NULL,
    -- When they asked, and then when they were let in.
    since      INTEGER NOT NULL,
    is_owner   INTEGER NOT NULL DEFAULT 0,
    -- These three are NULL once they are in.
    code       TEXT UNIQUE,
    expires_at INTEGER,
    asked_in   TEXT,
    PRIMARY KEY (app, account, sender)
) STRICT;
