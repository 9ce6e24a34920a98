//! Undo for native programs, which write straight to the disk.
//!
//! A checkpoint is a copy of the folders that a child may write, with a manifest. Comparing the two afterwards gives
//! a changeset like any other. The manifest is on the disk, so a checkpoint outlives a crash, and so every commit
//! of any process can bring it up to date: what others land meanwhile is then no difference. All of it happens
//! under the commit lock.

mod manifest;
mod record;
mod scope;

use std::path::{Path, PathBuf};

use moltbot_policy::spawn::Reach;
use moltbot_policy::{Access, FileRequest};
use moltbot_store::audit::Actor;

pub(super) use scope::Scope;

use crate::files::shape_of;
use crate::gate::Gate;
use crate::journal::Journal;
use crate::marks::Author;
use crate::vault::Locker;
use crate::{Broker, Committed, Error, Stat, commit};
use manifest::Manifest;

/// If it is dropped unfinished, the next commit or start records it.
pub(super) struct Checkpoint(Locker);

impl Checkpoint {
    pub fn take(broker: &Broker, scope: Scope, actor: Actor) -> Result<Self, Error> {
        let _lock = broker.vault().lock()?;
        commit::recover(broker)?;
        let mut locker = broker.vault().new_locker()?;
        Manifest::take(locker.folder(), scope, actor)?.save()?;
        locker.outlive(true);
        Ok(Self(locker))
    }

    /// Reverts what none of `reaches` allows, and records the rest. Returns the changeset and what to tell the caller.
    pub fn finish(
        mut self,
        gate: &Gate,
        reaches: &[Reach],
    ) -> Result<(Option<Committed>, Vec<String>), Error> {
        let (broker, policy) = (&gate.broker, gate.policy());
        let lock = broker.vault().lock()?;
        commit::recover(broker)?;
        let mut manifest = Manifest::load(self.0.folder())?;
        // The child may have reached the network since.
        manifest.actor = gate.actor();
        // A new repository is git's own work only if no other child could have had a hand in it.
        let alone = reaches.len() == 1 && broker.vault().checkpoints()?.len() == 1;
        let permitted = |path: &Path, stat: &Stat| {
            let git = path.ancestors().find(|above| above.ends_with(".git"));
            let own_repository = alone
                && reaches[0].makes_repository
                && git.is_some_and(|git| !manifest.entries.contains_key(git));
            let access = if own_repository { Access::Carry } else { Access::Write };
            let request = FileRequest { access, path, shape: shape_of(stat.kind) };
            reaches.iter().any(|reach| policy.child_may(reach, request))
        };
        let (committed, refused) = record::record(broker, &manifest, &Author::of(gate), &permitted)?;
        self.0.outlive(false);
        drop(lock);
        commit::prune(broker);
        let report = |(path, kept): (PathBuf, PathBuf)| {
            let is_instruction = reaches.iter().any(|reach| reach.spared.covers(&path));
            let (path, kept) = (policy.places().show(&path), policy.places().show(&kept));
            if is_instruction {
                return format!(
                    "reverted {path}: after outside text, only write and edit can change standing instructions, \
                     and they ask the owner"
                );
            }
            format!(
                "reverted {path}, which the policy does not let a program write; its owner finds it at {kept}"
            )
        };
        Ok((committed, refused.into_iter().map(report).collect()))
    }
}

/// Records the checkpoints of processes that were killed. The caller holds the commit lock.
///
/// It reverts nothing, because by now the owner may have been at work in those folders too.
pub(crate) fn recover(broker: &Broker) -> Result<(), Error> {
    for folder in broker.vault().checkpoints()? {
        if let Some(mut locker) = broker.vault().adopt(&folder) {
            let recorded = Manifest::load(folder.clone()).map_err(Error::from).and_then(|mut manifest| {
                manifest.actor.label += " (interrupted)";
                record::record(broker, &manifest, &Author::recovered(broker, &manifest.actor), &|_, _| true)
            });
            if let Err(error) = recorded {
                tracing::warn!(
                    "cannot record what a native program changed; see {}: {error}",
                    folder.display()
                );
            } else {
                locker.outlive(false);
            }
        }
    }
    Ok(())
}

/// Tells the open checkpoints what has just landed. The caller holds the commit lock.
pub(crate) fn absorb(broker: &Broker, journal: &Journal) {
    let update = || {
        for folder in broker.vault().checkpoints()? {
            let mut manifest = Manifest::load(folder)?;
            if manifest.absorb(journal)? {
                manifest.save()?;
            }
        }
        std::io::Result::Ok(())
    };
    if let Err(error) = update() {
        tracing::warn!("a native program's changeset may include changes by others: {error}");
    }
}
