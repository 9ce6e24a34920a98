//! Writes the difference between a checkpoint and the disk as the journal of a commit that would have made it.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use moltbot_store::changesets::{self, NewChangeset};

use super::manifest::{Manifest, Noted};
use crate::disk::{self, FileKind, Stat};
use crate::journal::{self, Place, Placed, Take, Touch};
use crate::marks::{Author, Landing, Moment};
use crate::plan::Plan;
use crate::vault::{self, Locker};
use crate::{Broker, Change, ChangeKind, Committed, Error};

const SET_ID_BITS: u32 = 0o6000;

/// Each path that was reverted, and where what was found there is kept.
type Refused = Vec<(PathBuf, PathBuf)>;

struct Recorder<'a> {
    manifest: &'a Manifest,
    locker: Locker,
    plan: Plan,
    refused: Refused,
    /// What is on the disk, and whether it is as noted.
    now: BTreeMap<PathBuf, (Stat, bool)>,
    /// The copies that the changeset keeps.
    kept: Vec<PathBuf>,
}

/// Ends the checkpoint. The caller holds the commit lock.
pub(super) fn record(
    broker: &Broker,
    manifest: &Manifest,
    author: &Author,
    permitted: &dyn Fn(&Path, &Stat) -> bool,
) -> Result<(Option<Committed>, Refused), Error> {
    let mut recorder = Recorder {
        manifest,
        locker: broker.vault().new_locker()?,
        plan: Plan::default(),
        refused: Vec::new(),
        now: BTreeMap::new(),
        kept: Vec::new(),
    };
    manifest.scope.walk(|path, stat| recorder.inspect(path, *stat, permitted))?;
    if manifest.scope.undoable {
        recorder.departures()?;
        recorder.arrivals()?;
    }
    let Recorder { mut locker, plan: Plan { journal, mut changes, diff, loss }, refused, mut kept, .. } =
        recorder;
    if changes.is_empty() && refused.is_empty() {
        manifest.close()?;
        return Ok((None, refused));
    }

    changes.sort_by(|a, b| a.path.cmp(&b.path));
    kept.extend(locker.folders());
    disk::sync(kept.iter().map(PathBuf::as_path))?;
    let changeset = NewChangeset {
        actor: manifest.actor.clone(),
        locker: locker.name().to_owned(),
        kept_bytes: loss.bytes,
        diff: broker.masker().mask(&diff.into_text()).into_owned(),
        undoes: None,
    };
    let marks = Landing::of(broker, &journal, Some(author), Moment::After)?;
    // The steps are taken already, so a row that a crash leaves pending must have none to roll back.
    let id =
        changesets::begin(broker.database(), changeset, &changes, &journal::Journal::default()).wait()?;
    locker.keep(true);
    marks.begin(broker, id)?;
    changesets::mark_landed(broker.database(), id, &journal).wait()?;
    manifest.close()?;
    marks.finish(broker);
    super::absorb(broker, &journal);
    Ok((Some(Committed { id, changes }).filter(|committed| !committed.changes.is_empty()), refused))
}

impl Recorder<'_> {
    /// Notes what is at `path`, or reverts it. Returns whether to look inside.
    fn inspect(
        &mut self,
        path: &Path,
        mut stat: Stat,
        permitted: &dyn Fn(&Path, &Stat) -> bool,
    ) -> io::Result<bool> {
        let noted = self.manifest.entries.get(path);
        let unchanged = noted.is_some_and(|noted| self.manifest.is_unchanged(path, noted, &stat));
        // A child can neither hide its work in a folder that cannot be listed, nor lend the owner's rights to others.
        let mode = match stat.kind {
            FileKind::Dir if noted.is_none_or(|noted| noted.stat.mode != stat.mode) => stat.mode | 0o500,
            FileKind::File if !unchanged => stat.mode & !SET_ID_BITS,
            _ => stat.mode,
        };
        if mode != stat.mode {
            disk::set_mode(path, mode)?;
            stat.mode = mode;
        }
        if unchanged || permitted(path, &stat) {
            self.now.insert(path.to_owned(), (stat, unchanged));
            return Ok(true);
        }

        let folder = path.parent().unwrap_or(path);
        let slot = self.locker.slot_beside(folder)?;
        for opened in [folder, path] {
            if let Some(Stat { kind: FileKind::Dir, mode, .. }) = disk::stat(opened)?
                && mode & 0o200 == 0
            {
                disk::set_mode(opened, mode | 0o200)?;
            }
        }
        disk::rename(path, &slot, false)?;
        self.refused.push((path.to_owned(), slot));
        if let Some(noted) = noted.filter(|noted| self.manifest.copy_of(noted).is_some()) {
            let original = self.locker.slot_beside(folder)?;
            self.restore(noted, &original)?;
            disk::rename(&original, path, false)?;
            self.now.insert(path.to_owned(), (noted.stat, true));
        }
        Ok(false)
    }

    /// Keeps what is gone or replaced. A folder is one step, with all that was in it.
    fn departures(&mut self) -> io::Result<()> {
        let mut within: Option<&Path> = None;
        for (path, noted) in &self.manifest.entries {
            match self.now.get(path) {
                _ if within.is_some_and(|folder| path.starts_with(folder)) => {}
                Some((now, true)) if now.kind == FileKind::Dir && now.mode != noted.stat.mode => {
                    let touch = Touch {
                        path: path.clone(),
                        before: noted.stat,
                        mode: Some(now.mode),
                        modified: None,
                    };
                    self.plan.journal.touches.push(touch);
                    self.plan.changes.push(Change { path: path.clone(), kind: ChangeKind::Modified });
                }
                Some((_, true)) => {}
                found => {
                    if found.is_none() {
                        self.plan.changes.push(Change { path: path.clone(), kind: ChangeKind::Deleted });
                    }
                    within = Some(path);
                    self.keep_tree(path)?;
                }
            }
        }
        Ok(())
    }

    fn keep_tree(&mut self, root: &Path) -> io::Result<()> {
        let slot = self.slot_for(root)?;
        let mut folders = Vec::new();
        for (path, noted) in self.manifest.at_and_below(root) {
            let kept: PathBuf = slot.iter().chain(path.strip_prefix(root).unwrap_or(path)).collect();
            if noted.stat.kind == FileKind::Dir {
                fs::create_dir_all(&kept)?;
                folders.push((kept.clone(), noted.stat));
            } else if kept.parent().is_some_and(|folder| fs::create_dir_all(folder).is_ok()) {
                self.restore(noted, &kept)?;
                self.plan.loss.bytes += noted.stat.size;
                self.plan.diff.add(path, Some(&kept), self.now.contains_key(path).then_some(path));
            }
            self.kept.push(kept);
        }
        for (folder, stat) in folders.iter().rev() {
            // Only a folder that may be written can be renamed back.
            let movable = if *folder == slot { 0o200 } else { 0 };
            journal::set_attributes(folder, Some(stat.mode | movable), Some(stat.modified))?;
        }
        self.plan.journal.takes.push(Take { path: root.to_owned(), slot, overwritten: false });
        Ok(())
    }

    /// Notes what is new or replaces something. A new folder is one step, unless others have put files in it.
    fn arrivals(&mut self) -> io::Result<()> {
        let now = std::mem::take(&mut self.now);
        let mut within: Option<&Path> = None;
        for (path, &(stat, _)) in now.iter().filter(|(_, (_, unchanged))| !unchanged) {
            let replaces = self.manifest.entries.contains_key(path);
            if stat.kind != FileKind::Dir && !replaces {
                self.plan.diff.add(path, None, Some(path));
            }
            if within.is_some_and(|folder| path.starts_with(folder)) {
                continue;
            }
            let shared =
                stat.kind == FileKind::Dir && !replaces && self.manifest.at_and_below(path).next().is_some();
            let what = if shared {
                Placed::Folder
            } else {
                within = Some(path);
                Placed::Content { fingerprint: journal::fingerprint(path)? }
            };
            self.plan.journal.places.push(Place { slot: self.locker.slot(), path: path.clone(), stat, what });
            let kind = if replaces { ChangeKind::Modified } else { ChangeKind::Created };
            self.plan.changes.push(Change { path: path.clone(), kind });
        }
        Ok(())
    }

    /// Puts a file or link as it was noted at a free path. The checkpoint stays whole, in case of a crash.
    fn restore(&self, noted: &Noted, to: &Path) -> io::Result<()> {
        let copy = self.manifest.copy_of(noted).ok_or(io::ErrorKind::NotFound)?;
        if noted.stat.kind == FileKind::Link {
            symlink(disk::read_link(&copy)?, to)?;
        } else {
            disk::hard_link(&copy, to).or_else(|_| vault::copy_to_slot(&copy, to))?;
            disk::set_mode(to, noted.stat.mode)?;
        }
        disk::set_modified(to, noted.stat.modified)
    }

    fn slot_for(&mut self, path: &Path) -> io::Result<PathBuf> {
        let is_folder =
            |above: &&Path| matches!(disk::stat(above), Ok(Some(Stat { kind: FileKind::Dir, .. })));
        self.locker.slot_beside(path.ancestors().skip(1).find(is_folder).unwrap_or(path))
    }
}
