//! Performs Moltbot's checked effects.
