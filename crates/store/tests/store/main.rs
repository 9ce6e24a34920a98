//! Tests of the store through its public interface, on scratch folders.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod database;
mod inbox;
mod sessions;
