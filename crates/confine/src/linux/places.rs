//! A jail's zones as they are on disk.

use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, fstat, openat2};
use rustix::io::Errno;

use super::system::{System, spread_root};
use crate::layout::{self, Access, Zone};
use crate::{Error, Jail};

/// The zones that exist, each before those inside it.
pub struct Places {
    pub existing: Vec<Place>,
    /// Hidden and frozen paths that do not exist, in folders where a program could make them.
    pub creatable: Vec<PathBuf>,
    pub system_links: Vec<(&'static Path, PathBuf)>,
}

pub struct Place {
    pub zone: Zone,
    pub is_folder: bool,
}

impl Places {
    pub fn open(jail: &Jail) -> Result<Self, Error> {
        let system = System::find();
        let jail = Jail {
            read: spread_root(&jail.read),
            write: spread_root(&jail.write),
            hide: spread_root(&jail.hide),
            freeze: spread_root(&jail.freeze),
            ..Jail { network: jail.network, ..Jail::new(&jail.temp) }
        };
        let mut places = Self { existing: Vec::new(), creatable: Vec::new(), system_links: system.links };
        let mut absent: Option<PathBuf> = None;
        for zone in layout::zones(&jail, &system.roots)? {
            if absent.as_ref().is_some_and(|absent| zone.path.starts_with(absent)) {
                continue;
            }
            let in_writable = zone.lies_in(Access::Write);
            match locate(CWD, &zone.path).and_then(is_folder) {
                Ok(is_folder) => places.existing.push(Place { zone, is_folder }),
                Err(Errno::NOENT | Errno::NOTDIR) => {
                    places.creatable.extend(in_writable.then(|| zone.path.clone()));
                    absent = Some(zone.path);
                }
                // What we cannot reach, the program cannot either, unless it may change the mode of a folder.
                Err(Errno::ACCESS) if !in_writable => absent = Some(zone.path),
                Err(Errno::LOOP) => {
                    let source = std::io::Error::other("the path leads through a link");
                    return Err(Error::Path { path: zone.path, source });
                }
                Err(errno) => return Err(Error::Path { path: zone.path, source: errno.into() }),
            }
        }
        Ok(places)
    }

    pub fn zones(&self) -> impl DoubleEndedIterator<Item = &Zone> {
        self.existing.iter().map(|place| &place.zone)
    }
}

/// A handle that only names `path`. It fails if any part has been swapped for a link.
pub fn locate(from: impl AsFd, path: impl rustix::path::Arg) -> Result<OwnedFd, Errno> {
    openat2(from, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}

fn is_folder(handle: OwnedFd) -> Result<bool, Errno> {
    Ok(FileType::from_raw_mode(fstat(handle)?.st_mode).is_dir())
}
