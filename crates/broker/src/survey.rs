//! The sizes and dates of a whole tree in one request, for an index that must notice every edit.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use moltbot_policy::{Access, FileRequest, Shape};
use rustix::fs::{self, AtFlags, OFlags};

use crate::disk::{self, FileKind, Stat};
use crate::files::{Files, Link};
use crate::gate::Halt;
use crate::{Error, Run};

const MAX_ENTRIES: usize = 200_000;

impl Run {
    /// Every regular file below `root` as it is on the disk, by its path from there. It follows no link below the
    /// root, and passes over folders that are refused. A file that is listed may still be refused when it is read.
    pub async fn survey(&self, root: impl AsRef<Path>) -> Result<Vec<(PathBuf, Stat)>, Error> {
        self.at(root, |files, root| files.survey(root)).await
    }
}

impl Files<'_> {
    fn survey(&self, root: &Path) -> Result<Vec<(PathBuf, Stat)>, Halt> {
        let root = self.resolve(root, Link::Follow)?.path;
        let pass = |path: &Path| {
            self.gate.pass_file(FileRequest { access: Access::Read, path, shape: Shape::Folder })
        };
        pass(&root)?;
        let (mut found, mut pending) = (Vec::new(), vec![PathBuf::new()]);
        while let Some(below) = pending.pop() {
            let folder = disk::open_as(&root.join(&below), OFlags::RDONLY | OFlags::DIRECTORY)?;
            for entry in fs::Dir::read_from(&folder)? {
                let entry = entry?;
                let name = OsStr::from_bytes(entry.file_name().to_bytes());
                // It may have gone since it was listed.
                let Ok(stat) = fs::statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW).map(Stat::from) else {
                    continue;
                };
                let path = below.join(name);
                match stat.kind {
                    FileKind::File => found.push((path, stat)),
                    FileKind::Dir if name != "." && name != ".." && pass(&root.join(&path)).is_ok() => {
                        pending.push(path)
                    }
                    _ => {}
                }
                if found.len() + pending.len() > MAX_ENTRIES {
                    return Err(Error::TooLarge(format!("it holds more than {MAX_ENTRIES} files")).into());
                }
            }
        }
        Ok(found)
    }
}
