//! Installing and removing plugins, which is done as for skills: by copying files, and running none of them.

use std::fs;
use std::path::{Path, PathBuf};

use moltbot_config::Paths;

use super::manifest::{NODE_PLUGIN, is_node_plugin};
use super::{MANIFEST_FILE, Manifest, code_dir, state_dir};
use crate::skills::records::Approval;
use crate::skills::{Fetched, Origin, SkillError, cannot, unless_absent};

/// A plugin that is ready to install. Dropping it leaves nothing behind.
pub struct Staged<'a> {
    pub manifest: Manifest,
    /// Where it will be.
    pub folder: PathBuf,
    fetched: Fetched<'a>,
}

impl<'a> Staged<'a> {
    pub async fn fetch(paths: &'a Paths, origin: Origin<'_>) -> Result<Self, SkillError> {
        let root = code_dir(paths);
        let objection = |folder: &Path| is_node_plugin(folder).then_some(NODE_PLUGIN);
        let fetched = Fetched::new(paths, &root, origin, MANIFEST_FILE, objection).await?;
        let manifest = Manifest::read(&fetched.copy()).and_then(|it| it.check_schemas().map(|()| it));
        let manifest = manifest.map_err(|reason| {
            SkillError::Refused(format!("{}/{MANIFEST_FILE} cannot be loaded: {reason}", fetched.origin))
        })?;
        Ok(Self { folder: root.join(&manifest.id), manifest, fetched })
    }

    pub fn is_update(&self) -> bool {
        self.folder.exists()
    }

    /// What the owner has yet to accept, as verb phrases.
    pub fn new_powers(&self) -> Vec<String> {
        let wanted = self.fetched.unapproved(&self.folder, &self.manifest.permissions);
        let earlier = Approval::of(self.fetched.paths, &self.folder).origin;
        let takeover = (earlier.filter(|earlier| *earlier != self.fetched.origin))
            .map(|earlier| format!("take over the settings and state of the plugin from {earlier:?}"));
        wanted.into_iter().map(ToString::to_string).chain(takeover).collect()
    }

    /// Puts it in place, with the owner's approval of all that it declares.
    pub fn install(self) -> Result<(), SkillError> {
        forget_skills(self.fetched.paths, &self.folder)?;
        self.fetched.install(&self.folder, self.manifest.permissions)
    }
}

/// Removes a plugin's folder, its approval and its state.
pub fn remove(paths: &Paths, id: &str) -> Result<(), SkillError> {
    let folder = code_dir(paths).join(id);
    if folder.file_name() != Some(id.as_ref()) || !folder.is_dir() {
        return Err(SkillError::Refused(format!("no plugin called {id:?} is installed")));
    }
    Approval::forget(paths, &folder)?;
    forget_skills(paths, &folder)?;
    let state = state_dir(paths, id);
    unless_absent(fs::remove_dir_all(&state)).map_err(cannot("remove", &state))?;
    fs::remove_dir_all(&folder).map_err(cannot("remove", &folder))
}

/// What was approved for a plugin's skills must not pass to the next plugin in its place.
fn forget_skills(paths: &Paths, folder: &Path) -> Result<(), SkillError> {
    let roots = Manifest::read(folder).map(|manifest| manifest.skills).unwrap_or_default();
    let roots = roots.iter().filter_map(|root| fs::read_dir(skills_root(folder, root)).ok());
    roots.flatten().flatten().try_for_each(|skill| Approval::forget(paths, &skill.path()))
}

/// Without the `./` that manifests often have.
pub(super) fn skills_root(folder: &Path, written: &Path) -> PathBuf {
    folder.join(written).components().collect()
}
