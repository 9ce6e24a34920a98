//! Fetches the makers' compiler and builds its standard library.
//!
//! All work is done in a temporary folder, and one rename publishes it. So an interrupted installation leaves
//! nothing that could be mistaken for a toolchain, and the next one clears away what it did leave.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use moltbot_config::Paths;
use moltbot_confine::Gap;
use tempfile::{NamedTempFile, TempDir};
use tokio::process::Command;

use crate::Error;
use crate::driver::{NODE_FILE, Toolchain};
use crate::jailed::Jailed;

/// Of the npm package. The lockfile pins its content.
pub const VERSION: &str = "0.1.202602255";
/// Goes up when what the driver installs changes, `abort.mbt` included.
const LAYOUT: u32 = 1;
const DIST: &str = "node_modules/@moonbit/moonpad-monaco/dist";
const MANIFEST: &str = include_str!("../embedded/compiler/package.json");
/// It leaves out the package's dependencies, which serve a code editor.
const LOCKFILE: &str = include_str!("../embedded/compiler/package-lock.json");
const UNFINISHED: &str = ".moonbit-unfinished-";
const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Progress {
    /// For another installation to end.
    Waiting,
    AlreadyInstalled,
    /// What this system cannot keep the compiler from doing.
    Unenforced(Gap),
    Fetching,
    /// Packages of the standard library.
    Building {
        done: usize,
        total: usize,
    },
}

/// Installs the compiler unless it is there, notes which Node runs it, and returns its folder.
pub async fn install(paths: &Paths, mut progress: impl FnMut(Progress)) -> Result<PathBuf, Error> {
    let (parent, folder) = (toolchains(paths), folder(paths));
    let parent =
        fs::create_dir_all(&parent).and_then(|()| parent.canonicalize()).map_err(Error::io(&parent))?;
    let _lock = lock(&parent, &mut progress).await.map_err(Error::io(&parent))?;
    clear_unfinished(&parent);

    let node = output_of("node", &["-p", "process.execPath"], &parent).await?;
    let node = Path::new(node.trim_end());
    let node = node.canonicalize().map_err(Error::io(node))?;
    if folder.exists() {
        progress(Progress::AlreadyInstalled);
        note_node(&folder, &node).map_err(Error::io(&folder))?;
        return Ok(folder);
    }

    let work = TempDir::with_prefix_in(UNFINISHED, &parent).map_err(Error::io(&parent))?;
    let toolchain = Toolchain { folder: work.path().join("toolchain"), node };
    build(&toolchain, work.path(), &mut progress).await?;
    note_node(&toolchain.folder, &toolchain.node).map_err(Error::io(&toolchain.folder))?;
    fs::rename(&toolchain.folder, &folder).map_err(Error::io(&folder))?;
    Ok(folder)
}

pub(crate) fn name() -> String {
    format!("moonbit-{VERSION}-{LAYOUT}")
}

pub(crate) fn folder(paths: &Paths) -> PathBuf {
    toolchains(paths).join(name())
}

fn toolchains(paths: &Paths) -> PathBuf {
    paths.state_dir().join("toolchains")
}

async fn build(toolchain: &Toolchain, work: &Path, progress: &mut impl FnMut(Progress)) -> Result<(), Error> {
    fs::create_dir(&toolchain.folder)
        .and_then(|()| fs::write(work.join("package.json"), MANIFEST))
        .and_then(|()| fs::write(work.join("package-lock.json"), LOCKFILE))
        .map_err(Error::io(work))?;
    let jail = toolchain.jail(work);
    jail.gaps().map_err(Error::Jail)?.into_iter().for_each(|gap| progress(Progress::Unenforced(gap)));

    progress(Progress::Fetching);
    output_of(NPM, &["ci", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"], work)
        .await?;

    let mut driver = Jailed::spawn(&jail, toolchain.command(["install".into(), work.join(DIST).into()]))?;
    while let Some(line) = driver.read_line().await? {
        let (done, total) = serde_json::from_str(&line).map_err(Error::failed)?;
        progress(Progress::Building { done, total });
    }
    driver.finish().await
}

async fn lock(parent: &Path, progress: &mut impl FnMut(Progress)) -> io::Result<File> {
    let file = File::create(parent.join("moonbit.lock"))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::Error(error)) => Err(error),
        Err(TryLockError::WouldBlock) => {
            progress(Progress::Waiting);
            tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await?
        }
    }
}

/// What cannot be removed only takes up room.
fn clear_unfinished(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(UNFINISHED) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

fn note_node(folder: &Path, node: &Path) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(node.as_os_str().as_encoded_bytes())?;
    file.as_file().sync_all()?;
    file.persist(folder.join(NODE_FILE))?;
    Ok(())
}

/// Runs one of the owner's programs, with the owner's environment and settings.
async fn output_of(program: &'static str, args: &[&str], folder: &Path) -> Result<String, Error> {
    let mut command = Command::new(program);
    command.args(args).current_dir(folder).stdin(Stdio::null()).kill_on_drop(true);
    match command.output().await {
        Ok(ran) if ran.status.success() => Ok(String::from_utf8_lossy(&ran.stdout).into_owned()),
        Ok(ran) => {
            Err(Error::Helper { program, output: String::from_utf8_lossy(&ran.stderr).trim_end().into() })
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Error::Missing(program)),
        Err(error) => Err(Error::Helper { program, output: error.to_string() }),
    }
}
