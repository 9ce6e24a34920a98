//! Starts native programs in a jail, and shuts a worker process in.
//!
//! A [`Jail`] says what a program may reach. [`Jail::gaps`] says which part of that this system cannot
//! enforce, and [`Jail::spawn`] refuses to start until the caller has accepted each such gap, so that
//! confinement is never quietly weaker than what was asked for.

mod child;
mod error;
mod jail;
mod support;
mod unconfined;

pub use self::child::{Child, Command, Proxy};
pub use self::error::Error;
pub use self::jail::{Jail, Network};
pub use self::support::{Gap, Level, Support, support};
use self::unconfined as os;
