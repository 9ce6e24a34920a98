CREATE INDEX audit_by_session ON audit (session, at);
