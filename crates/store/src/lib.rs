//! Moltbot's transcripts, session index and database.
