//! Pure access decisions for Moltbot.
