//! Scheduled jobs, and the methods that manage them.

mod job;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::job::{
    CronAdd, CronJob, Delivery, DeliveryMode, JobPayload, JobState, RunRecord, RunStatus, Schedule,
    SessionTarget, WakeMode,
};
use crate::{Event, Method};

impl Method for CronAdd {
    const NAME: &'static str = "cron.add";
    type Output = CronJob;
}

/// `cron.get`: asks for one job.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CronGet {
    /// The job.
    #[serde(alias = "jobId")]
    pub id: String,
}

impl Method for CronGet {
    const NAME: &'static str = "cron.get";
    type Output = CronJob;
}

/// `cron.update`: changes a job.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CronUpdate {
    /// The job.
    #[serde(alias = "jobId")]
    pub id: String,
    /// Fields of [`CronAdd`]. `payload` and `delivery` may be partial, and a null removes a field.
    pub patch: Map<String, Value>,
}

impl Method for CronUpdate {
    const NAME: &'static str = "cron.update";
    type Output = CronJob;
}

/// `cron.remove`: deletes a job.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CronRemove {
    /// The job.
    #[serde(alias = "jobId")]
    pub id: String,
}

impl Method for CronRemove {
    const NAME: &'static str = "cron.remove";
    type Output = CronRemoveResult;
}

/// The answer to [`CronRemove`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CronRemoveResult {
    /// Always true.
    pub ok: bool,
    /// Whether there was such a job.
    pub removed: bool,
}

/// `cron.list`: asks for the jobs. It changes nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct CronList {
    /// Also those that are switched off or paused.
    pub include_disabled: bool,
    /// How many to skip.
    pub offset: usize,
    /// How many to give. Absent means all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<usize>,
}

impl Method for CronList {
    const NAME: &'static str = "cron.list";
    type Output = CronListResult;
}

/// The answer to [`CronList`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct CronListResult {
    /// The next to run first.
    pub jobs: Vec<CronJob>,
    /// The same for every page, as long as no job changes.
    pub snapshot_revision: String,
    /// How many there are on all pages.
    pub total: usize,
    /// How many were skipped.
    pub offset: usize,
    /// The size of a page.
    pub limit: usize,
    /// Whether another page follows.
    pub has_more: bool,
    /// Where it begins.
    pub next_offset: Option<usize>,
}

/// `cron.status`: asks whether jobs run, and when the next one does.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CronStatus {}

impl Method for CronStatus {
    const NAME: &'static str = "cron.status";
    type Output = CronStatusResult;
}

/// The answer to [`CronStatus`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CronStatusResult {
    /// Whether this gateway runs jobs when they fall due.
    pub enabled: bool,
    /// The database.
    pub store_path: String,
    /// How many jobs there are.
    pub jobs: usize,
    /// When the next one is due.
    pub next_wake_at_ms: Option<i64>,
}

/// `cron.run`: runs a job now. Version 3 answers when the run has ended, and version 4 at once.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CronRun {
    /// The job.
    #[serde(alias = "jobId")]
    pub id: String,
    /// Whether it has to be due.
    #[serde(default)]
    pub mode: RunMode,
}

/// When [`CronRun`] runs a job.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunMode {
    /// Only if it is due.
    Due,
    /// In any case, even if it is switched off.
    #[default]
    Force,
}

impl Method for CronRun {
    const NAME: &'static str = "cron.run";
    type Output = CronRunResult;
}

/// The answer to [`CronRun`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct CronRunResult {
    /// Always true.
    pub ok: bool,
    /// Whether it ran to its end. Absent if it is still running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ran: Option<bool>,
    /// True if it has been started and not waited for.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub enqueued: bool,
    /// As in the run's events and its line of the log.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
    /// Why it did not run: `not-due` or `already-running`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// `cron.runs`: asks for the end of the run log.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CronRuns {
    /// The job, which may be gone by now. Absent means all.
    #[serde(alias = "jobId", skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// How many lines. The default is 50.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<u32>,
}

impl Method for CronRuns {
    const NAME: &'static str = "cron.runs";
    type Output = CronRunsResult;
}

/// The answer to [`CronRuns`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CronRunsResult {
    /// `finished` events: the oldest first in version 3, and the newest first in version 4.
    pub entries: Vec<CronEvent>,
}

/// `cron`: something has happened to a job.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CronEvent {
    /// When.
    pub ts: i64,
    /// The job.
    pub job_id: String,
    /// What happened.
    #[serde(flatten)]
    pub action: CronAction,
    /// When it runs next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_run_at_ms: Option<i64>,
}

impl Event for CronEvent {
    const NAME: &'static str = "cron";
}

/// What a [`CronEvent`] reports.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum CronAction {
    /// It was created.
    Added,
    /// It was changed.
    Updated,
    /// It is gone.
    Removed,
    /// A run began.
    Started {
        /// When.
        run_at_ms: i64,
    },
    /// A run ended.
    Finished(RunRecord),
}

/// `wake`: tells the default agent of an event.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Wake {
    /// What happened.
    pub text: String,
    /// When the agent hears of it.
    #[serde(default)]
    pub mode: WakeMode,
}

impl Method for Wake {
    const NAME: &'static str = "wake";
    type Output = WakeResult;
}

/// The answer to [`Wake`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WakeResult {
    /// Always true: the event is stored.
    pub ok: bool,
}
