-- What each session's canvas shows. It belongs to one transcript, and goes with it.
CREATE TABLE canvases (
    seq     INTEGER PRIMARY KEY,
    session TEXT NOT NULL UNIQUE,
    board   TEXT NOT NULL
) STRICT;

CREATE TRIGGER canvas_of_deleted_session AFTER DELETE ON sessions
BEGIN
    DELETE FROM canvases WHERE session = old.key;
END;

CREATE TRIGGER canvas_of_reset_session AFTER UPDATE OF entry ON sessions
WHEN old.entry ->> 'sessionId' IS NOT new.entry ->> 'sessionId'
BEGIN
    DELETE FROM canvases WHERE session = old.key;
END;
