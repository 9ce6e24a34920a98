//! Installing and removing skills. Installing copies files and runs none of them.
//!
//! A skill is first staged where no agent can change it, so that what the owner is shown is what is installed.

mod copy;
mod git;

use std::fs;
use std::path::{Component, Path, PathBuf};

use moltbot_config::Paths;
use tempfile::TempDir;

use super::catalog::name_of;
use super::records::{self, Approval};
use super::{Manifest, Permission, SKILL_FILE, SkillError, cannot, managed_dir, nix, slug, unless_absent};

const MAX_FILES: usize = 5000;
const MAX_BYTES: u64 = 100 << 20;

/// Where to get a skill.
pub struct Origin<'a> {
    /// A folder, or else a git URL.
    pub place: &'a str,
    /// The skill's folder within it.
    pub inner: Option<&'a Path>,
    /// A branch or a tag.
    pub reference: Option<&'a str>,
}

/// A skill that is ready to install. Dropping it leaves nothing behind.
pub struct Staged<'a> {
    pub manifest: Manifest,
    /// Where it will be.
    pub folder: PathBuf,
    origin: String,
    paths: &'a Paths,
    stage: TempDir,
}

impl<'a> Staged<'a> {
    pub async fn fetch(paths: &'a Paths, origin: Origin<'_>) -> Result<Self, SkillError> {
        let inner = origin.inner.unwrap_or(Path::new(""));
        if !inner.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(SkillError::Refused(format!("{} is not a path inside the source", inner.display())));
        }
        let root = managed_dir(paths);
        fs::create_dir_all(&root).map_err(cannot("create", &root))?;
        let stage = TempDir::with_prefix_in(".staged-", &root).map_err(cannot("write in", &root))?;

        let (top, label) = match Path::new(origin.place).canonicalize() {
            Ok(_) if origin.reference.is_some() => {
                return Err(SkillError::Refused("--ref needs a git URL, such as file:///path".to_owned()));
            }
            Ok(mut folder) => {
                if folder.ends_with(SKILL_FILE) {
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
        let source = top.join(inner).canonicalize().ok();
        let source = source.filter(|source| source.starts_with(&top) && source.join(SKILL_FILE).is_file());
        let source = source.ok_or_else(|| {
            SkillError::Refused(format!(
                "{label} has no {SKILL_FILE}; name the skill's folder in it with --path"
            ))
        })?;

        let copy = stage.path().join("new");
        copy::folder(&source, &copy)?;
        let bytes = fs::read(copy.join(SKILL_FILE)).map_err(cannot("read", &source.join(SKILL_FILE)))?;
        let manifest =
            Manifest::parse(&bytes, name_of(label.as_ref()).trim_end_matches(".git")).map_err(|reason| {
                SkillError::Refused(format!("{label}/{SKILL_FILE} cannot be loaded: {reason}"))
            })?;
        Ok(Self { folder: root.join(slug(&manifest.name)), manifest, origin: label, paths, stage })
    }

    pub fn is_update(&self) -> bool {
        self.folder.exists()
    }

    pub fn has_flake(&self) -> bool {
        self.stage.path().join("new").join(nix::FLAKE).is_file()
    }

    /// What the owner has yet to approve. A skill from elsewhere inherits nothing from one that had its name.
    pub fn new_permissions(&self) -> Vec<&Permission> {
        let Approval { origin, permissions } = Approval::of(self.paths, &self.folder);
        let is_same = self.is_update() && origin.as_ref() == Some(&self.origin);
        self.manifest.permissions.iter().filter(|wanted| !is_same || !permissions.contains(wanted)).collect()
    }

    /// Puts it in place, with the owner's approval of all that it declares.
    pub fn install(self) -> Result<(), SkillError> {
        let Self { manifest, folder, origin, paths, stage } = self;
        // First, so that no crash leaves the new text with the old one's approval or programs.
        forget(paths, &folder)?;
        let old = stage.path().join("old");
        unless_absent(fs::rename(&folder, &old)).map_err(cannot("replace", &folder))?;
        if let Err(error) = fs::rename(stage.path().join("new"), &folder) {
            unless_absent(fs::rename(&old, &folder)).map_err(cannot("put back", &folder))?;
            return Err(cannot("create", &folder)(error));
        }
        Approval { origin: Some(origin), permissions: manifest.permissions }.save(paths, &folder)
    }
}

/// Removes an installed skill's folder, with its approval and its programs.
pub fn remove(paths: &Paths, folder: &Path) -> Result<(), SkillError> {
    if folder.parent() != Some(&managed_dir(paths)) {
        return Err(SkillError::Refused(format!(
            "{} was not installed by Moltbot; switch it off with skills.entries.<name>.enabled",
            folder.display()
        )));
    }
    forget(paths, folder)?;
    fs::remove_dir_all(folder).map_err(cannot("remove", folder))
}

fn forget(paths: &Paths, folder: &Path) -> Result<(), SkillError> {
    let link = records::build_link(paths, folder);
    unless_absent(fs::remove_file(&link)).map_err(cannot("remove", &link))?;
    Approval::forget(paths, folder)
}

/// Counts what a skill holds, and refuses it as soon as that is too much.
#[derive(Default)]
struct Tally {
    files: usize,
    bytes: u64,
}

impl Tally {
    fn add(&mut self, bytes: u64) -> Result<(), SkillError> {
        (self.files, self.bytes) = (self.files + 1, self.bytes.saturating_add(bytes));
        if self.files > MAX_FILES || self.bytes > MAX_BYTES {
            let most = MAX_BYTES >> 20;
            return Err(SkillError::Refused(format!("it holds more than {MAX_FILES} files or {most} MB")));
        }
        Ok(())
    }
}
