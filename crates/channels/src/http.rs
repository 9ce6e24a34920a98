//! HTTP and WebSocket plumbing that the adapters share.
