//! The `docker` command.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use super::Containment;
use crate::broker::blocking;
use crate::native::failed;
use crate::native::find::{Finder, View};
use crate::{Error, Run};

/// A client, and the way to its engine.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Docker {
    program: PathBuf,
    env: Vec<(String, String)>,
}

impl Docker {
    pub async fn find(run: &Run, containment: &Containment) -> Result<Self, Error> {
        let program =
            run.installed(&["docker"]).await?.ok_or_else(|| unavailable("docker is not installed"))?;
        Ok(Self { program, env: containment.docker_env.clone() })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.envs(self.env.iter().cloned());
        command
    }

    /// Blocks until it has ended. The error is in Docker's words.
    pub fn run(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<(), String> {
        match self.command().args(args).stdin(Stdio::null()).output() {
            Ok(output) if output.status.success() => Ok(()),
            Ok(output) => Err(String::from_utf8_lossy(&output.stderr).trim().to_owned()),
            Err(error) => Err(format!("cannot start {}: {error}", self.program.display())),
        }
    }
}

pub(super) fn unavailable(cause: &str) -> Error {
    failed(
        "ENOTSUP",
        format!("the sandbox setting allows programs only in a container, so nothing was run: {cause}"),
    )
}

impl Run {
    /// The first of `names` that is installed where the agent cannot have put it.
    pub(crate) async fn installed(&self, names: &'static [&str]) -> Result<Option<PathBuf>, Error> {
        let caller = self.gate().caller.clone();
        let grants = self.gate().lasting_grants().await?;
        blocking(move || {
            let folders = Finder::new(&caller.policy, &grants, View::Disk).search_path;
            let mut candidates =
                names.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
            Ok(candidates.find(|path| {
                View::Disk
                    .find(path)
                    .is_some_and(|found| !caller.policy.agent_can_plant(&found.path, &grants))
            }))
        })
        .await
    }
}
