//! The Moltbot gateway protocol: frames, schema and a client.
