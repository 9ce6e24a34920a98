//! The broker against real folders that each test makes for itself.
#![allow(clippy::unwrap_used)]

mod approvals;
mod escapes;
mod operations;
mod scratch;
mod transactions;
