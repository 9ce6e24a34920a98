//! A plugin's policy, and the commit that keeps its state folder small and out of the owner's undo history.

use moltbot_policy::{Charter, Policy, RuleError};
use moltbot_store::changesets;

use crate::broker::blocking;
use crate::{Change, ChangeKind, Committed, Error, FileKind, Run, git};

const MAX_STATE_BYTES: u64 = 1 << 20;
const MAX_STATE_ENTRIES: usize = 200;

/// As [`load_policy`](crate::load_policy), for a plugin.
pub fn load_plugin_policy(charter: Charter<'_>) -> Result<Policy, RuleError> {
    let policy = Policy::for_plugin(charter, &|path| std::fs::read_link(path).ok())?;
    let repositories = git::OnDisk::new(policy.places().clone());
    Ok(policy.with_repositories(repositories))
}

impl Run {
    /// Commits a plugin's run. Changes to its state alone leave no changeset, which `undo` would take for the last.
    pub async fn commit_for_plugin(&self) -> Result<Option<Committed>, Error> {
        if self.perform(|overlay, _| Ok(overlay.is_empty())).await? {
            return Ok(None);
        }
        self.check_state_size().await?;
        let state = &self.policy().places().workspace;
        let is_private = |Change { path, kind }: &Change| {
            path.starts_with(state) && !matches!(kind, ChangeKind::Moved { from } if !from.starts_with(state))
        };
        match self.commit().await? {
            Some(Committed { id, changes }) if changes.iter().all(is_private) => {
                let broker = self.gate().broker.clone();
                blocking(move || {
                    let _lock = broker.vault().lock()?;
                    if let Some(locker) = changesets::locker(broker.database(), id).wait()? {
                        changesets::forget(broker.database(), id).wait()?;
                        broker.vault().discard(&locker);
                    }
                    Ok(None)
                })
                .await
            }
            other => Ok(other),
        }
    }

    async fn check_state_size(&self) -> Result<(), Error> {
        let mut folders = vec![self.policy().places().workspace.clone()];
        let (mut entries, mut bytes) = (0, 0_u64);
        while let Some(folder) = folders.pop() {
            for entry in self.read_dir(&folder).await? {
                let path = folder.join(entry.name);
                entries += 1;
                match entry.kind {
                    FileKind::Dir => folders.push(path),
                    _ => bytes = bytes.saturating_add(self.stat(path, false).await?.size),
                }
                if entries > MAX_STATE_ENTRIES || bytes > MAX_STATE_BYTES {
                    return Err(Error::Denied(format!(
                        "nothing was saved: a plugin's state may hold {MAX_STATE_ENTRIES} files and {} MB",
                        MAX_STATE_BYTES >> 20
                    )));
                }
            }
        }
        Ok(())
    }
}
