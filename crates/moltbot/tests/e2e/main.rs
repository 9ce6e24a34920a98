//! Tests that drive the built binary, each with a scratch home and a scripted model.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod approvals;
mod changes;
mod chat;
mod checked_edits;
mod config;
mod exec;
mod files;
mod gateway;
mod glue;
mod guests;
mod intl;
mod library;
mod limits;
mod models;
mod moonbit;
mod native;
mod network;
mod node_parity;
mod office;
mod policy;
mod secrets;
mod turns;
mod wasi;
mod workspace;
