//! A copy of a folder or a repository, kept where no agent can change it, so that what the owner is shown is what is
//! installed. Plugins are installed this way too.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use moltbot_config::Paths;
use tempfile::TempDir;

use super::{Origin, copy, forget, git};
use crate::skills::records::Approval;
use crate::skills::{Permission, SkillError, cannot, unless_absent};

/// Dropping it leaves nothing behind.
pub(crate) struct Fetched<'a> {
    /// Where it came from, with no login.
    pub origin: String,
    pub paths: &'a Paths,
    stage: TempDir,
}

impl<'a> Fetched<'a> {
    /// Stages it in `root`. The source must have the file `marker`, and be none that `objection` has a clause about.
    pub async fn new(
        paths: &'a Paths,
        root: &Path,
        origin: Origin<'_>,
        marker: &str,
        objection: impl Fn(&Path) -> Option<&'static str>,
    ) -> Result<Self, SkillError> {
        let inner = origin.inner.unwrap_or(Path::new(""));
        if !inner.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(SkillError::Refused(format!("{} is not a path inside the source", inner.display())));
        }
        fs::create_dir_all(root).map_err(cannot("create", root))?;
        let stage = TempDir::with_prefix_in(".staged-", root).map_err(cannot("write in", root))?;

        let (top, label) = match Path::new(origin.place).canonicalize() {
            Ok(_) if origin.reference.is_some() => {
                return Err(SkillError::Refused("--ref needs a git URL, such as file:///path".to_owned()));
            }
            Ok(mut folder) => {
                if folder.ends_with(marker) {
                    folder.pop();
                }
                (folder.clone(), folder.display().to_string())
            }
            Err(_) => {
                let clone = stage.path().join("clone");
                git::fetch(origin.place, origin.reference, &clone).await?;
                (clone.canonicalize().map_err(cannot("read", &clone))?, git::without_login(origin.place))
            }
        };
        let label = Path::new(&label).join(inner).display().to_string().trim_end_matches('/').to_owned();
        let source = top.join(inner).canonicalize().ok().filter(|source| source.starts_with(&top));
        if let Some(objection) = source.as_deref().and_then(objection) {
            return Err(SkillError::Refused(format!("{label}: {objection}")));
        }
        let source = source.filter(|source| source.join(marker).is_file()).ok_or_else(|| {
            SkillError::Refused(format!("{label} has no {marker}; name the right folder in it with --path"))
        })?;
        let fetched = Self { origin: label, paths, stage };
        copy::folder(&source, &fetched.copy())?;
        Ok(fetched)
    }

    pub fn copy(&self) -> PathBuf {
        self.stage.path().join("new")
    }

    /// What the owner has yet to approve. One from elsewhere inherits nothing from what was in `folder`.
    pub fn unapproved<'w>(&self, folder: &Path, wanted: &'w BTreeSet<Permission>) -> Vec<&'w Permission> {
        let Approval { origin, permissions } = Approval::of(self.paths, folder);
        let is_same = folder.exists() && origin.as_ref() == Some(&self.origin);
        wanted.iter().filter(|wanted| !is_same || !permissions.contains(wanted)).collect()
    }

    /// Makes it `folder`, with the owner's approval of `permissions`.
    pub fn install(self, folder: &Path, permissions: BTreeSet<Permission>) -> Result<(), SkillError> {
        // First, so that no crash leaves the new text with the old one's approval or programs.
        forget(self.paths, folder)?;
        let old = self.stage.path().join("old");
        unless_absent(fs::rename(folder, &old)).map_err(cannot("replace", folder))?;
        if let Err(error) = fs::rename(self.copy(), folder) {
            unless_absent(fs::rename(&old, folder)).map_err(cannot("put back", folder))?;
            return Err(cannot("create", folder)(error));
        }
        Approval { origin: Some(self.origin), permissions }.save(self.paths, folder)
    }
}
