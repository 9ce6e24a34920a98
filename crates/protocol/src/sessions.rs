//! The methods that list and change sessions, and the events that report on them.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::{Event, Method, QueueMode};

/// A session as clients see it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionRow {
    /// The session's key in full.
    pub key: String,
    /// `direct` or `group`.
    pub kind: String,
    /// The id of its transcript.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    /// Unix milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_at: Option<i64>,
    /// Its settings and counts: `label`, `model`, `totalTokens` and so on.
    #[serde(flatten)]
    pub fields: Map<String, Value>,
}

/// What a session uses unless it is patched. All absent while no model is set up.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelDefaults {
    /// The provider's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_provider: Option<String>,
    /// The model's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The model's window.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<u64>,
}

/// `sessions.list`: the sessions, the most recently updated first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionsList {
    /// Only this agent's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    /// At most this many.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<usize>,
    /// Only those updated this recently.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub active_minutes: Option<u32>,
    /// Only those with this in their key, label or id, in any letter case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub search: Option<String>,
    /// Only those with this label.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
}

impl Method for SessionsList {
    const NAME: &'static str = "sessions.list";
    type Output = SessionsListResult;
}

/// The answer to [`SessionsList`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionsListResult {
    /// Unix milliseconds.
    pub ts: u64,
    /// The agent's `sessions.json`.
    pub path: String,
    /// How many are listed.
    pub count: usize,
    /// How many matched.
    #[serde(default)]
    pub total_count: usize,
    /// Whether `limit` left any out.
    #[serde(default)]
    pub has_more: bool,
    /// The agent's model.
    pub defaults: ModelDefaults,
    /// The sessions.
    pub sessions: Vec<SessionRow>,
}

/// `sessions.describe`: one session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionsDescribe {
    /// The session's key.
    pub key: String,
    /// The agent of a key that names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
}

impl Method for SessionsDescribe {
    const NAME: &'static str = "sessions.describe";
    type Output = SessionsDescribeResult;
}

/// The answer to [`SessionsDescribe`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionsDescribeResult {
    /// Null if there is no such session.
    #[serde(default)]
    pub session: Option<SessionRow>,
}

/// `sessions.resolve`: finds a session by exactly one of its key, id and label.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionsResolve {
    /// Its key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The id of its transcript.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    /// Its label.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The only agent to look at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
}

impl Method for SessionsResolve {
    const NAME: &'static str = "sessions.resolve";
    type Output = SessionsResolveResult;
}

/// The answer to [`SessionsResolve`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionsResolveResult {
    /// Always true.
    pub ok: bool,
    /// The session's key in full.
    pub key: String,
    /// The agent that it belongs to.
    #[serde(default)]
    pub agent_id: String,
}

/// `sessions.patch`: changes a session's settings, creating it if need be. A null clears a setting.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionsPatch {
    /// The session's key.
    pub key: String,
    /// The agent of a key that names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    /// A name that none of the agent's other sessions has.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub label: Option<Option<String>>,
    /// `provider/model`, or an alias.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub model: Option<Option<String>>,
    /// `off`, `minimal`, `low`, `medium`, `high` or `xhigh`.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub thinking_level: Option<Option<String>>,
    /// `off`, `on` or `full`.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub verbose_level: Option<Option<String>>,
    /// `allow` or `deny`.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub send_policy: Option<Option<String>>,
    /// For messages that name none.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub queue_mode: Option<Option<QueueMode>>,
    /// The absolute path of a folder that the session works in. Its next turn asks the owner for all of it.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub project: Option<Option<String>>,
    /// Settings that this crate does not know.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

impl Method for SessionsPatch {
    const NAME: &'static str = "sessions.patch";
    type Output = SessionEntryResult;
}

/// `sessions.create`: starts an empty session with these settings, under a key that is not in use.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SessionsCreate(pub SessionsPatch);

impl Method for SessionsCreate {
    const NAME: &'static str = "sessions.create";
    type Output = SessionEntryResult;
}

/// `sessions.reset`: stops the session's runs, and starts a new transcript under its key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionsReset {
    /// The session's key.
    pub key: String,
    /// The agent of a key that names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
}

impl Method for SessionsReset {
    const NAME: &'static str = "sessions.reset";
    type Output = SessionEntryResult;
}

/// The answer to [`SessionsCreate`], [`SessionsPatch`] and [`SessionsReset`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionEntryResult {
    /// Always true.
    pub ok: bool,
    /// The agent's `sessions.json`.
    #[serde(default)]
    pub path: String,
    /// The session's key in full.
    pub key: String,
    /// The entry as that file holds it.
    pub entry: Value,
}

/// `sessions.delete`: stops the session's runs, and removes it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionsDelete {
    /// The session's key.
    pub key: String,
    /// The agent of a key that names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    /// Whether to archive the transcript, which is the default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delete_transcript: Option<bool>,
}

impl Method for SessionsDelete {
    const NAME: &'static str = "sessions.delete";
    type Output = SessionsDeleteResult;
}

/// The answer to [`SessionsDelete`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionsDeleteResult {
    /// Always true.
    pub ok: bool,
    /// The session's key in full.
    pub key: String,
    /// Whether there was such a session.
    pub deleted: bool,
    /// Where its transcript now is.
    pub archived: Vec<String>,
}

/// `sessions.subscribe`: asks for [`SessionsChanged`] and [`SessionMessage`] on this connection.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionsSubscribe {}

impl Method for SessionsSubscribe {
    const NAME: &'static str = "sessions.subscribe";
    type Output = SessionsSubscribeResult;
}

/// The answer to [`SessionsSubscribe`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionsSubscribeResult {
    /// Always true.
    pub subscribed: bool,
}

/// `sessions.changed`: a session's entry is different.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionsChanged {
    /// The session's key in full.
    pub session_key: String,
    /// `turn`, `patch`, `reset` or `delete`.
    pub reason: String,
    /// Unix milliseconds.
    pub ts: u64,
    /// The session, unless it is gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionRow>,
}

impl Event for SessionsChanged {
    const NAME: &'static str = "sessions.changed";
}

/// `session.message`: a message was added to a transcript.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionMessage {
    /// The session's key in full.
    pub session_key: String,
    /// In the form that the transcript stores, with its `id` and `runId` under `__openclaw`.
    pub message: Value,
}

impl Event for SessionMessage {
    const NAME: &'static str = "session.message";
}

/// Tells a null from an absent field.
fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(field: D) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}
