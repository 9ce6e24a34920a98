//! Tests that drive the built binary, each with a scratch home and a scripted model.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod approvals;
mod changes;
mod chat;
mod config;
mod exec;
mod files;
mod gateway;
mod guests;
mod intl;
mod limits;
mod models;
mod native;
mod network;
mod node_parity;
mod policy;
mod secrets;
mod turns;
mod workspace;
