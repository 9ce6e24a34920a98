//! `sandbox`, in `agents.defaults` or an agent's entry: which sessions run their native programs in containers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use crate::Secret;
use crate::schema::NonBlank;

const DEFAULT_IMAGE: &str = "debian:bookworm-slim";
const DEFAULT_PIDS_LIMIT: u32 = 512;

#[derive(Debug, Clone)]
pub struct SandboxSettings {
    pub mode: SandboxMode,
    pub scope: SandboxScope,
    pub workspace_access: WorkspaceAccess,
    pub image: String,
    /// `None` means no network.
    pub network: Option<String>,
    pub mounts: Vec<SandboxMount>,
    pub env: BTreeMap<String, Secret>,
    pub memory: Option<String>,
    pub cpus: Option<f64>,
    pub pids_limit: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SandboxMode {
    #[default]
    Off,
    NonMain,
    All,
}

/// Who shares the files that containers keep.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SandboxScope {
    #[default]
    Session,
    Agent,
    Shared,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WorkspaceAccess {
    #[default]
    None,
    Ro,
    Rw,
}

/// An entry of `docker.binds`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct SandboxMount {
    /// Absolute, or from `~`.
    pub source: PathBuf,
    pub target: PathBuf,
    pub writable: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Sandbox {
    /// `non-main` is every session but the main one, as which `moltbot run` counts. Default: `off`.
    mode: Option<SandboxMode>,
    /// Who shares the files that last between commands. Default: `session`.
    scope: Option<SandboxScope>,
    /// `ro` or `rw` mounts the workspace at its own path. Default: `none`, which puts a private folder there.
    workspace_access: Option<WorkspaceAccess>,
    docker: Docker,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Docker {
    /// Default: `debian:bookworm-slim`.
    image: Option<NonBlank>,
    /// `bridge` or a network's name, on which `policy.net` cannot be enforced. `host` is refused. Default:
    /// `none`.
    network: Option<Network>,
    /// More host folders, as in `~/data:/data:ro`. Writable without `:ro`.
    binds: Vec<SandboxMount>,
    /// Variables, whose values the model can read. Nothing else comes from the host.
    env: BTreeMap<String, Secret>,
    /// For each command, as in `512m`. Default: no limit.
    memory: Option<NonBlank>,
    /// For each command. Default: no limit.
    cpus: Option<f64>,
    /// The most processes of each command. Default: 512.
    pids_limit: Option<u32>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Network(Option<String>);

impl Sandbox {
    /// Binds and variables add up; any other key replaces the default.
    pub fn over(&self, defaults: &Self) -> SandboxSettings {
        let (own, shared) = (&self.docker, &defaults.docker);
        let image = own.image.as_ref().or(shared.image.as_ref());
        SandboxSettings {
            mode: self.mode.or(defaults.mode).unwrap_or_default(),
            scope: self.scope.or(defaults.scope).unwrap_or_default(),
            workspace_access: self.workspace_access.or(defaults.workspace_access).unwrap_or_default(),
            image: image.map_or(DEFAULT_IMAGE, |image| &image.0).to_owned(),
            network: own.network.as_ref().or(shared.network.as_ref()).and_then(|network| network.0.clone()),
            mounts: shared.binds.iter().chain(&own.binds).cloned().collect(),
            env: shared.env.clone().into_iter().chain(own.env.clone()).collect(),
            memory: own.memory.as_ref().or(shared.memory.as_ref()).map(|memory| memory.0.clone()),
            cpus: own.cpus.or(shared.cpus),
            pids_limit: own.pids_limit.or(shared.pids_limit).unwrap_or(DEFAULT_PIDS_LIMIT),
        }
    }
}

impl TryFrom<String> for Network {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        match name.trim() {
            "" | "none" => Ok(Self(None)),
            name if name == "host" || name.contains([':', '=']) => Err(
                "expected \"none\", \"bridge\" or a Docker network's name; a container may not join the network of \
                 the host or of another container",
            ),
            name => Ok(Self(Some(name.to_owned()))),
        }
    }
}

impl TryFrom<String> for SandboxMount {
    type Error = &'static str;

    fn try_from(bind: String) -> Result<Self, Self::Error> {
        let expected = "expected \"/on/the/host:/in/the/container\", which may end in \":ro\" or \":rw\"";
        let (source, target, writable) = match bind.trim().split(':').collect::<Vec<_>>()[..] {
            [source, target] | [source, target, "rw"] => (source, target, true),
            [source, target, "ro"] => (source, target, false),
            _ => return Err(expected),
        };
        let is_absolute = source.starts_with(['/', '~']) && target.starts_with('/');
        is_absolute.then(|| Self { source: source.into(), target: target.into(), writable }).ok_or(expected)
    }
}
