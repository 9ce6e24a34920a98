-- What is to be sent to chat apps, how far each got, and what could not be sent.
CREATE TABLE outbox (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    -- What is added under a known key is a repeat.
    key       TEXT NOT NULL UNIQUE,
    -- The account and the chat. Within one line, letters go in order.
    line      TEXT NOT NULL,
    -- A draft is a reply that is still being written, of which the chat may show a preview.
    state     TEXT NOT NULL CHECK (state IN ('draft', 'queued', 'sent', 'failed')),
    -- Unix milliseconds.
    queued_at INTEGER NOT NULL,
    reason    TEXT,
    progress  TEXT
) STRICT;

CREATE INDEX outbox_by_age ON outbox (state, queued_at);
CREATE INDEX outbox_by_line ON outbox (line) WHERE state = 'queued';

-- The bulky part, apart so that noting progress does not rewrite it. It is deleted once it has been sent.
CREATE TABLE outbox_contents (
    id     INTEGER PRIMARY KEY REFERENCES outbox ON DELETE CASCADE,
    letter TEXT NOT NULL,
    file   BLOB
) STRICT;
