//! Making a backup that is of one moment, while hardly holding up the agent.
//!
//! A first pass packs everything, with no lock. The second holds the commit lock, copies the databases, and packs only
//! what has changed since, so the workspaces, the changesets and their kept files agree. Transcripts take no part in
//! that lock, but they only grow and are read after the database, so they hold at least what it expects of them.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use moltbot_broker::{Broker, FileKind, disk, is_annex_folder, is_annex_link};
use moltbot_config::{AgentSettings, Config};
use moltbot_store::snapshot;

use crate::Report;
use crate::error::{Error, Result, cannot};
use crate::layout::{self, BACKUPS, CONFIG, CREDENTIALS, DATABASE};
use crate::manifest::{self, Manifest, Place, Tree, Workspace};
use crate::pack::Packer;
use crate::restore::beside;
use crate::scratch::{Scratch, is_scratch};

/// Writes a backup to the new file or into the folder `output`, by default `backups/` in the state folder.
pub fn create(config: &Config, broker: &Broker, output: Option<&Path>) -> Result<Report> {
    let mut notes = Vec::new();
    let mut manifest = outline(config, &mut notes)?;
    let backups = manifest.state.root.join(BACKUPS);
    let scratch = Scratch::new_in(&backups).map_err(cannot("write in", &backups))?;
    let file = destination(output.unwrap_or(&backups), &manifest)?;
    // It takes its name only once it is whole.
    let nearby = Scratch::new_in(file.parent().unwrap_or(&backups)).map_err(cannot("write", &file))?;
    let draft = nearby.path().join("draft");
    let opened = File::options().write(true).create_new(true).mode(0o600).open(&draft);
    let mut packer = Packer::new(opened.map_err(cannot("write", &file))?);

    pack_folders(&mut packer, &mut manifest, config, broker)?;
    packer.left_out.clear();
    let pause = broker.pause_commits()?;
    manifest.created_at = Timestamp::now().as_millisecond();
    let databases = copy_databases(&manifest.state.root, scratch.path())?;
    pack_folders(&mut packer, &mut manifest, config, broker)?;
    drop(pause);
    for (path, copy) in databases {
        packer.add(&mut manifest.state, &path, &copy)?;
    }

    notes.extend(packer.left_out.iter().cloned());
    packer.finish(&manifest).map_err(cannot("write", &file))?;
    disk::rename(&draft, &file, false).map_err(cannot("write", &file))?;
    disk::sync(file.parent().into_iter()).map_err(cannot("write", &file))?;
    Ok(manifest.report(&file, manifest.trees().map(|tree| tree.root.clone()).collect(), notes))
}

/// Decides which folders are saved. The manifest has no entries yet.
fn outline(config: &Config, notes: &mut Vec<String>) -> Result<Manifest> {
    let resolve = |path: &Path| path.canonicalize().map_err(cannot("find", path));
    let (home, state) = (resolve(config.paths.home())?, resolve(config.paths.state_dir())?);
    let mut manifest = Manifest {
        version: manifest::VERSION,
        release: env!("CARGO_PKG_VERSION").to_owned(),
        created_at: 0,
        home,
        state: Tree::new("state".to_owned(), state),
        workspaces: Vec::new(),
        agents: BTreeMap::new(),
        annexes: BTreeMap::new(),
    };

    let (used, absent): (Vec<_>, Vec<_>) = config.agents().iter().partition(|agent| agent.workspace.exists());
    // Its disk may not be mounted. An agent that has never spoken has no workspace yet.
    for agent in absent.iter().filter(|agent| config.paths.sessions_dir(&agent.id).exists()) {
        notes.push(format!("Left out the workspace {}, which is not there.", agent.workspace.display()));
    }
    let mut workspaces =
        used.into_iter().map(|agent| Ok((resolve(&agent.workspace)?, agent))).collect::<Result<Vec<_>>>()?;
    // A folder comes before those inside it.
    workspaces.sort_by(|a, b| a.0.cmp(&b.0));
    for (root, agent) in workspaces {
        if manifest.home.starts_with(&root) || manifest.state.root.starts_with(&root) {
            notes.push(format!(
                "Left out the workspace {}, which holds your home or state folder.",
                root.display()
            ));
            continue;
        }
        manifest.agents.insert(agent.id.clone(), root.clone());
        if !manifest.trees().any(|tree| root.starts_with(&tree.root)) {
            let tree = Tree::new(format!("workspaces/{}", agent.id), root);
            manifest.workspaces.push(Workspace {
                agent: agent.id.clone(),
                place: place(config, agent),
                tree,
            });
        }
    }

    let sources = config.sources.iter().filter(|&source| source != config.paths.config_file());
    let credentials = config.paths.credentials_dir();
    for source in sources.chain([&credentials]).filter_map(|source| source.canonicalize().ok()) {
        if !manifest.trees().any(|tree| source.starts_with(&tree.root)) {
            notes.push(format!(
                "Left out {}, which is in use but outside the state folder.",
                source.display()
            ));
        }
    }
    Ok(manifest)
}

/// A path outside the home folder may mean anything on another machine, so it is not kept.
fn place(config: &Config, agent: &AgentSettings) -> Place {
    let default = config.paths.default_workspace();
    match agent.workspace.strip_prefix(config.paths.home()) {
        _ if agent.workspace == default => Place::Default,
        _ if agent.workspace == beside(default, &format!("-{}", agent.id)) => Place::BesideDefault,
        Ok(rest) if !rest.iter().any(|part| part == "..") => Place::InHome(rest.to_owned()),
        _ => Place::BesideDefault,
    }
}

/// The new file's path, with links resolved.
fn destination(output: &Path, manifest: &Manifest) -> Result<PathBuf> {
    let file =
        if output.is_dir() { output.join(format!("moltbot-{}.zip", layout::stamp())) } else { output.into() };
    let folder = file.parent().unwrap_or(&file);
    let file =
        folder.canonicalize().map_err(cannot("find", folder))?.join(file.file_name().unwrap_or_default());
    if file.symlink_metadata().is_ok() {
        return Err(Error::Refused(format!("{} exists already; name a new file", file.display())));
    }
    let is_in_backups = file.starts_with(manifest.state.root.join(BACKUPS));
    match manifest.trees().find(|tree| file.starts_with(&tree.root) && !is_in_backups) {
        Some(tree) => Err(Error::Refused(format!(
            "a backup holds your keys and cannot lie in {}, which it saves; name a file elsewhere, or none",
            tree.root.display()
        ))),
        None => Ok(file),
    }
}

/// Lists everything but the databases afresh, and packs what is new.
fn pack_folders(
    packer: &mut Packer,
    manifest: &mut Manifest,
    config: &Config,
    broker: &Broker,
) -> Result<()> {
    let top = Path::new("");
    let root = manifest.state.root.clone();
    let vault = broker.vault_folder().strip_prefix(&root).unwrap_or(top);
    if vault == top {
        let vault = broker.vault_folder().display();
        return Err(Error::Refused(format!(
            "the files kept for undo are in {vault}, outside the state folder"
        )));
    }

    let state = &mut manifest.state;
    state.entries.clear();
    packer.add_all(state, top, &root, &|path| {
        let is_live = layout::is_database(path) || layout::is_beside_a_database(path);
        let is_packed_below = path == Path::new(CONFIG) || path.parent() == Some(vault);
        layout::stays(path) || is_scratch(path.as_os_str()) || is_live || is_packed_below
    })?;
    // It may be a link, or lie elsewhere.
    if let Ok(file) = config.paths.config_file().canonicalize() {
        packer.add(state, Path::new(CONFIG), &file)?;
    }
    manifest.annexes = pack_lockers(packer, state, broker)?;

    for Workspace { tree, .. } in &mut manifest.workspaces {
        let root = tree.root.clone();
        tree.entries.clear();
        packer.add_all(tree, top, &root, &|path| is_annex_folder(path) || is_scratch(path.as_os_str()))?;
    }
    Ok(())
}

/// Packs what the changesets keep, and nothing that runs have only staged. An annex takes the place of its link.
fn pack_lockers(
    packer: &mut Packer,
    state: &mut Tree,
    broker: &Broker,
) -> Result<BTreeMap<PathBuf, PathBuf>> {
    let root = state.root.clone();
    let within = |folder: &Path| folder.strip_prefix(&root).unwrap_or(folder).to_owned();
    let (lockers, mut annexes) = (broker.lockers()?, BTreeMap::new());
    if let Some(parent) = lockers.first().and_then(|locker| locker.parent()) {
        packer.add(state, &within(parent), parent)?;
    }
    for locker in &lockers {
        let mut folders = vec![(within(locker), locker.clone())];
        for link in fs::read_dir(locker).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if is_annex_link(&within(&link)) {
                // After a restore it is a plain folder.
                let annex = fs::read_link(&link).unwrap_or_else(|_| link.clone());
                annexes.insert(within(&link), annex.clone());
                folders.push((within(&link), annex));
            }
        }
        for (path, source) in folders {
            if packer.add(state, &path, &source)? == Some(FileKind::Dir) {
                packer.add_all(state, &path, &source, &is_annex_link)?;
            }
        }
    }
    Ok(annexes)
}

/// Returns each database's place in the state folder, with its copy.
fn copy_databases(state: &Path, scratch: &Path) -> Result<Vec<(PathBuf, PathBuf)>> {
    let (mut found, credentials) = (vec![PathBuf::from(DATABASE)], state.join(CREDENTIALS));
    let search = disk::walk(&credentials, |file, stat| {
        let path = file.strip_prefix(state).unwrap_or(file);
        found.extend((stat.kind == FileKind::File && layout::is_database(path)).then(|| path.to_owned()));
        io::Result::Ok(true)
    });
    search.map_err(cannot("read", &credentials))?;

    let copy = |(number, path): (usize, PathBuf)| {
        let copy = scratch.join(number.to_string());
        snapshot::take(&state.join(&path), &copy)?;
        fs::set_permissions(&copy, Permissions::from_mode(0o600)).map_err(cannot("write", &copy))?;
        Ok((path, copy))
    };
    found.into_iter().enumerate().map(copy).collect()
}
