//! Native programs in Docker containers.
//!
//! Each command gets a container of its own, and what lasts between commands is a few folders. One long-lived
//! container would not do: its mounts could not hide a denied file that appears later, and a process left running
//! in it would write to the workspace after its checkpoint had closed.

mod docker;
mod lease;
mod mounts;
mod start;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use moltbot_policy::Hazard;
use moltbot_policy::spawn::Call;

use self::docker::Docker;
use self::mounts::Mounts;
pub(super) use self::start::Contained;
use super::checkpoint::Scope;
use super::job::Ground;
use super::{Pipeline, admit, lock};
use crate::broker::blocking;
use crate::gate::{Deed, Gate, Halt};
use crate::{Error, Run, TextOrigin};

/// The folders of a scope that has run nothing for this long are removed.
const MAX_IDLE: Duration = Duration::from_hours(30 * 24);

/// The containers of one session.
pub struct Containment {
    pub store: ContainerStore,
    /// Names the folders that last between commands. It must be safe as a folder's name.
    pub scope: String,
    pub image: String,
    /// `None` means no network.
    pub network: Option<String>,
    pub mounts: Vec<Mount>,
    pub env: Vec<(String, String)>,
    pub memory: Option<String>,
    pub cpus: Option<f64>,
    pub pids_limit: u32,
    /// For the `docker` command itself, such as `DOCKER_HOST`.
    pub docker_env: Vec<(String, String)>,
}

/// Host files that the owner has granted.
#[derive(Debug, Clone)]
pub struct Mount {
    pub source: PathBuf,
    pub target: PathBuf,
    pub writable: bool,
}

/// A protected folder that holds each scope's files, and a lease for each container that exists.
#[derive(Clone)]
pub struct ContainerStore(pub PathBuf);

impl ContainerStore {
    /// Destroys the containers of processes that were killed. It starts nothing unless there are some.
    pub async fn recover(&self) -> Result<(), Error> {
        let store = self.clone();
        blocking(move || Ok(lease::destroy_abandoned(&store)?)).await
    }

    /// Destroys a scope's containers and files.
    pub async fn destroy(&self, scope: String) -> Result<(), Error> {
        let store = self.clone();
        blocking(move || {
            lease::destroy_scope(&store, &scope)?;
            // Moved first, so that what cannot be removed is not handed to the next session of this name.
            let discarded = store.scopes().join(format!("discarded-{}", uuid::Uuid::new_v4()));
            match fs::rename(store.scopes().join(scope), &discarded) {
                Ok(()) => remove(&discarded),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(error.into()),
            }
            Ok(())
        })
        .await
    }

    /// Makes a scope's folder if need be, and notes that it is in use.
    fn open_scope(&self, scope: &str) -> io::Result<PathBuf> {
        let folder = self.scopes().join(scope);
        fs::create_dir_all(&folder)?;
        fs::File::open(&folder)?.set_modified(std::time::SystemTime::now())?;
        let is_idle =
            |folder: &Path| Some(folder.metadata().ok()?.modified().ok()?.elapsed().ok()? > MAX_IDLE);
        for other in fs::read_dir(self.scopes())?.flatten().map(|entry| entry.path()) {
            if is_idle(&other) == Some(true) {
                remove(&other);
            }
        }
        Ok(folder)
    }

    fn scopes(&self) -> PathBuf {
        self.0.join("files")
    }
}

impl Run {
    /// From now on the run's native programs start in containers, or not at all.
    pub fn contain(&self, containment: Arc<Containment>) {
        self.native().containment.get_or_init(|| containment);
    }
}

/// Takes a pipeline through the gate, and lands the staged changes so that it sees them.
pub(super) async fn admit(
    run: &Run,
    containment: Arc<Containment>,
    pipeline: &Pipeline,
    ground: Ground,
    serial: u64,
) -> Result<Contained, Error> {
    let gate = run.gate();
    admit::check_form(&pipeline.commands)?;
    let request = admit::logged(pipeline.line());
    let call = Call { serial, text: admit::describe(pipeline, ground) };
    gate.require_live(&request)?;
    let has_network = containment.network.is_some();
    let tool = Some("a container with a network".to_owned());
    let deed = || Deed::new(has_network.then_some(Hazard::Effect { tool }), call.text.as_str());
    gate.require_deed(request.clone(), deed, |policy, grants| policy.decide_contained(&call, &[], grants))
        .await?;
    let docker = Docker::find(run, &containment).await?;

    let staged = run.commit().await?;
    lock(&run.native().landed).extend(staged);
    let watch = run.watch().await?;
    let examine = move |gate: &Gate| -> Result<Contained, Halt> {
        let mounts = Mounts::lay_out(gate.policy(), &containment, &watch.instructions(gate))?;
        let scope = Scope::of(mounts.jails.iter().map(|jail| (jail, true)))?;
        if scope.as_ref().is_some_and(|scope| !scope.undoable) {
            let caveats = ["what it changes in the mounted folders cannot be undone".to_owned()];
            gate.pass(request.clone(), |policy, grants| policy.decide_contained(&call, &caveats, grants))?;
        }
        let scratch = gate.broker.vault().new_locker()?;
        Ok(Contained {
            containment: containment.clone(),
            docker: docker.clone(),
            mounts,
            scope,
            scratch,
            leases: Vec::new(),
        })
    };
    let contained = run.perform(move |_, gate| examine(gate)).await?;
    if has_network {
        run.note_sent("whatever a container with a network sent");
        run.mark(TextOrigin::network("container"));
    }
    gate.flush_audit();
    Ok(contained)
}

fn remove(folder: &Path) {
    if let Err(error) = fs::remove_dir_all(folder) {
        tracing::warn!("cannot remove {}: {error}", folder.display());
    }
}
