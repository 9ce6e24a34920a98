//! The Moltbot gateway.
