//! The jobs as the broker reaches them, for the `cron` tool.
//!
//! An agent may do less than an operator: it sees only its own jobs, and what they say goes to nobody but the owner.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use moltbot_broker::schedules::{Author, Draft, Order, Report, Schedules, Work};
use moltbot_policy::Places;
use moltbot_protocol::{CronAdd, JobPayload, RunMode};
use serde_json::{Value, json};

use super::{Error, Job, book, run};
use crate::{Shared, describe};

const SHOWN_RUNS: u32 = 10;
const NOT_RUNNING: &str = "No gateway is running jobs now. Tell the owner that this needs `moltbot gateway`.";

/// The gateway owns the broker that owns this.
pub struct ForBroker(pub Weak<Shared>);

#[async_trait::async_trait]
impl Schedules for ForBroker {
    async fn draft(&self, agent: &str, order: &Order) -> Result<Option<Draft>, moltbot_broker::Error> {
        let shared = self.shared()?;
        let before = match order {
            Order::Status | Order::List | Order::Runs { .. } => return Ok(None),
            Order::Add { job } => book::parse(job.clone().into())?,
            Order::Update { id, .. } | Order::Remove { id } | Order::Run { id } => {
                own(&shared, agent, id).await?.shown.spec
            }
        };
        let spec = match order {
            Order::Update { patch, .. } => book::patched(&before, patch.clone())?,
            _ => before.clone(),
        };
        let work_of = |spec: &CronAdd| match spec.payload {
            JobPayload::Reminder { .. } => Work::Reminder,
            _ => Work::Agent,
        };
        // Whatever else is changed in a job that is switched off takes effect when the owner switches it on.
        let only_stops = matches!(order, Order::Remove { .. })
            || matches!(order, Order::Update { patch, .. } if patch.keys().eq(["enabled"]) && !spec.enabled);
        Ok(Some(Draft {
            work: (!only_stops).then(|| work_of(&spec)),
            concerns_agent: [&before, &spec]
                .into_iter()
                .any(|it| work_of(it) == Work::Agent || names_chat(it)),
            program: program_of(&shared, agent, &spec),
            job: json!(spec),
        }))
    }

    async fn programs(&self) -> Result<Vec<PathBuf>, moltbot_broker::Error> {
        let shared = self.shared()?;
        let jobs = book::list(&shared).await?;
        Ok(jobs.iter().filter_map(|job| program_of(&shared, job.agent(), &job.shown.spec)).collect())
    }

    async fn carry_out(&self, author: Author, order: Order) -> Result<Report, moltbot_broker::Error> {
        Ok(carry_out(&self.shared()?, author, order).await?)
    }
}

impl ForBroker {
    fn shared(&self) -> Result<Arc<Shared>, Error> {
        self.0.upgrade().ok_or_else(|| Error::invalid("the gateway is stopping"))
    }
}

async fn carry_out(
    shared: &Arc<Shared>,
    Author { agent, origins }: Author,
    order: Order,
) -> Result<Report, Error> {
    let plain = |value| Report { value, origins: BTreeSet::new() };
    let echo = |job: Job| {
        let mut value = json!(job.shown);
        if !super::is_enabled(shared) {
            value["warning"] = NOT_RUNNING.into();
        }
        Report { value, origins: job.origins }
    };
    Ok(match order {
        Order::Status | Order::List => {
            let mut jobs = book::list(shared).await?;
            jobs.retain(|job| job.agent() == agent);
            if matches!(order, Order::Status) {
                return Ok(plain(json!(book::status(shared, &jobs))));
            }
            let value = json!({ "jobs": jobs.iter().map(|job| &job.shown).collect::<Vec<_>>() });
            Report { value, origins: jobs.iter().flat_map(Job::marks).collect() }
        }
        Order::Runs { id } => {
            let job = own(shared, &agent, &id).await?;
            let entries = book::runs(shared, Some(job.shown.id.clone()), Some(SHOWN_RUNS)).await?;
            Report { value: json!({ "entries": entries }), origins: job.marks() }
        }
        Order::Add { job } => {
            let spec = allowed(shared, &agent, None, book::parse(Value::Object(job))?)?;
            echo(book::add(shared, spec, origins).await?)
        }
        Order::Update { id, patch } => {
            let edit =
                |before: &CronAdd| allowed(shared, &agent, Some(before), book::patched(before, patch)?);
            own(shared, &agent, &id).await?;
            let job = book::update(shared, &id, edit, origins).await?;
            Report { origins: job.marks(), ..echo(job) }
        }
        Order::Remove { id } => {
            own(shared, &agent, &id).await?;
            plain(json!({ "removed": book::remove(shared, &id).await? }))
        }
        Order::Run { .. } if !shared.lanes.is_durable() => return Err(Error::invalid(NOT_RUNNING)),
        Order::Run { id } => {
            own(shared, &agent, &id).await?;
            plain(json!(run::on_request(shared, &id, RunMode::Force, origins).await?.0))
        }
    })
}

fn names_chat(spec: &CronAdd) -> bool {
    let to = spec.delivery.as_ref().and_then(|delivery| delivery.to.as_deref());
    to.is_some_and(|to| !to.trim().is_empty())
}

fn program_of(shared: &Shared, agent: &str, spec: &CronAdd) -> Option<PathBuf> {
    let JobPayload::Program { path, .. } = &spec.payload else { return None };
    let config = shared.config();
    let (home, workspace) = (config.paths.home().to_owned(), config.agent(agent).ok()?.workspace.clone());
    Some(Places { home, workspace, protected: Vec::new() }.absolute(path.as_ref()))
}

async fn own(shared: &Shared, agent: &str, id: &str) -> Result<Job, Error> {
    let job = book::get(shared, id).await?;
    if job.agent() == agent && !job.is_errand { Ok(job) } else { Err(Error::Unknown(id.to_owned())) }
}

/// Refuses what only an operator may put in a job.
fn allowed(
    shared: &Shared,
    agent: &str,
    before: Option<&CronAdd>,
    mut spec: CronAdd,
) -> Result<CronAdd, Error> {
    if !spec.agent_id.get_or_insert_with(|| agent.to_owned()).eq_ignore_ascii_case(agent) {
        return Err(Error::invalid("a job belongs to the agent that makes it; leave out agentId"));
    }
    let is_new_text = before.is_none_or(|before| {
        (&before.payload, &before.delivery, &before.name, before.session_target)
            != (&spec.payload, &spec.delivery, &spec.name, spec.session_target)
    });
    let (model, to) = match &spec.payload {
        JobPayload::AgentTurn { model, to, .. } => (model.as_deref(), to.as_deref()),
        _ => (None, None),
    };
    let mut recipients =
        to.into_iter().chain(spec.delivery.as_ref().and_then(|delivery| delivery.to.as_deref()));
    if is_new_text && recipients.any(|to| !to.trim().is_empty()) {
        return Err(Error::invalid(
            "only the owner can make or reword a job that writes to a named chat, with `moltbot cron`; \
             without `to`, it reaches the owner",
        ));
    }
    let choose = |written| shared.agents().choose_model(Some(agent), written).ok();
    if let Some(model) = model.filter(|_| is_new_text).and_then(|written| choose(Some(written)))
        && model.cost.is_none()
        && choose(None).as_ref() != Some(&model)
    {
        return Err(Error::invalid(format!(
            "{model} has no price, so the budget cannot limit it; leave out model"
        )));
    }
    Ok(spec)
}

impl From<Error> for moltbot_broker::Error {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::Invalid(_) => "EINVAL",
            Error::Unknown(_) => "ENOENT",
            Error::Full(_) => "ENOSPC",
            Error::Store(_) => "EIO",
        };
        Self::Failed { code, message: describe(&error) }
    }
}
