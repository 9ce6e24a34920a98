//! `install`, `remove`, `approve`, `revoke` and `build`.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use moltbot_agent::skills::{self, Catalog, Origin, Skill, Source, Staged, slug};
use moltbot_config::Paths;

use crate::records::print;
use crate::terminal::is_interactive;

const CONSEQUENCE: &str = "While it is in use, the agent could, in any task and with no question:";

/// Returns the skill's folder.
pub async fn install(paths: &Paths, origin: Origin<'_>, yes: bool) -> anyhow::Result<PathBuf> {
    let staged = Staged::fetch(paths, origin).await.context("nothing was installed")?;
    let (name, folder) = (slug(&staged.manifest.name), staged.folder.clone());
    let (is_update, has_flake) = (staged.is_update(), staged.has_flake());
    let heading = if is_update {
        format!("This update of {name} asks for more")
    } else {
        format!("{name} asks for permissions")
    };
    confirm(&format!("{heading}. {CONSEQUENCE}"), &staged.new_permissions(), yes)
        .context("nothing was installed")?;
    staged.install()?;
    print(format_args!(
        "{} {name} in {}.",
        if is_update { "Updated" } else { "Installed" },
        folder.display()
    ))?;
    if has_flake {
        print(format_args!(
            "It has a flake.nix. To have Nix build its programs, run `moltbot skills build {name}`."
        ))?;
    }
    Ok(folder)
}

/// Says what still keeps the skill in `folder` from use.
pub fn tell_state(catalog: &Catalog, folder: &Path) -> io::Result<()> {
    let obstacle = catalog.skills.iter().find(|skill| skill.folder == folder).and_then(Skill::obstacle);
    obstacle.map_or(Ok(()), |obstacle| print(format_args!("It is not in use yet: {obstacle}.")))
}

pub fn remove(paths: &Paths, catalog: &Catalog, name: &str) -> anyhow::Result<()> {
    let broken = catalog.broken.iter().find(|broken| broken.source == Source::Managed && broken.name == name);
    let folder = match broken.and_then(|broken| broken.file.parent()) {
        Some(folder) => folder,
        None => &installed(catalog, name)?.folder,
    };
    skills::remove(paths, folder)?;
    Ok(print(format_args!("Removed {name}."))?)
}

pub fn approve(paths: &Paths, catalog: &Catalog, name: &str, yes: bool) -> anyhow::Result<()> {
    let skill = catalog.find(name).with_context(|| super::unknown(name))?;
    let mut wanted: Vec<_> = skill.unapproved().map(ToString::to_string).collect();
    let key = &skill.manifest.key;
    wanted.extend(
        skill.manifest.primary_env.iter().map(|name| format!("use any apiKey of {key:?} as {name:?}")),
    );
    confirm(&format!("{} asks for permissions. {CONSEQUENCE}", skill.file().display()), &wanted, yes)
        .context("nothing was approved")?;
    skills::approve(paths, skill)?;
    Ok(print(format_args!("{name} has all that it asks for."))?)
}

pub fn revoke(paths: &Paths, catalog: &Catalog, name: &str) -> anyhow::Result<()> {
    catalog.find(name).with_context(|| super::unknown(name))?;
    named(catalog, name).try_for_each(|skill| skills::revoke(paths, skill))?;
    Ok(print(format_args!("{name} has no permissions now."))?)
}

pub async fn build(paths: &Paths, catalog: &Catalog, name: &str) -> anyhow::Result<()> {
    let programs = skills::build(paths, installed(catalog, name)?).await?;
    ensure!(!programs.is_empty(), "the flake of {name} was built, but has no programs in bin/");
    Ok(programs.iter().try_for_each(|program| print(format_args!("Built {}", program.display())))?)
}

/// The installed skill of this name, though another may hide it, or else the one that comes first.
fn installed<'a>(catalog: &'a Catalog, name: &str) -> anyhow::Result<&'a Skill> {
    named(catalog, name)
        .min_by_key(|skill| skill.source != Source::Managed)
        .with_context(|| super::unknown(name))
}

fn named<'a>(catalog: &'a Catalog, name: &str) -> impl Iterator<Item = &'a Skill> + use<'a> {
    let wanted = slug(name);
    catalog.skills.iter().filter(move |skill| slug(&skill.manifest.name) == wanted)
}

/// Lists what is `wanted`, if anything is, and fails unless the owner allows it.
pub fn confirm(heading: &str, wanted: &[impl Display], yes: bool) -> anyhow::Result<()> {
    if wanted.is_empty() {
        return Ok(());
    }
    print(heading)?;
    wanted.iter().try_for_each(|permission| print(format_args!("  - {permission}")))?;
    if yes {
        return Ok(());
    }
    if !is_interactive() {
        bail!("to allow that, run this again at a terminal, or with --yes");
    }
    write!(io::stdout(), "Allow? [y/N] ")?;
    io::stdout().flush()?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "you said no");
    Ok(())
}
