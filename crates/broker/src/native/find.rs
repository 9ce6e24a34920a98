//! Finds the program, the folder and the script that a command means.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::{env, io};

use moltbot_policy::spawn::{Call, Pin, SpawnRequest};
use moltbot_policy::{Grant, Policy};
use sha2::{Digest, Sha256};

use super::{Command, failed};
use crate::Error;
use crate::disk::{self, FileKind, Stat};
use crate::overlay::Overlay;

const FALLBACK_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// The files as they are, or as they will be once a run's staged changes have landed.
#[derive(Clone, Copy)]
pub(super) enum View<'a> {
    Disk,
    Staged(&'a Overlay),
}

/// Something that exists.
pub(super) struct Found {
    /// With every link resolved.
    pub path: PathBuf,
    pub stat: Stat,
    source: PathBuf,
}

pub(super) struct Finder<'a> {
    policy: &'a Policy,
    grants: &'a [Grant],
    view: View<'a>,
    /// Moltbot's own `PATH`, without the folders that the agent can write.
    pub search_path: Vec<PathBuf>,
}

impl View<'_> {
    pub fn find(self, path: &Path) -> Option<Found> {
        let (path, source, mode) = match self {
            Self::Disk => path.canonicalize().map(|path| (path.clone(), path, None)).ok()?,
            Self::Staged(overlay) => {
                let path = overlay.resolve(path, true).ok().filter(|found| found.obstacle.is_none())?.path;
                let (source, entry) = overlay.locate(&path)?;
                (path, source, entry.and_then(|entry| entry.mode))
            }
        };
        let stat = disk::stat(&source).ok()??;
        Some(Found { path, stat: Stat { mode: mode.unwrap_or(stat.mode), ..stat }, source })
    }

    /// Resolves the folders in `path` as far as they exist, and leaves a link at its end alone.
    pub fn place(self, path: &Path) -> Option<PathBuf> {
        match path.parent().zip(path.file_name()) {
            Some((folder, name)) => {
                Some(self.find(folder).map(|found| found.path).or_else(|| self.place(folder))?.join(name))
            }
            None => Some(self.find(path)?.path),
        }
    }
}

impl<'a> Finder<'a> {
    pub fn new(policy: &'a Policy, grants: &'a [Grant], view: View<'a>) -> Self {
        let own = env::var_os("PATH").unwrap_or_else(|| FALLBACK_PATH.into());
        let mut search_path = Vec::new();
        for written in env::split_paths(&own).filter(|folder| folder.is_absolute()) {
            let plantable = |folder: &Path| policy.agent_can_plant(&folder.join("program"), grants);
            if let Ok(folder) = written.canonicalize()
                && !search_path.contains(&folder)
                && !plantable(&written)
                && !plantable(&folder)
            {
                search_path.push(folder);
            }
        }
        Self { policy, grants, view, search_path }
    }

    pub fn cwd(&self, command: &Command) -> Result<PathBuf, Error> {
        let written = command.cwd.as_deref().unwrap_or(Path::new("."));
        // An empty variable must not come to mean the whole workspace.
        let found = self.view.find(&self.policy.places().absolute(written));
        match found.filter(|_| !written.as_os_str().is_empty()) {
            Some(Found { path, stat: Stat { kind: FileKind::Dir, .. }, .. }) => Ok(path),
            _ => Err(failed("ENOENT", format!("the working folder {written:?} does not exist"))),
        }
    }

    pub fn request(&self, command: &Command, cwd: PathBuf, call: Call) -> Result<SpawnRequest, Error> {
        let (program, target) = self.program(&command.program, &cwd)?;
        let installed = self.search_path.iter().any(|folder| program.parent() == Some(folder))
            && !self.policy.agent_can_plant(&target.path, self.grants);
        let mut request = SpawnRequest {
            program,
            target: target.path.clone(),
            installed,
            args: command.args.clone(),
            cwd,
            env: command.env.iter().map(|(name, _)| name.clone()).collect(),
            pins: Vec::new(),
            caveats: Vec::new(),
            call,
        };
        let script = request.script().and_then(|script| self.view.find(&request.cwd.join(script)));
        let script = script.filter(|script| script.stat.kind == FileKind::File);
        for Found { path, source, .. } in (!installed).then_some(target).into_iter().chain(script) {
            request.pins.push(Pin { path, sha256: sha256(&source)? });
        }
        Ok(request)
    }

    /// What a jail must hold for the installed programs among `names` to be found in it.
    pub fn whereabouts(&self, names: &[String]) -> Vec<PathBuf> {
        let bare = names.iter().filter(|name| !name.contains('/'));
        (bare.filter_map(|name| self.program(name, Path::new("/")).ok()))
            .flat_map(|(program, target)| {
                program.parent().map(Path::to_owned).into_iter().chain([target.path])
            })
            .collect()
    }

    fn program(&self, name: &str, cwd: &Path) -> Result<(PathBuf, Found), Error> {
        let is_file = |found: &Found| found.stat.kind == FileKind::File;
        let runnable = |found: &Found| is_file(found) && found.stat.mode & 0o111 != 0;
        if !name.contains('/') {
            let folders = self.policy.own_path(cwd).into_iter().chain(&self.search_path);
            let mut candidates = folders.map(|folder| folder.join(name));
            let found =
                candidates.find_map(|path| Some((path.clone(), View::Disk.find(&path).filter(runnable)?)));
            let hint = if name.contains(' ') { "; give the arguments as a list of their own" } else { "" };
            return found
                .ok_or_else(|| failed("ENOENT", format!("no program named {name:?} is installed{hint}")));
        }
        let path = if name.starts_with("~/") {
            self.policy.places().absolute(name.as_ref())
        } else {
            cwd.join(name)
        };
        match self.view.place(&path).zip(self.view.find(&path).filter(is_file)) {
            Some((program, target)) if runnable(&target) => Ok((program, target)),
            Some(_) => Err(failed("EACCES", format!("{name} is not marked as executable"))),
            None => Err(failed("ENOENT", format!("there is no program at {name}"))),
        }
    }
}

pub(super) fn sha256(path: &Path) -> io::Result<String> {
    let (mut file, _) = disk::open(path)?;
    let (mut digest, mut buffer) = (Sha256::new(), vec![0; 64 << 10]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex::encode(digest.finalize())),
            length => digest.update(&buffer[..length]),
        }
    }
}
