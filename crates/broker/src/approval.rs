//! Putting a question to the owner. Whoever hosts the broker knows where the owner is.

/// Its texts hold names that a model chose, so whoever shows them must keep them as plain text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Question {
    pub agent: String,
    pub session: Option<String>,
    /// What is running.
    pub label: String,
    /// What a yes grants, as a verb phrase: `read ~/Documents/taxes`.
    pub grant: String,
    /// The request that raised the question, and why it is not allowed already.
    pub detail: String,
    /// Whether "always" is on offer. If not, it counts as "once".
    pub may_last: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    /// For the rest of this run.
    Once,
    /// Until the owner revokes it.
    Always,
    No,
}

#[async_trait::async_trait]
pub trait Approver: Send + Sync {
    /// `None` means that nobody was there, or that nobody answered in time. Dropping the future withdraws the question.
    async fn ask(&self, question: Question) -> Option<Answer>;
}
