//! Deleting files and records for their age. This is Moltbot's own housekeeping, so no policy applies.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use moltbot_store::marks;
use rustix::fs::{AtFlags, unlinkat};

use crate::broker::blocking;
use crate::{Broker, Error, FileKind, Stat, commit, disk};

/// A file that is missing may come back with another branch or disk, and must then still be marked.
const MARK_OF_MISSING_FILE: Duration = Duration::from_hours(365 * 24);

impl Broker {
    /// Forgets the changesets that are past their retention, and old marks whose files are gone.
    pub async fn expire_records(&self) -> Result<(), Error> {
        let broker = self.clone();
        blocking(move || {
            commit::prune(&broker);
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            let before = now.saturating_sub(MARK_OF_MISSING_FILE).as_millis() as i64;
            let all = marks::within(broker.database(), vec!["/".into()]).wait()?;
            let stale = (all.into_iter())
                .filter(|mark| mark.at < before && matches!(disk::stat(&mark.path), Ok(None)))
                .map(|mark| (mark.path, mark.at));
            marks::remove(broker.database(), stale.collect()).wait()?;
            Ok(())
        })
        .await
    }

    /// Deletes the files below `root` that have `expired`, and the folders that this leaves empty, `root` included.
    /// It follows no link, since an agent could make one lead anywhere. Returns how many files went.
    pub async fn expire_files(
        &self,
        root: PathBuf,
        expired: impl Fn(&Path, &Stat) -> bool + Send + 'static,
    ) -> Result<usize, Error> {
        let broker = self.clone();
        blocking(move || {
            if !root.is_dir() || root.canonicalize()? != root {
                return Ok(0);
            }
            let _lock = broker.vault().lock()?;
            let (mut folders, mut count) = (BTreeSet::new(), 0);
            disk::walk(&root, |path, stat| {
                if expired(path, stat) {
                    let is_folder = stat.kind == FileKind::Dir;
                    let inside = path.ancestors().take_while(|above| above.starts_with(&root));
                    folders.extend(inside.skip(usize::from(!is_folder)).map(Path::to_owned));
                    if !is_folder {
                        disk::unlink(path)?;
                        count += 1;
                    }
                }
                io::Result::Ok(true)
            })?;
            for folder in folders.iter().rev() {
                // It fails for a folder that still holds something.
                let _ =
                    disk::parent(folder).and_then(|(above, name)| unlinkat(above, name, AtFlags::REMOVEDIR));
            }
            Ok(count)
        })
        .await
    }
}
