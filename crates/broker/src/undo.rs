//! Undo. It is a transaction like any other, so it survives a crash, keeps what it replaces, and can be undone.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use moltbot_store::Database;
use moltbot_store::audit::Actor;
use moltbot_store::changesets::{self, State};
use serde::de::IgnoredAny;

use crate::disk::{self, FileKind};
use crate::journal::{self, Journal, Place, Placed, Take, Touch};
use crate::overlay::{Entry, Origin, Overlay};
use crate::plan::Plan;
use crate::{Broker, Changeset, Committed, Error, commit};

#[derive(Debug)]
pub struct Undone {
    pub changeset: Changeset,
    /// The undo's own changeset.
    pub undo: Committed,
}

#[derive(Debug, thiserror::Error)]
pub enum UndoError {
    #[error("there is nothing to undo")]
    Nothing,
    #[error("there is no changeset {0}; it may have expired")]
    Unknown(i64),
    #[error("changeset {0} has been undone already")]
    AlreadyUndone(i64),
    #[error("changeset {0} never landed")]
    NotLanded(i64),
    /// Nothing was undone. With `force` these are replaced, and kept in the undo's own changeset.
    #[error("undoing changeset {id} would overwrite later changes")]
    LaterEdits { id: i64, paths: Vec<PathBuf> },
    #[error(transparent)]
    Failed(Error),
}

impl<E: Into<Error>> From<E> for UndoError {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

pub(crate) fn undo(broker: &Broker, id: Option<i64>, force: bool) -> Result<Undone, UndoError> {
    let database = broker.database();
    let _lock = broker.vault().lock()?;
    commit::recover(broker)?;
    let id = match id {
        Some(id) => id,
        None => latest_standing(database)?.ok_or(UndoError::Nothing)?,
    };
    let changeset: Changeset = changesets::get(database, id).wait()?.ok_or(UndoError::Unknown(id))?;
    match changeset.state {
        State::Landed => {}
        State::Undone => return Err(UndoError::AlreadyUndone(id)),
        State::Pending | State::Interrupted => return Err(UndoError::NotLanded(id)),
    }
    let journal: Journal = changesets::journal(database, id).wait()?;

    let mut reversal = Reversal { overlay: Overlay::new(broker.vault().clone()), later_edits: Vec::new() };
    reversal.reverse(&journal)?;
    let Reversal { mut overlay, mut later_edits } = reversal;
    if !force && !later_edits.is_empty() {
        later_edits.sort();
        later_edits.dedup();
        return Err(UndoError::LaterEdits { id, paths: later_edits });
    }
    let actor = Actor {
        agent: changeset.actor.agent.clone(),
        session: None,
        label: format!("undo {id}"),
        origins: Vec::new(),
    };
    let plan = Plan::of(&mut overlay)?;
    make_movable(&plan.journal)?;
    let undo =
        commit::land(broker, plan, overlay.locker()?, &actor, None, Some(id))?.ok_or(UndoError::Nothing)?;
    Ok(Undone { changeset, undo })
}

/// The latest changeset whose changes stand. An undo that takes back an undo has made them anew, and so counts.
fn latest_standing(database: &Database) -> Result<Option<i64>, Error> {
    let (mut undos, mut redone) = (HashSet::new(), None);
    for changeset in changesets::list::<IgnoredAny>(database, u32::MAX).wait()?.iter().rev() {
        match changeset.undoes {
            Some(earlier) if !undos.contains(&earlier) => drop(undos.insert(changeset.id)),
            Some(_) if changeset.state == State::Landed => redone = Some(changeset.id),
            _ => {}
        }
    }
    Ok(changesets::latest_undoable(database).wait()?.max(redone))
}

/// Only a folder that may be written can be renamed into another, and archives often unpack to read-only ones.
fn make_movable(journal: &Journal) -> io::Result<()> {
    for Take { path, .. } in &journal.takes {
        if let Some(stat) =
            disk::stat(path)?.filter(|stat| stat.kind == FileKind::Dir && stat.mode & 0o200 == 0)
            && journal
                .places
                .iter()
                .all(|place| place.what != Placed::Moved || place.stat.inode != stat.inode)
        {
            disk::set_mode(path, stat.mode | 0o200)?;
        }
    }
    Ok(())
}

/// Stages the opposite of a journal, noting what is no longer as the journal left it.
struct Reversal {
    overlay: Overlay,
    later_edits: Vec<PathBuf>,
}

impl Reversal {
    fn reverse(&mut self, journal: &Journal) -> Result<(), Error> {
        for touch in &journal.touches {
            self.untouch(touch)?;
        }
        let replacing: HashSet<&Path> = journal.takes.iter().map(|take| take.path.as_path()).collect();
        let mut moved = HashMap::new();
        for place in journal.places.iter().rev() {
            if let Some(entry) = self.unplace(place, replacing.contains(place.path.as_path()))? {
                moved.insert(&place.slot, entry);
            }
        }
        for take in journal.takes.iter().rev() {
            let kept = || {
                disk::stat(&take.slot)
                    .map(|stat| stat.map(|_| Entry::new(take.slot.clone(), Origin::Restored)))
            };
            match moved.remove(&take.slot).map_or_else(kept, |entry| Ok(Some(entry)))? {
                Some(entry) => self.put_back(take, entry)?,
                None => self.later_edits.push(take.path.clone()),
            }
        }
        Ok(())
    }

    fn untouch(&mut self, Touch { path, before, mode, modified }: &Touch) -> Result<(), Error> {
        let Some(now) = self.overlay.stat(path)?.filter(|now| now.kind == before.kind) else { return Ok(()) };
        // A folder's time moves whenever its entries do.
        let retimed = now.kind != FileKind::Dir && modified.is_some_and(|time| time != now.modified);
        if retimed || mode.is_some_and(|mode| mode != now.mode) {
            self.later_edits.push(path.clone());
        }
        let entry = self.overlay.entry(path)?;
        entry.mode = mode.map(|_| before.mode);
        entry.modified = modified.map(|_| before.modified);
        Ok(())
    }

    /// Takes away what was placed, and returns it if it is to move back.
    fn unplace(
        &mut self,
        Place { path, what, .. }: &Place,
        replaced_something: bool,
    ) -> Result<Option<Entry>, Error> {
        let Some(now) = self.overlay.stat(path)? else {
            if replaced_something {
                self.later_edits.push(path.clone());
            }
            return Ok(None);
        };
        match what {
            // What others have put in a new folder stays, and so the folder does.
            Placed::Folder if now.kind != FileKind::Dir || !self.overlay.list(path)?.is_empty() => {
                return Ok(None);
            }
            Placed::Content { fingerprint } if journal::fingerprint(path)? != *fingerprint => {
                self.later_edits.push(path.clone());
            }
            _ => {}
        }
        self.see_tree(path)?;
        let entry = self.overlay.detach(path)?;
        Ok((*what == Placed::Moved).then_some(entry))
    }

    fn put_back(&mut self, Take { path, .. }: &Take, entry: Entry) -> Result<(), Error> {
        let folders: Vec<&Path> = path.ancestors().skip(1).collect();
        for folder in folders.into_iter().rev() {
            match self.overlay.stat(folder)? {
                Some(stat) if stat.kind == FileKind::Dir => continue,
                Some(_) => self.later_edits.push(folder.to_owned()),
                None => {}
            }
            self.overlay.stage_folder(folder, 0o777)?;
        }
        if self.overlay.stat(path)?.is_some() {
            self.later_edits.push(path.clone());
            self.see_tree(path)?;
        }
        Ok(self.overlay.attach(path, entry)?)
    }

    /// A commit moves only what its transaction has seen.
    fn see_tree(&mut self, path: &Path) -> io::Result<()> {
        let Some((source, _)) = self.overlay.locate(path) else { return Ok(()) };
        disk::walk(&source, |path, stat| {
            self.overlay.seen.renew(path, *stat);
            Ok(true)
        })
    }
}
