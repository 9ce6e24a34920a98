//! What a job is. Times are Unix milliseconds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// `cron.add`: creates a job. These are the parts of one that its author chooses.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CronAdd {
    /// For people. The default is the start of its text.
    #[serde(default)]
    pub name: String,
    /// More for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Whose job it is, if not the default agent's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    /// Whether it runs when it is due.
    #[serde(default = "yes")]
    pub enabled: bool,
    /// Whether a job that runs once is deleted when it has succeeded, as it is by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delete_after_run: Option<bool>,
    /// When it runs.
    pub schedule: Schedule,
    /// Where the agent works. The default is `main` for an event or a reminder, and otherwise `isolated`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_target: Option<SessionTarget>,
    /// Kept for clients. No job waits for a heartbeat.
    #[serde(default)]
    pub wake_mode: WakeMode,
    /// What it does.
    pub payload: JobPayload,
    /// Where its result goes. The default is to the owner.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery: Option<Delivery>,
}

fn yes() -> bool {
    true
}

impl CronAdd {
    /// A job with the defaults.
    pub fn new(schedule: Schedule, payload: JobPayload) -> Self {
        Self {
            name: String::new(),
            description: None,
            agent_id: None,
            enabled: true,
            delete_after_run: None,
            schedule,
            session_target: None,
            wake_mode: WakeMode::Now,
            payload,
            delivery: None,
        }
    }
}

/// A stored job.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CronJob {
    /// Its id.
    pub id: String,
    /// What its author chose, with the defaults filled in.
    #[serde(flatten)]
    pub spec: CronAdd,
    /// When it was created.
    pub created_at_ms: i64,
    /// When it was last edited.
    pub updated_at_ms: i64,
    /// How it is doing.
    pub state: JobState,
}

/// When a job runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Schedule {
    /// Once. Give either field; a stored job has both.
    At {
        /// An ISO 8601 time, in the owner's zone unless it has an offset, or a wait such as `20m`.
        #[serde(skip_serializing_if = "Option::is_none")]
        at: Option<String>,
        /// The time as a number.
        #[serde(skip_serializing_if = "Option::is_none")]
        at_ms: Option<i64>,
    },
    /// At a fixed interval.
    Every {
        /// The interval, a second at least.
        every_ms: i64,
        /// The time that the intervals are counted from. The default is now.
        #[serde(skip_serializing_if = "Option::is_none")]
        anchor_ms: Option<i64>,
    },
    /// By the wall clock.
    Cron {
        /// Five fields, or six with seconds first.
        expr: String,
        /// An IANA zone. The default is the owner's.
        #[serde(skip_serializing_if = "Option::is_none")]
        tz: Option<String>,
    },
}

/// What a job does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum JobPayload {
    /// Delivers a text as it is, with no model call.
    Reminder {
        /// The text.
        text: String,
    },
    /// Tells the agent something.
    SystemEvent {
        /// What it is told.
        text: String,
    },
    /// Gives the agent a task.
    AgentTurn {
        /// The task.
        message: String,
        /// The model, in an isolated session.
        #[serde(skip_serializing_if = "Option::is_none")]
        model: Option<String>,
        /// The thinking level, in an isolated session.
        #[serde(skip_serializing_if = "Option::is_none")]
        thinking: Option<String>,
        /// The turn's time limit.
        #[serde(skip_serializing_if = "Option::is_none")]
        timeout_seconds: Option<u32>,
        /// Version 3's way to say `delivery.mode`.
        #[serde(skip_serializing_if = "Option::is_none")]
        deliver: Option<bool>,
        /// Version 3's place for `delivery.channel`.
        #[serde(skip_serializing_if = "Option::is_none")]
        channel: Option<String>,
        /// Version 3's place for `delivery.to`.
        #[serde(skip_serializing_if = "Option::is_none")]
        to: Option<String>,
    },
    /// Runs a saved program with no model, and wakes the agent only if it prints something.
    Program {
        /// The file. A relative path starts at the workspace.
        path: String,
        /// Its arguments.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        args: Vec<String>,
        /// What the agent is to do with the output.
        #[serde(skip_serializing_if = "Option::is_none")]
        message: Option<String>,
    },
}

impl JobPayload {
    /// A task for the agent, with the defaults.
    pub fn task(message: String) -> Self {
        let (model, thinking, timeout_seconds, deliver, channel, to) = Default::default();
        Self::AgentTurn { message, model, thinking, timeout_seconds, deliver, channel, to }
    }
}

/// The session that a job's turn is taken in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SessionTarget {
    /// The owner's own conversation.
    Main,
    /// A fresh one each time.
    Isolated,
}

/// When an agent hears of an event.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum WakeMode {
    /// At once.
    #[default]
    Now,
    /// With its next heartbeat.
    NextHeartbeat,
}

/// Where a job's result goes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Delivery {
    /// Whether it goes anywhere.
    pub mode: DeliveryMode,
    /// A chat app. Absent, `last` and `owner` mean wherever the owner is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    /// A chat on that app, instead of the owner.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
}

/// Whether a result is delivered.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DeliveryMode {
    /// It is.
    #[default]
    Announce,
    /// It is only logged.
    None,
}

/// How a job is doing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct JobState {
    /// When it is due. Absent if it is switched off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_run_at_ms: Option<i64>,
    /// The same for people, in the job's zone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_run_local: Option<String>,
    /// When the run began that is going on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running_at_ms: Option<i64>,
    /// When the last run began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_run_at_ms: Option<i64>,
    /// How it ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_status: Option<RunStatus>,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_error: Option<String>,
    /// How long it took.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_duration_ms: Option<i64>,
    /// How many runs in a row have failed.
    pub consecutive_errors: u32,
}

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    /// It did its work.
    Ok,
    /// It failed.
    Error,
    /// The owner stopped it.
    Skipped,
}

/// One finished run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunRecord {
    /// Also the id of its turn, if it had one.
    #[serde(default)]
    pub run_id: String,
    /// How it ended.
    pub status: RunStatus,
    /// The start of what it said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The requests that needed the owner's approval and did not get it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub denied: Vec<String>,
    /// When it began.
    pub run_at_ms: i64,
    /// How long it took.
    pub duration_ms: i64,
}
