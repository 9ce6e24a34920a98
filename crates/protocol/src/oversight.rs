//! What the agents may do, what they did, and what it cost. Times are Unix milliseconds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Method;

/// `grants.list`: asks what the owner has answered "always" to.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GrantsList {}

impl Method for GrantsList {
    const NAME: &'static str = "grants.list";
    type Output = GrantsListResult;
}

/// The answer to [`GrantsList`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GrantsListResult {
    /// Oldest first.
    pub grants: Vec<LastingGrant>,
}

/// A permission that stands until it is revoked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LastingGrant {
    /// Names it in [`GrantsRevoke`].
    pub id: i64,
    /// When it was given.
    pub at: i64,
    /// Who has it.
    pub agent_id: String,
    /// A verb phrase, such as `read ~/Documents/taxes`.
    pub description: String,
}

/// `grants.revoke`: takes back a grant. A run that has already used it keeps it. The answer repeats the id.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GrantsRevoke {
    /// From [`GrantsList`].
    pub id: i64,
}

impl Method for GrantsRevoke {
    const NAME: &'static str = "grants.revoke";
    type Output = Self;
}

/// `audit.list`: asks for a page of the audit log.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AuditList {
    /// Absent means all agents.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    /// `allow`, `ask` or `deny`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<String>,
    /// Text that the action, resource, label or session contains, in either ASCII case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub search: Option<String>,
    /// The id of the last entry of the page before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<i64>,
    /// The size of the page: 100 by default, and 1000 at most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<u32>,
}

impl Method for AuditList {
    const NAME: &'static str = "audit.list";
    type Output = AuditListResult;
}

/// The answer to [`AuditList`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AuditListResult {
    /// Newest first.
    pub entries: Vec<AuditEntry>,
    /// Whether older ones match too.
    pub has_more: bool,
}

/// One request, and what was decided.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AuditEntry {
    /// Later entries have greater ones.
    pub id: i64,
    /// When.
    pub at: i64,
    /// Who asked.
    pub agent_id: String,
    /// In which session, if in any.
    pub session_key: Option<String>,
    /// What was running.
    pub label: String,
    /// Where the outside text that it had read came from.
    pub origins: Vec<String>,
    /// A verb.
    pub action: String,
    /// Its object.
    pub resource: String,
    /// `allow`, `ask` or `deny`.
    pub verdict: String,
    /// Why.
    pub reason: String,
}

/// `usage.report`: asks what model calls have cost.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UsageQuery {
    /// How many days to cover, today included: 30 by default, and 400 at most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub days: Option<u16>,
}

impl Method for UsageQuery {
    const NAME: &'static str = "usage.report";
    type Output = UsageResult;
}

/// The answer to [`UsageQuery`]. Dates are `YYYY-MM-DD`, in the owner's zone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UsageResult {
    /// The first day covered.
    pub since: String,
    /// The last.
    pub today: String,
    /// The budget for a day, in US dollars.
    pub daily_usd: f64,
    /// The budget for a day in tokens, if there is one.
    pub daily_tokens: Option<u64>,
    /// The days with any calls, latest first.
    pub days: Vec<UsageSum>,
    /// Dearest first.
    pub models: Vec<UsageSum>,
    /// Dearest first.
    pub sessions: Vec<UsageSum>,
    /// By the kind of call, dearest first.
    pub jobs: Vec<UsageSum>,
}

/// The sums for one day, model, session or kind of call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UsageSum {
    /// Which one.
    pub name: String,
    /// How many calls were made.
    pub calls: i64,
    /// How many of them have estimated counts.
    pub estimated_calls: i64,
    /// How many of them went to a hosted model that has no price.
    pub unpriced_calls: i64,
    /// Of every kind, as the budget counts them.
    pub tokens: i64,
    /// In US dollars.
    pub cost_usd: f64,
}
