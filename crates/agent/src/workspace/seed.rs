//! Creating a workspace and its starter files.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

type Starter = (&'static str, &'static str);

/// Added whenever they are missing and the owner asks.
const STANDING: [Starter; 6] = [
    ("AGENTS.md", include_str!("seeds/AGENTS.md")),
    ("SOUL.md", include_str!("seeds/SOUL.md")),
    ("IDENTITY.md", include_str!("seeds/IDENTITY.md")),
    ("USER.md", include_str!("seeds/USER.md")),
    ("TOOLS.md", include_str!("seeds/TOOLS.md")),
    ("HEARTBEAT.md", include_str!("seeds/HEARTBEAT.md")),
];

/// Only for a brand-new workspace.
const FIRST_RUN: [Starter; 2] = [
    ("BOOTSTRAP.md", include_str!("seeds/BOOTSTRAP.md")),
    (".gitignore", ".DS_Store\n.env\n**/*.key\n**/*.pem\n**/secrets*\n"),
];

/// What a call added to a workspace.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Seeded {
    pub files: Vec<&'static str>,
    /// Whether the folder became a git repository.
    pub repository: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot set up the workspace: {}: {cause}", path.display())]
pub struct Error {
    path: PathBuf,
    cause: io::Error,
}

/// Makes the workspace ready for a turn. Only a brand-new one is seeded, so a deleted file stays deleted.
pub fn ensure(folder: &Path, skip_bootstrap: bool) -> Result<Seeded, Error> {
    if is_brand_new(folder) { seed(folder, skip_bootstrap) } else { Ok(Seeded::default()) }
}

/// Creates the workspace and adds each starter file that it lacks, never replacing one.
pub fn seed(folder: &Path, skip_bootstrap: bool) -> Result<Seeded, Error> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).map_err(|cause| Error { path: folder.to_owned(), cause })?;
    if skip_bootstrap {
        return Ok(Seeded::default());
    }

    let brand_new = is_brand_new(folder);
    let mut files = Vec::new();
    for &(name, text) in FIRST_RUN.iter().filter(|_| brand_new).chain(&STANDING) {
        let path = folder.join(name);
        match File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())) {
            Ok(()) => files.push(name),
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
            Err(cause) => return Err(Error { path, cause }),
        }
    }
    // A repository in the home folder would take in every file and project below it.
    let is_home = std::env::home_dir().is_some_and(|home| home == folder);
    Ok(Seeded { files, repository: brand_new && !is_home && !has(folder, ".git") && git_init(folder) })
}

/// Whether `file` is a starter file that is still as it was made.
pub fn is_unedited_starter(file: &Path) -> bool {
    let mut starters = STANDING.iter().chain(&FIRST_RUN);
    file.is_file()
        && starters
            .any(|&(name, text)| file.ends_with(name) && fs::read(file).is_ok_and(|it| it == text.as_bytes()))
}

/// The owner's own files do not count: a folder of documents is still a new home for the agent.
fn is_brand_new(folder: &Path) -> bool {
    let starters = STANDING.iter().chain(&FIRST_RUN).map(|&(name, _)| name);
    !starters.chain(["MEMORY.md", "memory"]).any(|name| has(folder, name))
}

fn has(folder: &Path, name: &str) -> bool {
    fs::symlink_metadata(folder.join(name)).is_ok()
}

/// A workspace does well without a repository, so an absent or failing git is no error.
fn git_init(folder: &Path) -> bool {
    Command::new("git")
        .args(["init", "--quiet", "--"])
        .arg(folder)
        // Under a git hook, these point at some other repository.
        .env_remove("GIT_DIR")
        .env_remove("GIT_WORK_TREE")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()
        .is_ok_and(|status| status.success())
}
