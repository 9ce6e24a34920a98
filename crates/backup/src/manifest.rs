//! The table of contents of a backup.

use std::collections::{BTreeMap, HashMap};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use moltbot_broker::{any_path, is_annex_link};
use serde::{Deserialize, Serialize};

use crate::{Report, layout};

pub const MEMBER: &str = "manifest.json";
/// Raised when an older release could no longer restore a backup correctly.
pub const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    pub version: u32,
    pub release: String,
    /// Unix milliseconds.
    pub created_at: i64,
    /// With links resolved, as the paths in the database are.
    pub home: PathBuf,
    pub state: Tree,
    pub workspaces: Vec<Workspace>,
    /// The resolved workspace of each agent whose files are here. Several may share a tree.
    pub agents: BTreeMap<String, PathBuf>,
    /// Where files were kept for undo on other disks, by their place in the state tree.
    pub annexes: BTreeMap<PathBuf, PathBuf>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Workspace {
    /// The first agent that uses it.
    pub agent: String,
    pub place: Place,
    pub tree: Tree,
}

/// Where a workspace belongs, in terms that hold on another machine.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Place {
    /// `~/clawd`, or a profile's.
    Default,
    /// `~/clawd-<agent>`, or a profile's.
    BesideDefault,
    InHome(PathBuf),
}

#[derive(Serialize, Deserialize)]
pub struct Tree {
    /// Its folder in the zip file.
    pub name: String,
    /// Where it was, with links resolved.
    pub root: PathBuf,
    /// Each folder comes before what it holds.
    pub entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub kind: Kind,
    pub mode: u32,
    pub modified: SystemTime,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Kind {
    Folder,
    File {
        size: u64,
    },
    Link {
        #[serde(with = "any_path")]
        to: PathBuf,
    },
}

impl Manifest {
    pub fn trees(&self) -> impl Iterator<Item = &Tree> {
        [&self.state].into_iter().chain(self.workspaces.iter().map(|workspace| &workspace.tree))
    }

    pub fn report(&self, file: &Path, folders: Vec<PathBuf>, notes: Vec<String>) -> Report {
        let sizes: Vec<u64> = self.trees().flat_map(|tree| &tree.entries).filter_map(Entry::size).collect();
        let (files, bytes) = (sizes.len(), sizes.iter().sum());
        Report { file: file.to_owned(), created_at: self.created_at, folders, files, bytes, notes }
    }

    /// Makes sure that restoring it writes nothing outside the folders that it is restored to.
    pub fn check(&self) -> Result<(), String> {
        let escapes = |path: &Path| format!("{path:?} leads out of its folder");
        for tree in self.trees() {
            tree.first_stray().map_or(Ok(()), |path| Err(escapes(path)))?;
        }
        for Workspace { agent, place, .. } in &self.workspaces {
            if agent.contains('/') {
                return Err(format!("{agent:?} is not an agent's id"));
            }
            if let Place::InHome(path) = place
                && !leads_down(path)
            {
                return Err(escapes(path));
            }
        }
        self.annexes.keys().find(|path| !leads_down(path)).map_or(Ok(()), |path| Err(escapes(path)))?;

        for Entry { path, kind, .. } in &self.state.entries {
            // A restore writes to the first two, and an annex is deleted with its changeset, wherever it is.
            let is_followed =
                layout::is_database(path) || path == Path::new(layout::CONFIG) || is_annex_link(path);
            let is_misleading = is_followed && matches!(kind, Kind::Link { .. });
            if is_misleading || layout::stays(path) || layout::is_beside_a_database(path) {
                return Err(format!("{path:?} has no place in a backup"));
            }
        }
        let has_database = self.state.entries.iter().any(|entry| entry.path == Path::new(layout::DATABASE));
        has_database.then_some(()).ok_or_else(|| "it has no database".to_owned())
    }
}

impl Tree {
    pub fn new(name: String, root: PathBuf) -> Self {
        Self { name, root, entries: Vec::new() }
    }

    /// The name in the zip file of the content at `path`.
    pub fn member(&self, path: &Path) -> String {
        match path.to_str() {
            Some(text) => format!("{}/{text}", self.name),
            None => format!("escaped/{}/{}", self.name, path.as_os_str().as_encoded_bytes().escape_ascii()),
        }
    }

    /// The first entry that is repeated, or that is not directly in the root or in one of the tree's own folders.
    fn first_stray(&self) -> Option<&Path> {
        let mut is_folder = HashMap::from([(Path::new(""), true)]);
        let stray = self.entries.iter().find(|entry| {
            let has_place = entry.path.parent().is_some_and(|parent| is_folder.get(parent) == Some(&true));
            let is_repeat =
                is_folder.insert(entry.path.as_path(), matches!(entry.kind, Kind::Folder)).is_some();
            !leads_down(&entry.path) || !has_place || is_repeat
        });
        stray.map(|entry| entry.path.as_path())
    }
}

impl Entry {
    pub fn size(&self) -> Option<u64> {
        match self.kind {
            Kind::File { size } => Some(size),
            Kind::Folder | Kind::Link { .. } => None,
        }
    }
}

fn leads_down(path: &Path) -> bool {
    path.file_name().is_some() && path.components().all(|part| matches!(part, Component::Normal(_)))
}
