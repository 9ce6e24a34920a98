//! What this system can enforce, in words for its owner.

use std::fmt;
use std::path::PathBuf;
use std::sync::LazyLock;

use crate::{Error, os};

/// What this system enforces. The first call finds out by trying.
pub fn support() -> &'static Support {
    static SUPPORT: LazyLock<Support> = LazyLock::new(os::probe);
    &SUPPORT
}

/// How programs are confined on this system.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Support {
    pub level: Level,
    /// Where the level falls short of the best one, a sentence each. [`Jail::gaps`](crate::Jail::gaps) tells
    /// what that means for one jail.
    pub limits: Vec<String>,
}

/// The mechanism that confines programs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    /// Linux namespaces, with Landlock and seccomp inside them.
    Namespaces,
    /// Landlock and seccomp alone, where Linux refuses user namespaces.
    Landlock,
    /// The sandbox of macOS.
    Seatbelt,
    Unconfined,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Namespaces => "namespaces and seccomp",
            Self::Landlock => "Landlock and seccomp",
            Self::Seatbelt => "Seatbelt",
            Self::Unconfined => "unconfined",
        })
    }
}

/// A part of a jail that cannot be enforced. It displays as a clause for a question to the owner.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Gap {
    /// Nothing is enforced.
    Unconfined,
    /// A hidden path can be read and changed.
    Exposed(PathBuf),
    /// The names in a hidden folder can be listed.
    Listable(PathBuf),
    /// A frozen path can be changed.
    Changeable(PathBuf),
    /// A hidden or frozen path in a writable root does not exist, and Linux can guard only what does.
    Creatable(PathBuf),
    /// Modes, times and extended attributes can be changed outside the writable roots.
    Metadata,
    /// The proxy's port number is open on every host.
    ProxyPort,
    /// TCP connections are not limited to the proxy.
    Tcp,
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unconfined => f.write_str("it runs unconfined, and can do anything that you can"),
            Self::Exposed(path) => write!(f, "it can read and change {}", path.display()),
            Self::Listable(path) => write!(f, "it can see the names of the files in {}", path.display()),
            Self::Changeable(path) => write!(f, "it can change {}", path.display()),
            Self::Creatable(path) => write!(f, "it can create {}", path.display()),
            Self::Metadata => f.write_str("it can change the permissions and dates of any file of yours"),
            Self::ProxyPort => f.write_str("it can reach any host on one port, the one its proxy is given"),
            Self::Tcp => f.write_str("it can connect to any host"),
        }
    }
}

/// Fails unless every one of `gaps` has been accepted.
pub(crate) fn require_accepted(mut gaps: Vec<Gap>, accepted: &[Gap]) -> Result<(), Error> {
    gaps.retain(|gap| !accepted.contains(gap));
    if gaps.is_empty() { Ok(()) } else { Err(Error::Unenforceable(gaps)) }
}
