//! What a program may reach.

use std::path::PathBuf;

use crate::{Child, Command, Error, Gap, os};

/// Everything a program and its descendants may reach, besides the system's programs and libraries.
///
/// Paths are absolute and free of links, and name files or folders. Where they nest, the deeper one
/// decides, so a root inside a hidden folder is visible; but `read` takes nothing away from `write`.
/// For one and the same path `hide` wins, then `freeze`. A root that does not exist is left out.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Jail {
    /// What may be read and executed. A program outside the system's folders must lie in one of the roots.
    pub read: Vec<PathBuf>,
    /// What may also be changed.
    pub write: Vec<PathBuf>,
    /// What may be neither read, changed nor moved, although it lies in a root.
    pub hide: Vec<PathBuf>,
    /// What may be neither changed nor moved, although it lies in a writable root.
    pub freeze: Vec<PathBuf>,
    /// A writable folder that becomes `TMPDIR`. The caller makes it and removes it.
    pub temp: PathBuf,
    pub network: Network,
}

/// What a program may connect to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Network {
    None,
    /// Only [`Child::proxy`], which the usual proxy variables in its environment name.
    Proxy,
}

impl Jail {
    /// A jail that grants nothing but `temp`.
    pub fn new(temp: impl Into<PathBuf>) -> Self {
        Self {
            read: Vec::new(),
            write: Vec::new(),
            hide: Vec::new(),
            freeze: Vec::new(),
            temp: temp.into(),
            network: Network::None,
        }
    }

    /// What this system cannot enforce of this jail, with the files as they are now. Usually nothing.
    pub fn gaps(&self) -> Result<Vec<Gap>, Error> {
        os::gaps(self)
    }

    /// Starts `command` in the jail, unless that has a gap which is not among the `accepted` ones.
    ///
    /// Call it within a tokio runtime. It blocks for the few milliseconds until the program runs.
    pub fn spawn(&self, command: Command, accepted: &[Gap]) -> Result<Child, Error> {
        os::spawn(self, command, accepted)
    }
}
