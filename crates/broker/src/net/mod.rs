//! Requests to the network, and the secrets that go with them.

/// What all runs of a process share.
#[derive(Default)]
pub(crate) struct BrokerState {}

/// What one run holds.
#[derive(Default)]
pub(crate) struct RunState {}
