//! One call of a plugin's function: a program of its own, with its own policy and transaction.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use moltbot_broker::{Caller, Committed, Run, TextOrigin, load_plugin_policy};
use moltbot_config::AgentSettings;
use moltbot_policy::{Charter, Policy, Principal, Rules};
use moltbot_sandbox::{Failure, Limits, Program, Stream};
use moltbot_store::SessionKey;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{Hook, Plugin, Roster, state_dir};
use crate::agent::{Agent, Services, places, zone_name};
use crate::bridge::{Bridge, Printer};
use crate::masking::{mask_json, mask_text};
use crate::skills::Permission;
use crate::tools::Occasion;
use crate::{Effects, Error, FailedRun, workspace};

const DRIVER: &str = include_str!("driver.ts");
const DRIVER_NAME: &str = "plugin-driver.ts";
/// A call takes no place in the pool, as the program that waits for it may hold the last. This bounds a turn's.
const AT_ONCE: usize = 4;
/// Sessions that call one plugin together race for its state.
const MAX_ATTEMPTS: usize = 8;
const MAX_OUTPUT_BYTES: usize = 4 << 20;
const MAX_LOGGED_CHARS: usize = 2000;

/// The plugins as one session holds them.
pub(crate) struct Runner {
    pub plugins: Vec<Arc<Plugin>>,
    pub(super) broken_hooks: Vec<(Hook, String)>,
    pub(super) services: Services,
    agent: AgentSettings,
    pub(super) principal: Principal,
    pub(super) session: Option<SessionKey>,
    stop: CancellationToken,
    mode: Mode,
    places: Semaphore,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Live,
    Dry,
    /// Only refusals are audited.
    Quiet,
}

pub(super) struct Call<'a> {
    pub plugin: &'a Plugin,
    /// Where the function is in the default export, such as `["tools", "add"]`.
    pub path: [&'a str; 2],
    pub input: Value,
    /// The agent's limit holds too.
    pub time: Duration,
}

pub(crate) struct Returned {
    pub value: Value,
    pub committed: Option<Committed>,
}

#[derive(Deserialize)]
struct LastLine {
    #[serde(default)]
    value: Value,
}

impl Runner {
    pub fn new(agent: &Agent, roster: Roster, principal: Principal, occasion: &Occasion) -> Self {
        Self {
            plugins: roster.ready.into_iter().map(Arc::new).collect(),
            broken_hooks: roster.broken_hooks,
            services: agent.services.clone(),
            agent: agent.settings.clone(),
            principal,
            session: occasion.session.clone(),
            stop: occasion.stop.clone(),
            mode: if occasion.is_dry { Mode::Dry } else { Mode::Live },
            places: Semaphore::new(AT_ONCE),
        }
    }

    /// For what is called so often that it would push all else out of the audit log.
    pub(super) fn quiet(self) -> Self {
        Self { mode: Mode::Quiet, ..self }
    }

    pub async fn call_tool(
        &self,
        plugin: &Plugin,
        tool: &str,
        input: Value,
        origins: &mut BTreeSet<TextOrigin>,
    ) -> Result<Returned, FailedRun> {
        self.call(Call { plugin, path: ["tools", tool], input, time: Duration::MAX }, origins).await
    }

    /// The run begins with `origins`, which gain those of whatever it says. No secret goes in or comes out.
    pub(super) async fn call(
        &self,
        call: Call<'_>,
        origins: &mut BTreeSet<TextOrigin>,
    ) -> Result<Returned, FailedRun> {
        let _place = self.places.acquire().await;
        let policy = self.policy(call.plugin).await?;
        let manifest = &call.plugin.manifest;
        let mut attempts = 1;
        loop {
            let run = self.begin(format!("plugin {} {}", manifest.id, call.path[1]), policy.clone());
            origins.iter().for_each(|origin| run.mark(origin.clone()));
            let outcome = self.attempt(&run, &call).await;
            origins.extend(run.origins());
            if manifest.permissions.iter().any(|permission| matches!(permission, Permission::Net { .. })) {
                origins.insert(TextOrigin::plugin(&manifest.id));
            }
            let effects = Effects { sent: run.sent(), landed: Vec::new() };
            match outcome {
                Err(Error::Broker(moltbot_broker::Error::Conflict(_)))
                    if effects.is_empty() && attempts < MAX_ATTEMPTS =>
                {
                    attempts += 1;
                }
                outcome => return outcome.map_err(|error| FailedRun { error, effects }),
            }
        }
    }

    /// A guest's session lends it nothing of what it declared.
    async fn policy(&self, plugin: &Plugin) -> Result<Arc<Policy>, Error> {
        let config = &self.services.config;
        let mut declared = Rules::default();
        if self.principal == Principal::Owner {
            plugin
                .manifest
                .permissions
                .iter()
                .for_each(|permission| permission.clone().add_to(&mut declared));
        }
        let (places, layers) = (places(config, self.agent.workspace.clone()), self.agent.policy.clone());
        let (code, state) = (plugin.folder.clone(), state_dir(&config.paths, &plugin.manifest.id));
        let compile = move || {
            workspace::ensure(&state, true)?;
            Ok(Arc::new(load_plugin_policy(Charter {
                places,
                layers: &layers.each_ref(),
                declared,
                code,
                state,
            })?))
        };
        tokio::task::spawn_blocking(compile).await.unwrap_or(Err(Error::Panic))
    }

    fn begin(&self, label: String, policy: Arc<Policy>) -> Run {
        let (broker, session) = (&self.services.broker, self.session.as_ref().map(SessionKey::to_string));
        let caller = Caller { agent: self.agent.id.clone(), session, label, policy };
        match self.mode {
            Mode::Live => broker.begin(caller),
            Mode::Dry => broker.begin_dry(caller),
            Mode::Quiet => broker.begin_quiet(caller),
        }
    }

    async fn attempt(&self, run: &Run, call: &Call<'_>) -> Result<Returned, Error> {
        let (allowed, masker) = (run.policy().limits(), run.masker());
        let limits = Limits {
            time: allowed.time.min(call.time),
            memory_bytes: usize::try_from(allowed.memory_bytes).unwrap_or(usize::MAX),
            output_bytes: MAX_OUTPUT_BYTES,
        };
        let printed = Arc::new(Mutex::new([Vec::new(), Vec::new()]));
        let collected = printed.clone();
        let printer: Printer = Box::new(move |stream, bytes| {
            let mut streams = collected.lock().unwrap_or_else(PoisonError::into_inner);
            streams[usize::from(stream == Stream::Stderr)].extend_from_slice(bytes);
        });
        let host = Arc::new(Bridge::without_tools(run.clone(), printer));
        let mut outcome =
            self.services.pool.run_nested(self.program(run, call), limits, host, self.stop.clone()).await;
        if let Err(Failure::Error(report)) = &mut outcome {
            mask_text(masker, report);
        }

        let printed = std::mem::take(&mut *printed.lock().unwrap_or_else(PoisonError::into_inner));
        let [stdout, stderr] = printed.each_ref().map(|bytes| String::from_utf8_lossy(bytes));
        let ending = stdout.trim_end().rsplit_once('\n').filter(|_| outcome.is_ok());
        let (said, last_line) = ending.unwrap_or((&stdout, ""));
        for text in [said, &stderr].into_iter().map(str::trim).filter(|text| !text.is_empty()) {
            let text: String = masker.mask(text).chars().take(MAX_LOGGED_CHARS).collect();
            tracing::info!("the plugin {} printed {text:?}", call.plugin.manifest.id);
        }
        outcome?;
        let LastLine { mut value } = serde_json::from_str(last_line)
            .map_err(|_| Failure::Error("The plugin exited without returning.".to_owned()))?;
        mask_json(masker, &mut value);
        let committed = if self.mode == Mode::Dry { None } else { run.commit_for_plugin().await? };
        Ok(Returned { value, committed })
    }

    fn program(&self, run: &Run, Call { plugin, path, input, .. }: &Call<'_>) -> Program {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let places = run.policy().places();
        let (state, home) = (text(&places.workspace), text(&places.home));
        let mut request = json!({
            "main": text(&plugin.folder.join(&plugin.manifest.main)),
            "path": path,
            "input": input,
            "context": {
                "config": plugin.config,
                "workspace": text(&self.agent.workspace),
                "session": self.session.as_ref().map(SessionKey::as_str),
                "isOwner": self.principal == Principal::Owner,
            },
        });
        mask_json(run.masker(), &mut request);
        Program {
            source: DRIVER.into(),
            path: DRIVER_NAME.to_owned(),
            args: vec![request.to_string()],
            cwd: state,
            env: run.variables().into_iter().chain([("HOME".to_owned(), home.clone())]).collect(),
            home,
            time_zone: zone_name(&self.agent.time_zone),
            ..Program::default()
        }
    }
}
