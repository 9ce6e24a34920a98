//! Questions for the owner. All of this needs [`Scope::Approvals`](crate::Scope::Approvals).

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Event, Method};

/// The capability by which a client says that it answers only for the turns it starts. Being connected then
/// does not make it somebody to ask about other turns.
pub const OWN_APPROVALS_ONLY: &str = "own-approvals-only";

/// `exec.approval.requested`: a question that is waiting.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    /// Names the question in an answer.
    pub id: String,
    /// What is asked.
    pub request: Subject,
    /// When it was asked, in Unix milliseconds.
    pub created_at_ms: u64,
    /// When it lapses, in Unix milliseconds.
    pub expires_at_ms: u64,
}

impl Event for Approval {
    const NAME: &'static str = "exec.approval.requested";
}

/// What a question is about. A model may have chosen parts of any text here: see [`visible`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Subject {
    /// A command line, or the whole of [`question`](Self::question) as one text.
    pub command: String,
    /// The folder in which the command would run.
    pub cwd: Option<String>,
    /// Where it would run, such as `gateway`.
    pub host: Option<String>,
    /// The agent that asks.
    pub agent_id: Option<String>,
    /// The session that asks, in full.
    pub session_key: Option<String>,
    /// The turn that is waiting.
    pub run_id: Option<String>,
    /// The answers on offer.
    pub allowed_decisions: Vec<Decision>,
    /// Present if the gateway itself asks, and absent if a client does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<Question>,
}

/// A question of the gateway's, in parts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    /// What a yes grants, as a verb phrase: `read ~/Documents/taxes`.
    pub grant: String,
    /// The request that raised it, and why that is not allowed already.
    pub detail: String,
    /// Exactly what would be sent or changed, line by line, if the session has read outside text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shown: Vec<String>,
    /// What is running.
    pub label: String,
}

/// The owner's answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    /// Yes, for the program or tool call that asked.
    AllowOnce,
    /// Yes, until it is revoked. Where this is not on offer, it counts as `AllowOnce`.
    AllowAlways,
    /// No.
    Deny,
}

/// Why a question ended without an answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Lapse {
    /// There was nobody to ask.
    NoRoute,
    /// Nobody answered in time.
    Timeout,
    /// Whatever asked has ended.
    RunAborted,
    /// A reason that this crate does not know.
    #[serde(untagged)]
    Other(String),
}

/// `exec.approval.resolved`: a question waits no longer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalResolved {
    /// The question's id.
    pub id: String,
    /// Null if nobody decided.
    pub decision: Option<Decision>,
    /// The [`ClientInfo::id`](crate::ClientInfo::id) of the client that answered.
    pub resolved_by: Option<String>,
    /// Why nobody decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terminal_reason: Option<Lapse>,
    /// Unix milliseconds.
    pub ts: u64,
}

impl Event for ApprovalResolved {
    const NAME: &'static str = "exec.approval.resolved";
}

/// `exec.approval.list`: the waiting questions, oldest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ApprovalList {}

impl Method for ApprovalList {
    const NAME: &'static str = "exec.approval.list";
    type Output = Vec<Approval>;
}

/// `exec.approval.resolve`: answers a question. Only the first answer is accepted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ApprovalResolve {
    /// The question's id.
    pub id: String,
    /// The answer.
    pub decision: Decision,
}

impl Method for ApprovalResolve {
    const NAME: &'static str = "exec.approval.resolve";
    type Output = ApprovalResolveResult;
}

/// The answer to [`ApprovalResolve`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ApprovalResolveResult {
    /// Always true.
    pub ok: bool,
}

/// `exec.approval.request`: puts a client's own question to the owner. The gateway grants nothing on a yes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalRequest {
    /// What the client would like to run.
    pub command: String,
    /// The question's id, if the client wants to choose it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// As [`Subject::cwd`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// As [`Subject::host`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// As [`Subject::agent_id`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    /// As [`Subject::session_key`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_key: Option<String>,
    /// How long the question waits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// Asks for an early response with [`ApprovalOutcome::status`], and for the question to outlive the connection.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub two_phase: bool,
}

impl Method for ApprovalRequest {
    const NAME: &'static str = "exec.approval.request";
    type Output = ApprovalOutcome;
}

/// `exec.approval.waitDecision`: waits for the end of a question.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ApprovalWait {
    /// The question's id.
    pub id: String,
}

impl Method for ApprovalWait {
    const NAME: &'static str = "exec.approval.waitDecision";
    type Output = ApprovalOutcome;
}

/// The answer to [`ApprovalRequest`] and [`ApprovalWait`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalOutcome {
    /// `accepted` in the early response to a two-phase request, while the question still waits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    /// The question's id.
    pub id: String,
    /// Null if nobody decided.
    pub decision: Option<Decision>,
    /// Why nobody decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terminal_reason: Option<Lapse>,
    /// As [`Approval::created_at_ms`].
    pub created_at_ms: u64,
    /// As [`Approval::expires_at_ms`].
    pub expires_at_ms: u64,
}

/// Puts `text` on one line, with an escape such as `\u{202e}` in place of each character that a display would
/// obey or hide. Just dropping those would make two different names look like one.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let steers = matches!(
            character,
            '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}'
                | '\u{e0000}'..='\u{e01ef}'
        );
        if steers || character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}
