//! Starting and stopping a gateway.

use std::sync::Arc;
use std::time::{Duration, Instant};

use moltbot_agent::Agents;
use moltbot_config::{Config, Secret};
use tokio::io::DuplexStream;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::auth::{self, Auth};
use crate::cron::{self, Clock, Cron, SystemClock};
use crate::listen::Listening;
use crate::{Error, Running, Shared, approver, http};

/// How long running turns have to finish once the gateway is asked to stop.
const DRAIN_TIME: Duration = Duration::from_secs(10);
/// How long aborted runs have to store what they had.
const RUNS_STOP_TIME: Duration = Duration::from_secs(10);
/// How long clients have to read their last events.
const CLIENTS_STOP_TIME: Duration = Duration::from_secs(2);
const PIPE_BYTES: usize = 64 * 1024;

/// A gateway in this process. Other processes can reach it once it [listens](Self::listen).
pub struct Gateway {
    shared: Arc<Shared>,
    server: http::Server,
    listening: Option<Listening>,
    /// What runs for as long as it listens.
    tasks: JoinSet<()>,
}

impl Gateway {
    /// A gateway to the configured agents, for clients that show `secret`.
    pub async fn open(config: Arc<Config>, secret: Secret) -> Result<Self, Error> {
        Self::open_with_clock(config, secret, Arc::new(SystemClock)).await
    }

    /// As [`Self::open`], with the clock that jobs and heartbeats are to keep.
    pub async fn open_with_clock(
        config: Arc<Config>,
        secret: Secret,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, Error> {
        let shared = Arc::new(Shared {
            live: crate::reload::Live::new(config.clone(), Agents::open(config).await?),
            auth: Auth::new(&secret),
            started: Instant::now(),
            hub: Default::default(),
            lanes: Default::default(),
            approvals: Default::default(),
            nodes: Default::default(),
            node_programs: Default::default(),
            teamwork: Default::default(),
            canvas: Default::default(),
            channels: Default::default(),
            outbox: Default::default(),
            pages: Default::default(),
            cron: Cron::new(clock),
            conversations: Default::default(),
            connections: Default::default(),
            closing: Default::default(),
        });
        shared.agents().broker().set_approver(Arc::new(approver::Clients(Arc::downgrade(&shared))));
        shared.agents().broker().set_nodes(Arc::new(crate::nodes::ForBroker(Arc::downgrade(&shared))));
        shared.agents().broker().set_canvases(Arc::new(crate::canvas::ForBroker(Arc::downgrade(&shared))));
        shared.agents().broker().set_chats(Arc::new(crate::outbox::ForBroker(Arc::downgrade(&shared))));
        shared.agents().broker().set_schedules(Arc::new(cron::ForBroker(Arc::downgrade(&shared))));
        shared.agents().broker().set_team(Arc::new(crate::teamwork::Sessions(Arc::downgrade(&shared))));
        Ok(Self { server: http::Server::new(&shared), shared, listening: None, tasks: JoinSet::new() })
    }

    /// Serves the web app from `site`, which finds a built file by its path.
    #[must_use]
    pub fn with_pages(self, site: crate::pages::Site) -> Self {
        self.shared.pages.set(site);
        self
    }

    /// Claims the state folder, listens as the config says, and returns where. Port 0 means any.
    pub async fn listen(&mut self, port: u16) -> Result<Running, Error> {
        let listening = self.listening.insert(Listening::start(&self.shared, &self.server, port).await?);
        self.tasks.spawn(auth::follow_config(self.shared.clone()));
        self.tasks.spawn(crate::reload::follow_files(self.shared.clone()));
        self.tasks.spawn(crate::channels::supervise(self.shared.clone()));
        self.tasks.spawn(crate::presence::announce(self.shared.clone()));
        self.tasks.spawn(cron::keep_time(self.shared.clone()));
        self.tasks.spawn(crate::heartbeat::keep_beating(self.shared.clone()));
        self.tasks.spawn(crate::retention::keep_sweeping(self.shared.clone()));
        tracing::info!("Moltbot {} started on {}", env!("CARGO_PKG_VERSION"), listening.running.url());
        Ok(listening.running.clone())
    }

    /// Reads the config again, whatever `gateway.reload.mode` says. The log tells how that went.
    pub async fn reload(&self) {
        crate::reload::on_request(&self.shared).await;
    }

    /// A connection from inside this process. It is served like any other, handshake included.
    pub fn pipe(&self) -> DuplexStream {
        let (near, far) = tokio::io::duplex(PIPE_BYTES);
        self.server.serve(None, async { Ok(far) });
        near
    }

    /// Refuses new messages, and gives the running turns a while to finish. Call [`Self::stop`] next.
    pub async fn drain(&self) {
        tracing::info!("stopping; running turns have {DRAIN_TIME:?} to finish, unless a second signal comes");
        // Whatever is still running then is aborted by `stop`.
        let _ = timeout(DRAIN_TIME, self.shared.lanes.drain()).await;
    }

    /// Aborts the running turns, tells the clients, closes their connections, and gives up the state folder.
    pub async fn stop(mut self) {
        if let Some(listening) = &self.listening {
            listening.withdraw();
        }
        if timeout(RUNS_STOP_TIME, crate::lanes::stop(&self.shared)).await.is_err() {
            tracing::warn!("a run did not stop in time");
        }
        self.shared.outbox.stop().await;
        self.tasks.shutdown().await;
        if let Some(listening) = &mut self.listening {
            listening.close().await;
        }
        self.shared.closing.cancel();
        self.shared.connections.close();
        // A client that is not reading is not worth a warning.
        let _ = timeout(CLIENTS_STOP_TIME, self.shared.connections.wait()).await;
        if let Err(error) = self.shared.agents().shutdown().await {
            tracing::warn!("{}", crate::describe(&error));
        }
    }
}
