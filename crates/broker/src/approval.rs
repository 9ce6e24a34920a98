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
    /// Exactly what would be sent or changed, line by line. Only a marked session's question has any.
    pub shown: Vec<String>,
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

/// Why a question got no answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unanswered {
    NobodyThere,
    TimedOut,
    TooLong,
    TooMany,
}

impl Unanswered {
    pub(crate) fn clause(self) -> &'static str {
        match self {
            Self::NobodyThere => "nobody was there to ask",
            Self::TimedOut => "the owner was asked and did not answer in time",
            Self::TooLong => "the question is too long to put to the owner",
            Self::TooMany => "too many questions are already waiting for the owner",
        }
    }
}

#[async_trait::async_trait]
pub trait Approver: Send + Sync {
    /// Dropping the future withdraws the question.
    async fn ask(&self, question: Question) -> Result<Answer, Unanswered>;
}
