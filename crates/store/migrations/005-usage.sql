-- What model calls have used. A day is a date in the owner's zone, and money is in billionths of a US dollar.
CREATE TABLE usage (
    day         TEXT NOT NULL,
    session     TEXT NOT NULL,
    job         TEXT NOT NULL,
    model       TEXT NOT NULL,
    calls       INTEGER NOT NULL,
    -- Calls whose provider reported no counts, and calls to a hosted model that has no price.
    estimated   INTEGER NOT NULL,
    unpriced    INTEGER NOT NULL,
    input       INTEGER NOT NULL,
    output      INTEGER NOT NULL,
    cache_read  INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    nanodollars INTEGER NOT NULL,
    PRIMARY KEY (day, session, job, model)
) STRICT, WITHOUT ROWID;

-- Each day's sums, so that a reservation reads one row however many sessions there are.
CREATE TABLE usage_days (
    day         TEXT PRIMARY KEY,
    tokens      INTEGER NOT NULL,
    nanodollars INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The most that each call in flight can use. A till is a lock file, held by the process that makes the call.
CREATE TABLE reservations (
    till        INTEGER NOT NULL,
    serial      INTEGER NOT NULL,
    day         TEXT NOT NULL,
    session     TEXT NOT NULL,
    job         TEXT NOT NULL,
    model       TEXT NOT NULL,
    unpriced    INTEGER NOT NULL,
    input       INTEGER NOT NULL,
    output      INTEGER NOT NULL,
    nanodollars INTEGER NOT NULL,
    PRIMARY KEY (till, serial)
) STRICT, WITHOUT ROWID;
