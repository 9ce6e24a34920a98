//! One configured agent: its settings, its sessions and its authority.

use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use moltbot_broker::{Broker, load_policy};
use moltbot_config::{AgentSettings, Config};
use moltbot_models::{Client, Model};
use moltbot_policy::{Places, Policy, Principal};
use moltbot_sandbox::{Pool, Program};
use moltbot_store::{Database, SessionKey, Sessions};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::tools::{Scope, Tools};
use crate::{Error, workspace};

/// What all agents share.
#[derive(Clone)]
pub(crate) struct Services {
    pub config: Arc<Config>,
    pub database: Database,
    pub broker: Broker,
    pub pool: Pool,
    pub client: Client,
}

pub(crate) struct Agent {
    pub services: Services,
    pub settings: AgentSettings,
    pub sessions: Sessions,
    policy: OnceCell<Arc<Policy>>,
}

impl Agent {
    pub fn new(services: Services, settings: AgentSettings) -> Self {
        let folder = services.config.paths.sessions_dir(&settings.id);
        let sessions = Sessions::new(services.database.clone(), &settings.id, folder);
        Self { services, settings, sessions, policy: OnceCell::new() }
    }

    pub fn model(&self) -> Result<Model, Error> {
        let config = &self.services.config;
        let env = |name: &str| config.env.get(name).map(str::to_owned);
        Ok(moltbot_models::choose(self.settings.model.as_deref(), &config.providers, env)?)
    }

    /// The tools for one turn of `session`, or for one program of the owner's.
    pub async fn tools(&self, session: Option<&SessionKey>, stop: CancellationToken) -> Result<Tools, Error> {
        let policy = self.policy.get_or_try_init(|| self.prepare()).await?.clone();
        let home = policy.places().home.to_string_lossy().into_owned();
        let surroundings = Program {
            cwd: policy.places().workspace.to_string_lossy().into_owned(),
            env: [("HOME".to_owned(), home.clone())].into(),
            home,
            time_zone: zone_name(&self.settings.time_zone),
            ..Program::default()
        };
        Ok(Tools::new(Scope {
            broker: self.services.broker.clone(),
            pool: self.services.pool.clone(),
            policy,
            agent: self.settings.id.clone(),
            session: session.map(SessionKey::to_string),
            surroundings,
            stop,
        }))
    }

    /// Makes sure of the workspace, and only then compiles the rules, which resolve the links on its path.
    async fn prepare(&self) -> Result<Arc<Policy>, Error> {
        let (config, settings) = (self.services.config.clone(), self.settings.clone());
        let prepare = move || {
            workspace::ensure(&settings.workspace, settings.skip_bootstrap)?;
            let mut protected = config.sources.clone();
            protected.push(config.paths.state_dir().to_owned());
            let places =
                Places { home: config.paths.home().to_owned(), workspace: settings.workspace, protected };
            Ok(Arc::new(load_policy(Principal::Owner, places, &settings.policy.each_ref())?))
        };
        tokio::task::spawn_blocking(prepare).await.unwrap_or(Err(Error::Panic))
    }
}

/// A container's zone often has no name. Its present offset then stands in, with the sign that `Etc/GMT` uses.
fn zone_name(zone: &TimeZone) -> String {
    let by_offset = || format!("Etc/GMT{:+}", -zone.to_offset(Timestamp::now()).seconds() / 3600);
    zone.iana_name().map_or_else(by_offset, str::to_owned)
}
