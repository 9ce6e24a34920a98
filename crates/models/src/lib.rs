//! Model providers for Moltbot.
