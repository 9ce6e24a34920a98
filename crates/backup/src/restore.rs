//! Putting a backup in place, without destroying anything.
//!
//! Each tree is unpacked into a scratch folder inside its target, and its entries are then renamed into place. The
//! target itself is never renamed, because it may be a link or a mounted volume.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use moltbot_broker::{FileKind, disk};
use moltbot_config::Paths;
use moltbot_store::snapshot::{self, Moves};
use rustix::process::{Flock, FlockType, fcntl_getlk};

use crate::error::{Error, Result, cannot};
use crate::layout::{self, BACKUPS, DATABASE};
use crate::manifest::{Manifest, Place, Workspace};
use crate::scratch::{Scratch, is_scratch};
use crate::unpack::{Archive, finish_folders};
use crate::{Report, settle};

const OWNER_WRITES: u32 = 0o200;

#[derive(Debug, Default)]
pub struct Options {
    /// Check the backup, and change nothing.
    pub is_dry_run: bool,
    /// Keep what is in the way under another name, instead of refusing.
    pub moves_aside: bool,
    /// Where an agent's workspace goes, if not where it belongs. The paths are absolute.
    pub workspaces: Vec<(String, PathBuf)>,
}

/// One folder that is restored to.
struct Target {
    folder: PathBuf,
    /// The names of what is there already.
    in_the_way: Vec<PathBuf>,
    /// Where that is kept.
    aside: PathBuf,
}

/// Restores `file` to the folders of `paths`, which no other process may be using.
pub fn restore(file: &Path, paths: &Paths, options: &Options) -> Result<Report> {
    let (mut archive, manifest) = Archive::open(file)?;
    let mut targets = targets(&manifest, paths, options)?;
    let occupied = || targets.iter().filter(|target| !target.in_the_way.is_empty());
    if let Some(target) = occupied().next().filter(|_| !options.moves_aside && !options.is_dry_run) {
        return Err(Error::Occupied(target.folder.clone()));
    }
    let tell = |Target { folder, aside, .. }: &Target| {
        if options.is_dry_run {
            format!("{} is not empty, so a restore needs --move-aside.", folder.display())
        } else {
            format!("What was in {} is now in {}.", folder.display(), aside.display())
        }
    };
    let mut notes: Vec<_> = occupied().map(tell).collect();
    let folders = targets.iter().map(|target| target.folder.clone()).collect();
    if options.is_dry_run {
        return Ok(manifest.report(file, folders, notes));
    }

    ensure_unused(&paths.database())?;
    paths.ensure_state_dir()?;
    let mut drafts = Vec::new();
    for (tree, Target { folder, .. }) in manifest.trees().zip(&mut targets) {
        layout::create_private(folder).map_err(cannot("create", folder))?;
        *folder = folder.canonicalize().map_err(cannot("find", folder))?;
        let draft = Scratch::new_in(folder).map_err(cannot("write in", folder))?;
        archive.unpack(tree, draft.path())?;
        drafts.push(draft);
    }
    let moves = moves(&manifest, paths, &targets);
    snapshot::relocate(&drafts[0].path().join(DATABASE), &moves)?;

    // Unpacking can take minutes.
    ensure_unused(&paths.database())?;
    let mut renames = Vec::new();
    for (Target { folder, in_the_way, aside }, draft) in targets.iter().zip(&drafts) {
        if !in_the_way.is_empty() {
            layout::create_private(aside).map_err(cannot("create", aside))?;
            let aside = aside.canonicalize().map_err(cannot("find", aside))?;
            renames.extend(in_the_way.iter().map(|name| (folder.join(name), aside.join(name))));
        }
        renames.extend(names(draft.path())?.iter().map(|name| (draft.path().join(name), folder.join(name))));
    }
    rename_all(&renames)?;
    for (tree, Target { folder, .. }) in manifest.trees().zip(&targets) {
        finish_folders(tree, folder)?;
        disk::sync([folder.as_path()].into_iter()).map_err(cannot("write", folder))?;
    }
    notes.extend(settle::config(&manifest, paths, &moves));
    Ok(manifest.report(file, folders, notes))
}

/// SQLite finds a database's log by name, so a database that is open must not be moved. An editor's bridge, a node
/// or a `moltbot run` has it open without being the gateway, and holds SQLite's shared lock for as long.
fn ensure_unused(database: &Path) -> Result<()> {
    let held = |file| fcntl_getlk(file, &Flock::from(FlockType::WriteLock)).ok().flatten();
    let Some(Flock { pid, .. }) = File::open(database).ok().and_then(held) else { return Ok(()) };
    let user = pid.map_or("another process".to_owned(), |pid| format!("process {}", pid.as_raw_nonzero()));
    Err(Error::Refused(format!(
        "{} is in use by {user}, and nothing was changed. Close every chat, editor and node that runs Moltbot",
        database.display()
    )))
}

/// In the order of [`Manifest::trees`].
fn targets(manifest: &Manifest, paths: &Paths, options: &Options) -> Result<Vec<Target>> {
    let agents: Vec<_> = manifest.workspaces.iter().map(|workspace| workspace.agent.as_str()).collect();
    if let Some((agent, _)) = options.workspaces.iter().find(|(agent, _)| !agents.contains(&agent.as_str())) {
        let known = agents.join(", ");
        return Err(Error::Refused(format!("the backup has no workspace of {agent:?}, only of: {known}")));
    }

    let (state, name_aside) = (paths.state_dir(), format!("before-restore-{}", layout::stamp()));
    let mut targets = vec![Target {
        folder: state.to_owned(),
        in_the_way: names(state)?.into_iter().filter(|name| !layout::stays(name)).collect(),
        aside: state.join(BACKUPS).join(&name_aside),
    }];
    for Workspace { agent, place, .. } in &manifest.workspaces {
        let folder = match (options.workspaces.iter().find(|(named, _)| named == agent), place) {
            (Some((_, chosen)), _) => chosen.clone(),
            (None, Place::Default) => paths.default_workspace().to_owned(),
            (None, Place::BesideDefault) => beside(paths.default_workspace(), &format!("-{agent}")),
            (None, Place::InHome(path)) => paths.home().join(path),
        };
        let overlaps =
            |other: &Target| other.folder.starts_with(&folder) || folder.starts_with(&other.folder);
        if paths.home().starts_with(&folder) || targets.iter().any(overlaps) {
            return Err(Error::Refused(format!(
                "the workspace of {agent} needs a folder of its own, which {} is not; name one with --workspace {agent}=DIR",
                folder.display()
            )));
        }
        let real = folder.canonicalize().unwrap_or_else(|_| folder.clone());
        targets.push(Target {
            in_the_way: names(&folder)?,
            aside: beside(&real, &format!(".{name_aside}")),
            folder,
        });
    }
    Ok(targets)
}

/// Where the files that the database names are from now on.
fn moves(manifest: &Manifest, paths: &Paths, targets: &[Target]) -> Moves {
    let home = paths.home().canonicalize().unwrap_or_else(|_| paths.home().to_owned());
    let trees =
        manifest.trees().zip(targets).map(|(tree, target)| (tree.root.clone(), target.folder.clone()));
    let annexes = manifest.annexes.iter().map(|(path, old)| (old.clone(), targets[0].folder.join(path)));
    Moves(trees.chain(annexes).chain([(manifest.home.clone(), home)]).collect())
}

/// Makes all of the renames or none. None replaces anything.
fn rename_all(renames: &[(PathBuf, PathBuf)]) -> Result<()> {
    for (done, (from, to)) in renames.iter().enumerate() {
        if let Err(error) = rename(from, to) {
            for (from, to) in renames.iter().take(done).rev() {
                rename(to, from).map_err(cannot("put back", to))?;
            }
            return Err(cannot("move", from)(error));
        }
    }
    Ok(())
}

/// Moving a folder rewrites its `..`, so one that is read-only is made writable meanwhile.
fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let read_only = disk::stat(from)?.filter(|it| it.kind == FileKind::Dir && it.mode & OWNER_WRITES == 0);
    let Some(folder) = read_only else { return disk::rename(from, to, false) };
    disk::set_mode(from, folder.mode | OWNER_WRITES)?;
    let moved = disk::rename(from, to, false);
    // The caller must learn where the folder is, whatever becomes of its mode.
    let _ = disk::set_mode(if moved.is_ok() { to } else { from }, folder.mode);
    moved
}

/// What a folder holds of the owner's: not a new disk's `lost+found`, nor what an interrupted restore left.
fn names(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed: io::Result<Vec<PathBuf>> = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listed => {
            listed.and_then(|entries| entries.map(|entry| Ok(PathBuf::from(entry?.file_name()))).collect())
        }
    };
    let mut names = listed.map_err(cannot("read", folder))?;
    names.retain(|name| name != Path::new("lost+found") && !is_scratch(name.as_os_str()));
    Ok(names)
}

/// The folder's path with `suffix` added to its name.
pub fn beside(folder: &Path, suffix: &str) -> PathBuf {
    let mut name = folder.file_name().unwrap_or_default().to_owned();
    name.push(suffix);
    folder.with_file_name(name)
}
