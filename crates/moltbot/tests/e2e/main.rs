//! Tests that drive the built binary, each with a scratch home and a scripted model.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod chat;
mod config;
mod files;
mod gateway;
mod intl;
mod limits;
mod models;
mod node_parity;
mod turns;
mod workspace;
