//! Landing a transaction, all of it or none, through crashes and full disks.
//!
//! The journal goes into the database as pending, its renames are made and synced, and the row is marked as
//! landed. That last write is the commit. A row found pending under the commit lock is therefore rolled back.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use moltbot_policy::Places;
use moltbot_store::audit::Actor;
use moltbot_store::changesets::{self, NewChangeset, Retention};
use rustix::io::Errno;

use crate::gate::{Gate, Halt, Request};
use crate::instructions::Watch;
use crate::journal::{Journal, Placed};
use crate::marks::{Author, Landing, Moment};
use crate::native::checkpoint;
use crate::overlay::Overlay;
use crate::plan::{self, Plan};
use crate::vault::Locker;
use crate::{Broker, ChangeKind, Committed, Error, FileKind, disk};

const RETENTION: Retention = Retention {
    max_age: Duration::from_hours(30 * 24),
    max_bytes: 2 << 30,
    max_count: 10_000,
    min_age: Duration::from_hours(1),
};

/// How many paths a question about many files names.
const EXAMPLES: usize = 5;

/// Commits a run's overlay and empties it, unless the owner must be asked first.
pub(crate) fn land_run(overlay: &mut Overlay, gate: &Gate, watch: &Watch) -> Result<Option<Committed>, Halt> {
    gate.require_live(&Request { action: "commit", resource: "its changes".to_owned() })?;
    let broker = &gate.broker;
    let lock = broker.vault().lock()?;
    recover(broker)?;
    let plan = Plan::of(overlay)?;
    watch.pass(gate, &plan)?;
    if plan.loss.files > gate.policy().limits().lost_files {
        let folder = common_folder(&plan.journal);
        let request =
            Request { action: "delete or replace", resource: summary(&plan, gate.policy().places()) };
        gate.pass(request, |policy, grants| policy.decide_loss(plan.loss.files, &folder, grants))?;
    }
    gate.flush_audit();
    let committed = land(broker, plan, overlay.locker()?, &gate.actor(), Some(&Author::of(gate)), None)?;
    drop(lock);
    overlay.clear();
    prune(broker);
    Ok(committed)
}

/// Lands a plan that was made under the commit lock, which the caller still holds.
pub(crate) fn land(
    broker: &Broker,
    Plan { mut journal, changes, diff, loss }: Plan,
    locker: &mut Locker,
    actor: &Actor,
    author: Option<&Author>,
    undoes: Option<i64>,
) -> Result<Option<Committed>, Error> {
    if changes.is_empty() && undoes.is_none() {
        return Ok(None);
    }
    let database = broker.database();
    let mut new: BTreeSet<PathBuf> = locker.folders().collect();
    let files = journal
        .places
        .iter()
        .filter(|place| place.what != Placed::Moved && place.stat.kind == FileKind::File);
    new.extend(files.map(|place| place.slot.clone()));
    disk::sync(new.iter().map(PathBuf::as_path))?;

    let changeset = NewChangeset {
        actor: actor.clone(),
        locker: locker.name().to_owned(),
        kept_bytes: loss.bytes,
        diff: broker.masker().mask(&diff.into_text()).into_owned(),
        undoes,
    };
    let marks = Landing::of(broker, &journal, author, Moment::Before)?;
    let id = changesets::begin(database, changeset, &changes, &journal).wait()?;
    // From here the locker may hold the owner's files.
    locker.keep(true);
    let landed = marks
        .begin(broker, id)
        .and_then(|()| journal.apply().map_err(|(path, error)| failed_step(&path, error)));
    if let Err(error) = landed.and_then(|()| Ok(changesets::mark_landed(database, id, &journal).wait()?)) {
        // If this fails too, the row stays pending and the next commit or start tries again.
        if let Err(error) = recover(broker) {
            tracing::error!("changeset {id} is not yet rolled back: {error}");
        } else {
            marks.abandon(broker);
        }
        return Err(error);
    }
    marks.finish(broker);
    checkpoint::absorb(broker, &journal);
    Ok(Some(Committed { id, changes }))
}

/// Rolls back every commit that was begun and not finished, and records what orphaned children did. The caller holds the commit lock.
pub(crate) fn recover(broker: &Broker) -> Result<(), Error> {
    let database = broker.database();
    for (id, locker, journal) in changesets::pending::<Journal>(database).wait()? {
        if journal.roll_back()? {
            // On a full disk, this makes the room that the database needs.
            let staged = journal
                .places
                .iter()
                .filter(|place| place.slot.parent().is_some_and(|folder| folder.ends_with(&locker)));
            staged.for_each(|place| drop(disk::unlink(&place.slot)));
            changesets::forget(database, id).wait()?;
            broker.vault().discard(&locker);
        } else {
            tracing::warn!(
                "changeset {id} was interrupted and its files have been changed since; the old ones are in {locker}"
            );
            changesets::mark_interrupted(database, id).wait()?;
        }
    }
    checkpoint::recover(broker)
}

/// Forgets what is past its retention. A failure costs only space.
pub(crate) fn prune(broker: &Broker) {
    let expire = || {
        for (id, locker) in changesets::expired(broker.database(), RETENTION).wait()? {
            // An undo must not find half of what it needs.
            let _lock = broker.vault().lock()?;
            broker.vault().discard(&locker);
            drop(changesets::forget(broker.database(), id));
        }
        Ok::<_, Error>(())
    };
    if let Err(error) = expire() {
        tracing::warn!("cannot expire old changesets: {error}");
    }
}

fn failed_step(path: &Path, error: io::Error) -> Error {
    match Errno::from_io_error(&error) {
        // The plan found otherwise a moment ago, so a program that does not take our lock is at work.
        Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::EXIST | Errno::NOTEMPTY) => {
            plan::conflict(path)
        }
        _ => Error::Commit { path: path.to_owned(), cause: error },
    }
}

fn common_folder(journal: &Journal) -> PathBuf {
    let mut paths = journal.takes.iter().map(|take| take.path.as_path());
    let first = paths.next().unwrap_or(Path::new("/"));
    paths
        .fold(first, |common, path| {
            common.ancestors().find(|above| path.starts_with(above)).unwrap_or(common)
        })
        .to_owned()
}

fn summary(plan: &Plan, places: &Places) -> String {
    let lost = plan
        .changes
        .iter()
        .filter(|change| matches!(change.kind, ChangeKind::Deleted | ChangeKind::Modified));
    let mut examples: Vec<String> = lost.take(EXAMPLES + 1).map(|change| places.show(&change.path)).collect();
    if let Some(last) = examples.get_mut(EXAMPLES) {
        "…".clone_into(last);
    }
    format!(
        "{} files, {:.1} MB in all ({})",
        plan.loss.files,
        plan.loss.bytes as f64 / 1e6,
        examples.join(", ")
    )
}
