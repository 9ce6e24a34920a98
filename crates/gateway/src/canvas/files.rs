//! An agent's folder of pages. It is read through the broker, so the host serves nothing that the agent may not read.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Component, Path, PathBuf};

use moltbot_broker::{Caller, Error, FileKind, Run};
use moltbot_policy::Principal;

use crate::Shared;

const MAX_FILE_BYTES: u64 = 32 << 20;
/// Changes to further files do not reload a page.
const MAX_WATCHED: usize = 2000;

pub struct Folder {
    run: Run,
    /// The links above it are resolved. If it is a link itself, which an agent could arrange, nothing is inside it.
    root: PathBuf,
}

impl Folder {
    pub async fn of(shared: &Shared, agent: &str) -> Result<Self, Error> {
        let (config, agents) = (shared.config(), shared.agents());
        let root = config.canvas_root(config.agent(agent).map_err(io::Error::other)?);
        let policy = agents.policy(Some(agent), Principal::Owner).await.map_err(io::Error::other)?;
        let caller = Caller { agent: agent.into(), session: None, label: "canvas host".into(), policy };
        let root = match root.parent().zip(root.file_name()) {
            Some((parent, name)) => tokio::fs::canonicalize(parent).await?.join(name),
            None => root,
        };
        Ok(Self { run: agents.broker().begin_quiet(caller), root })
    }

    /// The path of the page that a model has named, from this folder or from the workspace.
    pub async fn find(&self, written: &str) -> Result<String, Error> {
        let below = Path::new(written).strip_prefix(&self.root).ok().and_then(Path::to_str);
        let path = below.unwrap_or(written).trim_start_matches("./").trim_start_matches('/');
        let located = match (self.locate(path).await, path.strip_prefix("canvas/")) {
            (Err(_), Some(rest)) => self.locate(rest).await,
            (located, _) => located,
        };
        match located {
            Ok(file) => Ok(file.strip_prefix(&self.root).unwrap_or(&file).to_string_lossy().into_owned()),
            Err(error) => Err(Error::Failed {
                code: error.code(),
                message: format!("Cannot show {path} from {}: {error}", self.root.display()),
            }),
        }
    }

    /// The file's real path and its content.
    pub async fn read(&self, path: &str) -> Result<(PathBuf, Vec<u8>), Error> {
        let file = self.locate(path).await?;
        let bytes = self.run.read(&file, 0, Some(MAX_FILE_BYTES)).await?;
        Ok((file, bytes))
    }

    /// A number that changes with any file in the folder.
    pub async fn stamp(self) -> u64 {
        tokio::task::spawn_blocking(move || stamp(self.root)).await.unwrap_or_default()
    }

    async fn locate(&self, path: &str) -> Result<PathBuf, Error> {
        let refused = |why: &str| Err(Error::Failed { code: "EACCES", message: why.into() });
        if !is_plain(Path::new(path)) {
            return refused("no part of the path may start with a dot");
        }
        let mut file = self.root.join(path);
        if self.run.stat(&file, true).await?.kind == FileKind::Dir {
            file.push("index.html");
        }
        let file = self.run.real_path(file).await?;
        if !file.strip_prefix(&self.root).is_ok_and(is_plain) {
            return refused("a link leads out of that folder, or the folder is a link");
        }
        if self.run.stat(&file, false).await?.size > MAX_FILE_BYTES {
            return Err(Error::TooLarge(format!("it is over {} MiB", MAX_FILE_BYTES >> 20)));
        }
        Ok(file)
    }
}

/// Whether it is relative, and neither climbs nor names a hidden file.
fn is_plain(path: &Path) -> bool {
    path.components()
        .all(|part| matches!(part, Component::Normal(name) if !name.as_encoded_bytes().starts_with(b".")))
}

fn stamp(root: PathBuf) -> u64 {
    let (mut hasher, mut folders, mut seen) = (DefaultHasher::new(), vec![root], 0);
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten().take(MAX_WATCHED - seen) {
            seen += 1;
            match entry.metadata() {
                _ if !is_plain(entry.file_name().as_ref()) => {}
                Ok(metadata) if metadata.is_dir() => folders.push(entry.path()),
                Ok(metadata) => (entry.path(), metadata.len(), metadata.modified().ok()).hash(&mut hasher),
                Err(_) => {}
            }
        }
    }
    hasher.finish()
}
