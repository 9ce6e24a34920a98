//! Starts native programs in a jail, and shuts a worker process in.
//!
//! A [`Jail`] says what a program may reach. [`Jail::gaps`] says which part of that this system cannot
//! enforce, and [`Jail::spawn`] refuses to start until the caller has accepted each such gap, so that
//! confinement is never quietly weaker than what was asked for.

mod child;
mod error;
mod jail;
#[cfg(any(target_os = "linux", target_os = "macos"))]
mod layout;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(any(target_os = "macos", all(test, target_os = "linux")))]
mod seatbelt;
mod support;
mod unconfined;

pub use self::child::{Child, Command, Proxy};
pub use self::error::Error;
pub use self::jail::{Jail, Network};
#[cfg(target_os = "linux")]
use self::linux as os;
#[cfg(target_os = "macos")]
use self::macos as os;
pub use self::support::{Gap, Level, Support, support};
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
use self::unconfined as os;

/// Takes files, the network, `exec` and new processes away from this process for good. Memory, threads,
/// signals and the descriptors that are open keep working. Call it while the process has one thread.
///
/// On a system that has no means for it, this does nothing.
pub fn confine_self() -> std::io::Result<()> {
    cfg_select! {
        any(target_os = "linux", target_os = "macos") => os::confine_self(),
        _ => Ok(()),
    }
}
