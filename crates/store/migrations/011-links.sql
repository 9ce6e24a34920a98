-- The links that a session has been given, which it may follow although it is marked. They go with its transcript.
CREATE TABLE known_links (
    seq     INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    digest  BLOB NOT NULL,
    UNIQUE (session, digest)
) STRICT;

CREATE INDEX known_links_by_age ON known_links (session, seq);

CREATE TRIGGER links_of_deleted_session AFTER DELETE ON sessions
BEGIN
    DELETE FROM known_links WHERE session = old.key;
END;

CREATE TRIGGER links_of_reset_session AFTER UPDATE OF entry ON sessions
WHEN old.entry ->> 'sessionId' IS NOT new.entry ->> 'sessionId'
BEGIN
    DELETE FROM known_links WHERE session = old.key;
END;
