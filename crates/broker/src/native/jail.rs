//! Builds a child's jail from its reach and the files as they are.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use moltbot_confine::{Jail, Level, Network};
use moltbot_policy::spawn::{Folders, Layout, Reach};
use moltbot_policy::{Policy, Shape};

use super::failed;
use crate::files::shape_of;
use crate::vault::Locker;
use crate::{Error, disk};

/// How many entries are searched in all that the agent may read, before the jail is narrowed to what is named.
const WIDE_SEARCH: usize = 50_000;
pub(super) const NARROW_SEARCH: usize = 500_000;

pub(super) struct Disk;

/// `focus` is what the command is plainly about: its working folder and the paths that it names.
pub(super) fn build(
    policy: &Policy,
    reach: &Reach,
    mut focus: Vec<PathBuf>,
    scratch: &mut Locker,
    notes: &mut Vec<String>,
) -> Result<Jail, Error> {
    let narrowed = |_| {
        focus.extend(reach.write.iter().cloned());
        notes.push(
            "there are too many files to check against the policy, so the program saw only its working folder \
             and the paths that it names"
                .to_owned(),
        );
        policy.layout(reach, &Disk, Some(&focus), NARROW_SEARCH)
    };
    let Layout { read, write, hide, freeze } =
        policy.layout(reach, &Disk, None, WIDE_SEARCH).or_else(narrowed).map_err(|error| {
            Error::TooLarge(format!("{error} (over {NARROW_SEARCH}); start the program in a smaller folder"))
        })?;
    let temp = scratch.slot();
    fs::create_dir(&temp)?;
    let network = if reach.hosts.is_empty() { Network::None } else { Network::Proxy };
    Ok(Jail { read, write, hide, freeze, temp, network })
}

pub(super) fn is_unconfined() -> bool {
    moltbot_confine::support().level == Level::Unconfined
}

pub(super) fn error(error: moltbot_confine::Error) -> Error {
    match error {
        moltbot_confine::Error::Start { .. } | moltbot_confine::Error::Path { .. } => failed("EIO", error),
        _ => Error::Denied(error.to_string()),
    }
}

impl Folders for Disk {
    fn shape(&self, path: &Path) -> Option<Shape> {
        disk::stat(path).ok()?.map(|stat| shape_of(stat.kind))
    }

    fn list(&self, folder: &Path) -> Option<Vec<(OsString, Shape)>> {
        Some(disk::list(folder).ok()?.into_iter().map(|(name, kind)| (name, shape_of(kind))).collect())
    }
}
