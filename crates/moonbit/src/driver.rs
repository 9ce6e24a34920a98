//! The installed compiler, which runs on Node behind the driver in `guest/moonbit/driver`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use moltbot_confine::{Command, Jail};
use moltbot_sandbox::MOONBIT_DRIVER;
use serde::Deserialize;
use serde_json::json;
use tempfile::TempDir;

use crate::jailed::Jailed;
use crate::project::{Built, Goal, LIBRARY, Project};
use crate::{CanPlant, Diagnostic, Error};

/// Names Node itself. What a `PATH` offers is often a version manager's shim, which cannot work in a jail.
pub const NODE_FILE: &str = "node.txt";

/// Both paths are free of links.
pub struct Toolchain {
    pub folder: PathBuf,
    pub node: PathBuf,
}

impl Toolchain {
    pub fn open(folder: &Path, can_plant: CanPlant<'_>) -> Result<Self, Error> {
        let node = match fs::read_to_string(folder.join(NODE_FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(Error::NotInstalled),
            read => PathBuf::from(read.map_err(Error::io(folder))?),
        };
        let node = node.canonicalize().map_err(|_| Error::NodeGone(node))?;
        let folder = folder.canonicalize().map_err(Error::io(folder))?;
        match [node.clone(), folder.join(NODE_FILE)].into_iter().find(|path| can_plant(path)) {
            Some(path) => Err(Error::Writable(path)),
            None => Ok(Self { folder, node }),
        }
    }

    /// A jail with Node and the toolchain in it.
    pub fn jail(&self, temp: &Path) -> Jail {
        // Some builds of Node keep shared libraries there.
        let libraries = self.node.ancestors().nth(2).and_then(|root| root.join("lib").canonicalize().ok());
        let read = [self.node.clone(), self.folder.clone()].into_iter().chain(libraries).collect();
        Jail { read, ..Jail::new(temp) }
    }

    pub fn command(&self, args: impl IntoIterator<Item = OsString>) -> Command {
        let options = ["--stack-size=4000", "--max-old-space-size=1024", "-e", MOONBIT_DRIVER];
        let args = options.into_iter().map(OsString::from).chain(args).collect();
        Command { args, stdin: Stdio::piped(), ..Command::new(&self.node, &self.folder) }
    }
}

/// A running compiler. It exits when its input closes, and so with this process.
pub struct Driver {
    process: Jailed,
    _temp: TempDir,
}

#[derive(Deserialize)]
struct Response {
    diagnostics: Vec<String>,
    module: Option<String>,
}

impl Driver {
    pub fn start(toolchain: &Toolchain, scratch: &Path) -> Result<Self, Error> {
        let temp = TempDir::new_in(scratch).map_err(Error::io(scratch))?;
        let process = Jailed::spawn(&toolchain.jail(temp.path()), toolchain.command(["serve".into()]))?;
        Ok(Self { process, _temp: temp })
    }

    /// Gives the driver back only if it can take another request.
    pub async fn build(mut self, project: &Project, goal: Goal) -> Result<(Self, Built), Error> {
        let library = (goal == Goal::Module).then_some(LIBRARY);
        let request = json!({"sources": project.sources(), "imports": project.imports(), "library": library});
        self.process.write_line(request.to_string()).await;
        let Some(line) = self.process.read_line().await? else {
            self.process.finish().await?;
            return Err(Error::failed("it ended without an answer"));
        };
        let Response { diagnostics, module } = serde_json::from_str(&line).map_err(Error::failed)?;
        let errors = diagnostics.iter().filter_map(|line| Diagnostic::parse(line)).collect();
        let module = module.map(|text| BASE64_STANDARD.decode(text)).transpose().map_err(Error::failed)?;
        Ok((self, Built { errors, module }))
    }
}
