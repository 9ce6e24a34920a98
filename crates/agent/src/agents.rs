//! The crate's front door: everything that a gateway or a command can ask of the configured agents.

use std::num::NonZero;
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{env, thread};

use futures_util::FutureExt;
use moltbot_broker::Broker;
use moltbot_config::Config;
use moltbot_models::Client;
use moltbot_sandbox::{Pool, PoolOptions};
use moltbot_store::{Database, History, SessionEntry, SessionKey};
use tokio_util::sync::CancellationToken;

use crate::agent::{Agent, Services};
use crate::{Ending, Error, Event, Printer, Turn, turn};

/// The argument with which this executable must hand over to `moltbot_sandbox::worker_main`.
pub const WORKER_ARGUMENT: &str = "worker";
const WORKER_IDLE_TIME: Duration = Duration::from_secs(60);
/// Programs mostly wait, and one that spins must not keep other sessions from theirs.
const MIN_WORKERS: usize = 8;

/// A cheaply cloned handle on all agents, with the database, broker, workers and model client they share.
#[derive(Clone)]
pub struct Agents(Arc<[Agent]>);

impl Agents {
    /// Opens the database and nothing more. Workspaces, history, workers and connections wait for their first use.
    pub async fn open(config: Arc<Config>) -> Result<Self, Error> {
        let paths = &config.paths;
        paths.ensure_state_dir()?;
        let database = Database::open(&paths.database())?;
        let broker = Broker::open(database.clone(), paths.state_dir().join("changes")).await?;
        let pool = Pool::new(PoolOptions {
            command: env::current_exe().map_err(Error::NoExecutable)?,
            args: vec![WORKER_ARGUMENT.into()],
            cache_dir: paths.cache_dir(),
            max_workers: thread::available_parallelism().map_or(1, NonZero::get).max(MIN_WORKERS),
            idle_time: WORKER_IDLE_TIME,
        });
        let services = Services { config: config.clone(), database, broker, pool, client: Client::new() };
        Ok(Self(
            config.agents().iter().map(|settings| Agent::new(services.clone(), settings.clone())).collect(),
        ))
    }

    /// Makes a client's key canonical. One without the `agent:<id>:` prefix belongs to `agent`, or else to
    /// the default agent.
    pub fn session_key(&self, written: &str, agent: Option<&str>) -> Result<SessionKey, Error> {
        let key = SessionKey::parse(written, &self.agent(agent)?.settings.id)?;
        self.agent(Some(key.agent_id()))?;
        Ok(key)
    }

    /// Answers one message, reporting progress to `sink`. It first waits for any turn that another task or
    /// process has going in the session, though in no particular order: queueing is up to the caller.
    ///
    /// To stop a turn, cancel `abort` and await the ending. Dropping the future is safe too, but loses the
    /// text of an unfinished reply.
    pub async fn run_turn(
        &self,
        turn: Turn,
        mut sink: impl FnMut(Event<'_>) + Send,
        abort: CancellationToken,
    ) -> Ending {
        let run =
            async { turn::run(self.agent(Some(turn.session.agent_id()))?, turn, &mut sink, &abort).await };
        match AssertUnwindSafe(run).catch_unwind().await.unwrap_or(Err(Error::Panic)) {
            Ok(Some(reply)) => Ending::Done(Box::new(reply)),
            Ok(None) => Ending::Aborted,
            Err(error) => Ending::Failed(error),
        }
    }

    /// A session's last `limit` messages in transcript form, or `None` if it has never been used.
    pub async fn history(&self, session: &SessionKey, limit: usize) -> Result<Option<History>, Error> {
        Ok(self.agent(Some(session.agent_id()))?.sessions.history(session, limit).await?)
    }

    /// The sessions of `agent`, or else of the default agent, the most recently updated first.
    pub async fn sessions(&self, agent: Option<&str>) -> Result<Vec<(SessionKey, SessionEntry)>, Error> {
        Ok(self.agent(agent)?.sessions.list().await?)
    }

    /// Runs a program under an agent's policy, with no model. `path` is where `source` came from, absolute.
    pub async fn run_program(
        &self,
        agent: Option<&str>,
        path: &Path,
        source: Vec<u8>,
        args: Vec<String>,
        printer: Printer,
    ) -> Result<(), Error> {
        let tools = self.agent(agent)?.tools(None, CancellationToken::new()).await?;
        tools.run_program(path.to_string_lossy().into_owned(), source, args, printer).await
    }

    /// Writes what is written lazily. Call it before the process ends, once the turns have.
    pub async fn shutdown(&self) -> Result<(), Error> {
        for agent in self.0.iter() {
            agent.sessions.flush().await?;
        }
        Ok(())
    }

    fn agent(&self, id: Option<&str>) -> Result<&Agent, Error> {
        let wanted = |agent: &&Agent| id.is_none_or(|id| agent.settings.id.eq_ignore_ascii_case(id.trim()));
        self.0.iter().find(wanted).ok_or_else(|| Error::UnknownAgent {
            id: id.unwrap_or_default().to_owned(),
            known: self.0.iter().map(|agent| agent.settings.id.as_str()).collect::<Vec<_>>().join(", "),
        })
    }
}
