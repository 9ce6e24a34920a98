//! Landlock rules. They can only allow, and a rule for a folder covers everything in it.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use landlock::{
    ABI, Access as _, AccessFs, AccessNet, BitFlags, NetPort, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::CWD;

use super::places::{Place, Places, locate};
use super::sys;
use super::system::DEVICES;
use crate::Gap;
use crate::layout::Access;

/// The newest interface whose rights we use. On an older kernel the library leaves out the missing ones,
/// and seccomp stands in for them.
const RIGHTS: ABI = ABI::V6;

/// The version of the kernel's Landlock interface, or 0.
#[derive(Debug, Clone, Copy)]
pub struct Abi(pub u32);

impl Abi {
    pub fn of_kernel() -> Self {
        Self(sys::landlock_version())
    }

    pub fn exists(self) -> bool {
        self.0 >= 1
    }

    pub fn limits_truncation(self) -> bool {
        self.0 >= 3
    }

    pub fn limits_tcp(self) -> bool {
        self.0 >= 4
    }

    pub fn limits_signals(self) -> bool {
        self.0 >= 6
    }
}

/// What [`alone`] cannot enforce.
pub fn gaps(places: &Places) -> impl Iterator<Item = Gap> {
    let writable: BTreeSet<&Path> = paths_with(places, Access::Write);
    places.existing.iter().filter_map(move |Place { zone, is_folder }| {
        let in_writable = zone.path.ancestors().any(|folder| writable.contains(folder));
        let gap = match zone.access {
            Access::Hidden if in_writable => Gap::Exposed,
            Access::Hidden if *is_folder => Gap::Listable,
            Access::Read if in_writable => Gap::Changeable,
            _ => return None,
        };
        Some(gap(zone.path.clone()))
    })
}

/// The rules for a program that has no namespaces, and so sees the real file system and network.
pub fn alone(places: &Places, proxy_port: Option<u16>) -> io::Result<RulesetCreated> {
    let mut ruleset = nothing().map_err(io::Error::other)?;
    if let Some(port) = proxy_port {
        ruleset = ruleset.add_rule(NetPort::new(port, AccessNet::ConnectTcp)).map_err(io::Error::other)?;
    }
    allow_roots(&mut ruleset, places, &paths_with(places, Access::Hidden))?;
    Ok(ruleset)
}

/// A second wall behind the mounts, which do the hiding. The program's network is its own.
pub fn inside_namespaces(places: &Places) -> io::Result<RulesetCreated> {
    let mut ruleset = without_files().and_then(Ruleset::create).map_err(io::Error::other)?;
    allow_roots(&mut ruleset, places, &BTreeSet::new())?;
    Ok(ruleset)
}

/// Adds what exists only once the mounts have been entered. It does not allocate.
pub fn allow_own_mounts(ruleset: &mut RulesetCreated) -> io::Result<()> {
    allow(ruleset, locate(CWD, c"/")?, AccessFs::ReadDir.into())?;
    allow(ruleset, locate(CWD, c"/proc")?, AccessFs::ReadFile.into())
}

/// Rules that allow no file, no TCP and no signal to an outsider.
pub fn nothing() -> Result<RulesetCreated, RulesetError> {
    without_files()?.handle_access(AccessNet::from_all(RIGHTS))?.create()
}

/// Binds this thread and its descendants. It does not allocate.
pub fn enforce(ruleset: RulesetCreated) -> io::Result<()> {
    ruleset.restrict_self().map(drop).map_err(|_| io::Error::last_os_error())
}

fn without_files() -> Result<Ruleset, RulesetError> {
    Ruleset::default().handle_access(AccessFs::from_all(RIGHTS))?.scope(Scope::from_all(RIGHTS))
}

fn allow_roots(ruleset: &mut RulesetCreated, places: &Places, holes: &BTreeSet<&Path>) -> io::Result<()> {
    for device in DEVICES {
        allow(ruleset, locate(CWD, device)?, AccessFs::from_file(RIGHTS))?;
    }
    for zone in places.zones() {
        match zone.access {
            Access::Hidden => {}
            Access::Read => allow_around(ruleset, &zone.path, locate(CWD, &zone.path)?, holes)?,
            // Granting around a hole would forbid new files beside it, which few programs survive.
            Access::Write => allow(ruleset, locate(CWD, &zone.path)?, AccessFs::from_all(RIGHTS))?,
        }
    }
    Ok(())
}

/// Allows reading `path` except for the `holes` in it, by naming their neighbours one by one.
fn allow_around(
    ruleset: &mut RulesetCreated,
    path: &Path,
    handle: OwnedFd,
    holes: &BTreeSet<&Path>,
) -> io::Result<()> {
    match holes.range(path..).next() {
        Some(&hole) if hole == path => Ok(()),
        Some(hole) if hole.starts_with(path) => {
            for entry in std::fs::read_dir(path).into_iter().flatten().flatten() {
                // A link needs no rule, and an entry that is gone or closed to us gets none.
                if let Ok(inner) = locate(&handle, entry.file_name()) {
                    allow_around(ruleset, &entry.path(), inner, holes)?;
                }
            }
            allow(ruleset, handle, AccessFs::ReadDir.into())
        }
        _ => allow(ruleset, handle, AccessFs::from_read(RIGHTS)),
    }
}

fn allow(ruleset: &mut RulesetCreated, handle: OwnedFd, rights: BitFlags<AccessFs>) -> io::Result<()> {
    // Wrapping the library's error would allocate, and all it holds is the failed call's.
    ruleset.add_rule(PathBeneath::new(&handle, rights)).map(drop).map_err(|_| io::Error::last_os_error())
}

fn paths_with(places: &Places, access: Access) -> BTreeSet<&Path> {
    places.zones().filter(|zone| zone.access == access).map(|zone| zone.path.as_path()).collect()
}
