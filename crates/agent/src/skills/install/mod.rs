//! Installing and removing skills. Installing copies files and runs none of them.

mod copy;
mod fetched;
mod git;

use std::fs;
use std::path::{Path, PathBuf};

use moltbot_config::Paths;

pub(crate) use self::fetched::Fetched;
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
    fetched: Fetched<'a>,
}

impl<'a> Staged<'a> {
    pub async fn fetch(paths: &'a Paths, origin: Origin<'_>) -> Result<Self, SkillError> {
        let root = managed_dir(paths);
        let fetched = Fetched::new(paths, &root, origin, SKILL_FILE, |_| None).await?;
        let label = &fetched.origin;
        let bytes = fs::read(fetched.copy().join(SKILL_FILE)).map_err(cannot("read", label.as_ref()))?;
        let manifest =
            Manifest::parse(&bytes, name_of(label.as_ref()).trim_end_matches(".git")).map_err(|reason| {
                SkillError::Refused(format!("{label}/{SKILL_FILE} cannot be loaded: {reason}"))
            })?;
        Ok(Self { folder: root.join(slug(&manifest.name)), manifest, fetched })
    }

    pub fn is_update(&self) -> bool {
        self.folder.exists()
    }

    pub fn has_flake(&self) -> bool {
        self.fetched.copy().join(nix::FLAKE).is_file()
    }

    /// What the owner has yet to approve.
    pub fn new_permissions(&self) -> Vec<&Permission> {
        self.fetched.unapproved(&self.folder, &self.manifest.permissions)
    }

    /// Puts it in place, with the owner's approval of all that it declares.
    pub fn install(self) -> Result<(), SkillError> {
        self.fetched.install(&self.folder, self.manifest.permissions)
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
