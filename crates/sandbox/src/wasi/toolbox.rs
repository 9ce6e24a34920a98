//! The installed tools: one `NAME.wasm` each, in a folder that no program can write. Workers see only the names.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fs, time};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::pool::Pool;
use crate::run::Failure;

const EXTENSION: &str = ".wasm";
const MAX_NAME_CHARS: usize = 64;

/// The tools that were installed when it was opened.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Toolbox {
    #[serde(skip)]
    folder: PathBuf,
    names: BTreeSet<String>,
    /// The folders above the workspace that no rule opens. A module that lists one which its arguments do not
    /// name is refused with no question.
    pub closed_folders: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct InstalledTool {
    pub name: String,
    pub path: PathBuf,
    pub bytes: u64,
    pub added: time::SystemTime,
}

#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error(
        "{0:?} cannot name a tool: use up to {MAX_NAME_CHARS} letters, digits, `-`, `_`, `.` and `+`, \
         starting with a letter or digit"
    )]
    Name(String),
    #[error("no tool named {0:?} is installed")]
    Unknown(String),
    #[error(transparent)]
    Module(#[from] Failure),
    #[error("cannot use {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
}

impl Toolbox {
    pub fn open(folder: PathBuf) -> Result<Self, ToolError> {
        let entries = match fs::read_dir(&folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            entries => Some(entries.map_err(about(&folder))?),
        };
        let name =
            |entry: fs::DirEntry| Some(entry.file_name().to_str()?.strip_suffix(EXTENSION)?.to_owned());
        let names =
            entries.into_iter().flatten().flatten().filter_map(name).filter(|name| is_name(name)).collect();
        Ok(Self { folder, names, closed_folders: Vec::new() })
    }

    /// Whether a command of this name is a tool, which comes before a native program.
    pub fn has(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    /// By name.
    pub fn list(&self) -> Result<Vec<InstalledTool>, ToolError> {
        let describe = |name: &String| {
            let path = self.path(name);
            let facts = fs::metadata(&path).and_then(|file| Ok((file.len(), file.modified()?)));
            let (bytes, added) = facts.map_err(about(&path))?;
            Ok(InstalledTool { name: name.clone(), path, bytes, added })
        };
        self.names.iter().map(describe).collect()
    }

    /// Checks and compiles a module, and only then puts it in place of any tool of that name.
    pub async fn add(&self, name: &str, wasm: &[u8], pool: &Pool) -> Result<(), ToolError> {
        if !is_name(name) {
            return Err(ToolError::Name(name.to_owned()));
        }
        pool.admit_tool(wasm).await?;
        let path = self.path(name);
        let install = || {
            fs::create_dir_all(&self.folder)?;
            let mut file = NamedTempFile::new_in(&self.folder)?;
            file.write_all(wasm)?;
            file.as_file().sync_all()?;
            Ok(file.persist(&path).map(drop)?)
        };
        install().map_err(about(&path))
    }

    /// Removes its compiled form too.
    pub async fn remove(&self, name: &str, pool: &Pool) -> Result<(), ToolError> {
        if !self.has(name) {
            return Err(ToolError::Unknown(name.to_owned()));
        }
        let path = self.path(name);
        if let Ok(wasm) = fs::read(&path) {
            pool.forget_module(&wasm).await;
        }
        fs::remove_file(&path).map_err(about(&path))
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}{EXTENSION}"))
    }
}

fn is_name(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name.chars().count() <= MAX_NAME_CHARS
        && name.chars().all(|c| c.is_alphanumeric() || "-_.+".contains(c))
}

fn about(path: &Path) -> impl FnOnce(io::Error) -> ToolError {
    move |cause| ToolError::Io { path: path.to_owned(), cause }
}
