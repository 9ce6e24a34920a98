//! The programs of a skill that has a `flake.nix`.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{fs, io};

use moltbot_config::Paths;
use tokio::process::Command;

use super::gating::is_runnable;
use super::{Skill, SkillError, Source, cannot, records};

pub(super) const FLAKE: &str = "flake.nix";

/// Builds the flake's default package, and returns its programs. Nix writes its progress to standard error.
///
/// A build runs the skill's code, so it is a step of its own that the owner takes, and only for a skill that no
/// agent can edit.
pub async fn build(paths: &Paths, skill: &Skill) -> Result<Vec<PathBuf>, SkillError> {
    let refuse = |reason: String| Err(SkillError::Refused(reason));
    let (name, folder) = (&skill.manifest.name, &skill.folder);
    if skill.source != Source::Managed {
        return refuse(format!(
            "only an installed skill is built; run `moltbot skills install {}`",
            folder.display()
        ));
    }
    if !folder.join(FLAKE).is_file() {
        return refuse(format!("{name} has no {FLAKE}"));
    }
    let link = records::build_link(paths, folder);
    link.parent().map_or(Ok(()), fs::create_dir_all).map_err(cannot("create", &link))?;
    let status = Command::new("nix")
        .args(["--extra-experimental-features", "nix-command flakes", "build", "--no-write-lock-file"])
        .args(["--option", "accept-flake-config", "false", "--out-link"])
        .arg(&link)
        // Without `path:`, Nix would take any repository around the folder for the flake.
        .arg("path:.")
        .current_dir(folder)
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .status()
        .await;
    match status {
        Ok(status) if status.success() => Ok(programs(paths, folder)),
        Ok(status) => refuse(format!("`nix build` failed for {name} ({status})")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => refuse("Nix is not installed".to_owned()),
        Err(error) => Err(cannot("start", Path::new("nix"))(error)),
    }
}

pub(super) fn programs(paths: &Paths, folder: &Path) -> Vec<PathBuf> {
    let link = records::build_link(paths, folder);
    let Ok(output) = fs::read_link(link) else { return Vec::new() };
    let Some(store) = output.parent().and_then(|store| store.canonicalize().ok()) else { return Vec::new() };
    // These paths become readable, so a link in the output must not lead out of the store.
    let is_in_store = |path: &Path| path.canonicalize().is_ok_and(|real| real.starts_with(&store));
    let entries = output.join("bin").canonicalize().and_then(fs::read_dir).into_iter().flatten().flatten();
    let mut programs: Vec<_> = entries.map(|entry| entry.path()).collect();
    programs.retain(|program| program.starts_with(&store) && is_in_store(program) && is_runnable(program));
    programs.sort();
    programs
}
