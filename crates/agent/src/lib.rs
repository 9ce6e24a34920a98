//! Moltbot's agent loop, workspace and tools.
