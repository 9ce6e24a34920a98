//! Works out the steps that make the disk look like an overlay, and whether that would lose anyone's update.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::changeset::{Change, ChangeKind};
use crate::diff::Diff;
use crate::disk::{self, FileKind, Stat};
use crate::error::Error;
use crate::journal::{self, Journal, Place, Placed, Take, Touch};
use crate::overlay::{Entry, Origin, Overlay};
use crate::seen::Seen;
use crate::vault::{self, Locker};

#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub journal: Journal,
    pub changes: Vec<Change>,
    pub diff: Diff,
    pub loss: Loss,
}

/// What a commit deletes or replaces, and so what undo must keep.
#[derive(Debug, Default)]
pub(crate) struct Loss {
    pub files: u64,
    pub bytes: u64,
}

/// Something on the disk that must leave its place.
struct Leaving {
    slot: PathBuf,
    moved: bool,
    /// Where the run knew it to be, if something else has its place there now.
    displaced_at: Option<PathBuf>,
    replaced: bool,
    overwritten: bool,
}

struct Planner<'a> {
    seen: &'a Seen,
    locker: &'a mut Locker,
    leaving: BTreeMap<PathBuf, Leaving>,
    plan: Plan,
}

/// A folder of the overlay, while its entries are planned.
#[derive(Clone, Copy)]
struct Folder<'a> {
    path: &'a Path,
    source: &'a Path,
    /// A folder on the disk that it will share a mount with.
    beside: &'a Path,
}

impl Plan {
    /// Changes nothing outside the locker. The plan holds for as long as the commit lock does.
    pub fn of(overlay: &mut Overlay) -> Result<Self, Error> {
        overlay.locker()?;
        let Overlay { root, seen, locker: Some(locker), .. } = overlay else { return Ok(Self::default()) };
        let mut planner = Planner { seen, locker, leaving: BTreeMap::new(), plan: Self::default() };
        planner.folder(root, Folder { path: &root.source, source: &root.source, beside: &root.source })?;
        planner.finish()
    }
}

impl Planner<'_> {
    fn folder(&mut self, entry: &Entry, folder: Folder<'_>) -> Result<(), Error> {
        for (name, child) in &entry.children {
            let (path, occupied) = (folder.path.join(name), folder.source.join(name));
            let occupant = disk::stat(&occupied)?;
            match child {
                Some(child) if child.source == occupied => {
                    let fits = |stat: &Stat| stat.kind == FileKind::Dir || child.children.is_empty();
                    let stat = occupant.filter(fits).ok_or_else(|| conflict(&path))?;
                    if self.touch(child, &path, stat) {
                        self.plan.changes.push(Change { path: path.clone(), kind: ChangeKind::Modified });
                    }
                    self.folder(child, Folder { path: &path, source: &occupied, beside: &occupied })?;
                }
                Some(child) => self.arrive(child, &path, &occupied, occupant, folder.beside)?,
                // A file of the same name that appeared meanwhile is not the one that the run removed.
                None if occupant.is_some() && self.seen.get(&occupied).is_some() => {
                    self.leave(&occupied, occupant)?.displaced_at = Some(path);
                }
                None => {}
            }
        }
        Ok(())
    }

    /// Plans for `entry` to come to `path`, where the disk has `occupant`, which now lies at `occupied`.
    fn arrive(
        &mut self,
        entry: &Entry,
        path: &Path,
        occupied: &Path,
        occupant: Option<Stat>,
        beside: &Path,
    ) -> Result<(), Error> {
        let stat = disk::stat(&entry.source)?.ok_or_else(|| conflict(path))?;
        let new_folder = entry.is_staged() && stat.kind == FileKind::Dir;
        let occupant_is = |kind| occupant.is_some_and(|occupant| occupant.kind == kind);
        if new_folder && occupant_is(FileKind::Dir) && self.seen.get(occupied).is_none() {
            // Someone else made the same folder.
            return self.folder(entry, Folder { path, source: occupied, beside: occupied });
        }

        let mut source = entry.source.clone();
        let mut expected = self.seen.get(occupied);
        if let Origin::Appended { kept } = entry.origin
            && occupant_is(FileKind::File)
            && occupant != expected
        {
            source = self.append_again(occupied, &entry.source, kept)?;
            expected = occupant;
        }
        if !unchanged(occupant, expected) {
            return Err(conflict(path));
        }
        if occupant.is_some() {
            let leaving = self.leaving_entry(occupied)?;
            leaving.displaced_at = Some(path.to_owned());
            leaving.replaced = true;
            leaving.overwritten =
                occupied == path && occupant_is(FileKind::File) && stat.kind == FileKind::File;
        }

        let (slot, what, kind) = if entry.origin == Origin::Disk {
            let leaving = self.leave(&source, Some(stat))?;
            leaving.moved = true;
            (leaving.slot.clone(), Placed::Moved, ChangeKind::Moved { from: source.clone() })
        } else {
            let what =
                if new_folder { Placed::Folder } else { Placed::Content { fingerprint: String::new() } };
            let kind = if occupant.is_some() { ChangeKind::Modified } else { ChangeKind::Created };
            self.plan.diff.add(path, occupant.map(|_| occupied), Some(&source));
            (self.within_reach(source.clone(), entry, beside)?, what, kind)
        };
        let stat = if entry.origin == Origin::Disk || stat.kind == FileKind::Dir {
            self.touch(entry, path, stat);
            disk::stat(if what == Placed::Moved { &source } else { &slot })?
        } else {
            journal::set_attributes(&slot, entry.mode, entry.modified)?;
            disk::stat(&slot)?
        };
        let stat = stat.ok_or_else(|| conflict(path))?;
        self.plan.journal.places.push(Place { slot, path: path.to_owned(), stat, what });
        self.plan.changes.push(Change { path: path.to_owned(), kind });
        self.folder(entry, Folder { path, source: &source, beside })
    }

    /// Plans for something to leave its place, provided that it is as the run first saw it.
    fn leave(&mut self, source: &Path, now: Option<Stat>) -> Result<&mut Leaving, Error> {
        if !unchanged(now, self.seen.get(source)) {
            return Err(conflict(source));
        }
        self.leaving_entry(source)
    }

    fn leaving_entry(&mut self, source: &Path) -> Result<&mut Leaving, Error> {
        let slot = self.locker.slot_beside(source.parent().unwrap_or(source))?;
        let leaving = Leaving { slot, moved: false, displaced_at: None, replaced: false, overwritten: false };
        Ok(self.leaving.entry(source.to_owned()).or_insert(leaving))
    }

    fn touch(&mut self, entry: &Entry, path: &Path, before: Stat) -> bool {
        let mode = entry.mode.filter(|mode| *mode != before.mode);
        let modified = entry.modified.filter(|time| *time != before.modified);
        let differs = mode.is_some() || modified.is_some();
        if differs {
            self.plan.journal.touches.push(Touch { path: path.to_owned(), before, mode, modified });
        }
        differs
    }

    /// Stages the file as it is now, followed by what the run added.
    fn append_again(&mut self, current: &Path, staged: &Path, kept: u64) -> io::Result<PathBuf> {
        let slot = self.locker.slot();
        let (mut merged, mut added) = (File::create_new(&slot)?, File::open(staged)?);
        let (mut current, stat) = disk::open(current)?;
        added.seek(SeekFrom::Start(kept))?;
        io::copy(&mut current, &mut merged)?;
        io::copy(&mut added, &mut merged)?;
        disk::set_mode(&slot, stat.mode & 0o777)?;
        Ok(slot)
    }

    /// A staged file bound for another disk is copied there first, so that landing it is still a rename.
    fn within_reach(&mut self, source: PathBuf, entry: &Entry, beside: &Path) -> io::Result<PathBuf> {
        let slot = self.locker.slot_beside(beside)?;
        let same_mount = |a: &Path, b: &Path| io::Result::Ok(a == b || disk::mount(a)? == disk::mount(b)?);
        if let Some((from, to)) = source.parent().zip(slot.parent())
            && !same_mount(from, to)?
            && (entry.is_staged() || disk::stat(&source)?.is_some_and(|stat| stat.kind != FileKind::Dir))
        {
            vault::copy_to_slot(&source, &slot)?;
            return Ok(slot);
        }
        Ok(source)
    }

    fn finish(mut self) -> Result<Plan, Error> {
        // A path sorts after the folders above it, so the reverse order is deepest first.
        for (source, leaving) in self.leaving.iter().rev() {
            let Plan { loss, diff, changes, journal } = &mut self.plan;
            disk::walk(source, |path, stat| {
                if path != source {
                    if self.leaving.contains_key(path) {
                        return Ok(false);
                    }
                    // The policy has checked only what the run saw, and only that may be lost.
                    let seen = self.seen.get(path);
                    if !seen
                        .is_some_and(|seen| stat.unchanged(&seen) || leaving.moved && stat.kind == seen.kind)
                    {
                        return Err(conflict(path));
                    }
                }
                if !leaving.moved && stat.kind != FileKind::Dir {
                    loss.files += 1;
                    loss.bytes += stat.size;
                    if path != source || !leaving.replaced {
                        diff.add(path, Some(path), None);
                    }
                }
                Ok(true)
            })?;
            if let Some(path) = leaving.displaced_at.clone().filter(|_| !leaving.moved && !leaving.replaced) {
                changes.push(Change { path, kind: ChangeKind::Deleted });
            }
            // Linking leaves the file in its folder, which is right only if the folder stays too.
            let overwritten = leaving.overwritten
                && !source.ancestors().skip(1).any(|above| self.leaving.contains_key(above));
            journal.takes.push(Take { path: source.clone(), slot: leaving.slot.clone(), overwritten });
        }
        // A folder may lose the right to be entered, so what is inside it goes first.
        self.plan.journal.touches.reverse();
        self.plan.changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(self.plan)
    }
}

fn unchanged(now: Option<Stat>, earlier: Option<Stat>) -> bool {
    match (now, earlier) {
        (Some(now), Some(earlier)) => now.unchanged(&earlier),
        (now, earlier) => now.is_none() && earlier.is_none(),
    }
}

pub(crate) fn conflict(path: &Path) -> Error {
    Error::Conflict(path.display().to_string())
}
