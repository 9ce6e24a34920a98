//! Moltbot's configuration, paths and profiles.
