//! Native programs, started by argument list and confined.

/// What all runs of a process share.
#[derive(Default)]
pub(crate) struct BrokerState {}

/// What one run holds.
#[derive(Default)]
pub(crate) struct RunState {}
