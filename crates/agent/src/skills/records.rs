//! What the owner has said about skills. It lies in the state folder, where no agent can read or write.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use moltbot_config::Paths;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Permission, Skill, SkillError, cannot, replace_file, slug, unless_absent};

/// About the skill in one folder, so that another of the same name inherits nothing.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Approval {
    /// Where it was installed from, if it was.
    pub origin: Option<String>,
    pub permissions: BTreeSet<Permission>,
}

impl Approval {
    /// A record that cannot be read approves nothing.
    pub fn of(paths: &Paths, folder: &Path) -> Self {
        let bytes = fs::read(approval_file(paths, folder)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub fn save(&self, paths: &Paths, folder: &Path) -> Result<(), SkillError> {
        let file = approval_file(paths, folder);
        let json = serde_json::to_vec_pretty(self).map_err(std::io::Error::from);
        json.and_then(|json| replace_file(&file, &json)).map_err(cannot("write", &file))
    }

    pub fn forget(paths: &Paths, folder: &Path) -> Result<(), SkillError> {
        let file = approval_file(paths, folder);
        unless_absent(fs::remove_file(&file)).map_err(cannot("remove", &file))
    }
}

/// Records the owner's yes to all that `skill` declared when it was read, and to the variable that its key fills.
pub fn approve(paths: &Paths, skill: &Skill) -> Result<(), SkillError> {
    let permissions = skill.manifest.permissions.clone();
    Approval { permissions, ..Approval::of(paths, &skill.folder) }.save(paths, &skill.folder)?;
    let Some(variable) = &skill.manifest.primary_env else { return Ok(()) };
    bind_key(paths, &skill.manifest.key, variable)
}

pub fn revoke(paths: &Paths, skill: &Skill) -> Result<(), SkillError> {
    Approval { permissions: BTreeSet::new(), ..Approval::of(paths, &skill.folder) }.save(paths, &skill.folder)
}

/// The variable that `skills.entries.<key>.apiKey` fills.
///
/// A secret's hosts go by its variable, so an edit of `primaryEnv` could send the key to another secret's hosts.
/// The variable is therefore noted at the key's first use, and only the owner changes it.
pub(super) fn key_variable(paths: &Paths, key: &str) -> Option<String> {
    fs::read_to_string(key_file(paths, key)).ok()
}

pub(super) fn bind_key(paths: &Paths, key: &str, variable: &str) -> Result<(), SkillError> {
    let file = key_file(paths, key);
    replace_file(&file, variable.as_bytes()).map_err(cannot("write", &file))
}

/// The link that `nix build` makes, which also keeps the programs from Nix's garbage collector.
pub(super) fn build_link(paths: &Paths, folder: &Path) -> PathBuf {
    approval_file(paths, folder).with_extension("result")
}

fn approval_file(paths: &Paths, folder: &Path) -> PathBuf {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    // So that approvals move with the state folder.
    let identity = folder.strip_prefix(paths.state_dir()).unwrap_or(folder);
    record(paths, &name, identity.as_os_str().as_encoded_bytes()).with_extension("json")
}

fn key_file(paths: &Paths, key: &str) -> PathBuf {
    record(paths, key, key.as_bytes()).with_extension("variable")
}

/// The name is for the owner to recognise, and the hash keeps apart what looks alike.
fn record(paths: &Paths, name: &str, identity: &[u8]) -> PathBuf {
    let name: String = slug(name).chars().take(40).collect();
    let hash = hex::encode(&Sha256::digest(identity)[..16]);
    paths.state_dir().join("skill-records").join(format!("{name}-{hash}"))
}
