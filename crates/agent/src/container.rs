//! Which sessions run their native programs in containers, and with what.

use moltbot_broker::native::{ContainerStore, Containment, Mount};
use moltbot_config::{Config, SandboxMode, SandboxMount, SandboxScope, WorkspaceAccess};
use moltbot_policy::Policy;
use moltbot_store::SessionKey;
use sha2::{Digest, Sha256};

use crate::Error;
use crate::agent::Agent;

/// For the prompt, which otherwise says that there is no shell.
pub(crate) const PROMPT: &str = "In this session, native programs run in a container, where `sh -c` works. \
                                 It sees only the host folders that the owner has mounted; /tmp lasts between commands.";

pub(crate) fn store(config: &Config) -> ContainerStore {
    ContainerStore(config.paths.state_dir().join("containers"))
}

impl Agent {
    /// A program that the owner starts has no session, and counts as the main one.
    pub fn containment(&self, policy: &Policy, session: Option<&SessionKey>) -> Option<Containment> {
        let (config, sandbox) = (&self.services.config, &self.settings.sandbox);
        let is_main = session.is_none_or(|key| key.rest() == "main");
        if sandbox.mode == SandboxMode::Off || sandbox.mode == SandboxMode::NonMain && is_main {
            return None;
        }
        let workspace = &policy.places().workspace;
        let workspace = (sandbox.workspace_access != WorkspaceAccess::None).then(|| Mount {
            source: workspace.clone(),
            target: workspace.clone(),
            writable: sandbox.workspace_access == WorkspaceAccess::Rw,
        });
        let binds = sandbox.mounts.iter().cloned();
        let binds = binds.map(|SandboxMount { source, target, writable }| Mount { source, target, writable });
        let docker_env = config.env.iter().filter(|(name, _)| name.starts_with("DOCKER_"));
        Some(Containment {
            store: store(config),
            scope: match (sandbox.scope, session) {
                (SandboxScope::Session, Some(key)) => session_scope(key),
                (SandboxScope::Session | SandboxScope::Agent, _) => format!("agent-{}", self.settings.id),
                (SandboxScope::Shared, _) => "shared".to_owned(),
            },
            image: sandbox.image.clone(),
            network: sandbox.network.clone(),
            mounts: workspace.into_iter().chain(binds).collect(),
            env: sandbox.env.iter().map(|(name, value)| (name.clone(), value.expose().to_owned())).collect(),
            memory: sandbox.memory.clone(),
            cpus: sandbox.cpus,
            pids_limit: sandbox.pids_limit,
            docker_env: docker_env.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        })
    }

    /// Destroys the containers and files that were a session's alone.
    pub async fn destroy_containers(&self, session: &SessionKey) -> Result<(), Error> {
        Ok(store(&self.services.config).destroy(session_scope(session)).await?)
    }
}

fn session_scope(key: &SessionKey) -> String {
    format!("session-{}", hex::encode(&Sha256::digest(key.as_str())[..16]))
}
