//! Jails a native process for Moltbot.
