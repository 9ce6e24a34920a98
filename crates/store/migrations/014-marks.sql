-- The files that hold outside text. `origins` and `lines` are separated by spaces. `lines` has a digest for each
-- marked line of a note, and is null where the whole file is marked.
CREATE TABLE marks (
    path    BLOB PRIMARY KEY,
    at      INTEGER NOT NULL,
    origins TEXT NOT NULL,
    lines   TEXT,
    -- Set for a file that lies in this changeset's locker, from where an undo may bring it back.
    kept_by INTEGER REFERENCES changesets ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

CREATE INDEX marks_kept ON marks (kept_by) WHERE kept_by IS NOT NULL;
