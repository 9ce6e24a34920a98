//! The broker's questions, put to the gateway's clients, and to the owner's chat if the turn answers there.

use std::sync::Weak;

use moltbot_broker::{Answer, Approver, Question, Unanswered};
use moltbot_protocol::{self as protocol, Decision, Lapse, Subject, visible};

use crate::approvals::{self, Asking, Refused};
use crate::{Shared, limits, outbox};

/// The gateway owns the broker that owns this.
pub struct Clients(pub Weak<Shared>);

#[async_trait::async_trait]
impl Approver for Clients {
    async fn ask(&self, question: Question) -> Result<Answer, Unanswered> {
        let shared = self.0.upgrade().ok_or(Unanswered::NobodyThere)?;
        let session = question.session.as_deref().and_then(|key| shared.agents().session_key(key, None).ok());
        let turn = session.and_then(|session| shared.lanes.running(&session));
        let chat = turn.as_ref().and_then(|turn| turn.destination.clone()).filter(|chat| chat.is_owners);
        // Whoever started the turn may have left, and can still answer from another client.
        let has_audience = chat.is_some()
            || turn.as_ref().is_some_and(|turn| turn.sender_may_approve)
            || shared.hub.has(|member| member.peer.takes_any_question());
        let subject = subject(question, turn.map(|turn| turn.run_id));
        let asking =
            Asking { id: None, subject: subject.clone(), patience: limits::QUESTION_TIME, has_audience };
        let ticket = approvals::ask(&shared, asking)
            .inspect_err(|refused| tracing::warn!("a request was denied without asking: {refused}"))
            .map_err(|refused| match refused {
                Refused::TooLong => Unanswered::TooLong,
                _ => Unanswered::TooMany,
            })?;
        if let Some(chat) = chat {
            outbox::ask(&shared, chat, &subject, &ticket);
        }
        let outcome = ticket.wait().await.ok_or(Unanswered::NobodyThere)?;
        match outcome.terminal_reason {
            Some(Lapse::NoRoute) => tracing::warn!(
                "a request was denied because there was nobody to ask; `moltbot audit` says which"
            ),
            Some(_) => tracing::warn!("a request was denied because nobody answered question {}", outcome.id),
            None => {}
        }
        answer(outcome.decision, outcome.terminal_reason)
    }
}

fn answer(decision: Option<Decision>, lapse: Option<Lapse>) -> Result<Answer, Unanswered> {
    match (decision, lapse) {
        (Some(Decision::AllowOnce), _) => Ok(Answer::Once),
        (Some(Decision::AllowAlways), _) => Ok(Answer::Always),
        (Some(Decision::Deny), _) => Ok(Answer::No),
        (None, Some(Lapse::Timeout)) => Err(Unanswered::TimedOut),
        (None, _) => Err(Unanswered::NobodyThere),
    }
}

fn subject(question: Question, run_id: Option<String>) -> Subject {
    let [grant, detail, label] = [&question.grant, &question.detail, &question.label].map(|it| visible(it));
    let shown: Vec<_> = question.shown.iter().map(|line| visible(line)).collect();
    let exactly = if shown.is_empty() { String::new() } else { format!(" Exactly: {}", shown.join("\\n")) };
    let always = question.may_last.then_some(Decision::AllowAlways);
    Subject {
        command: format!("May Moltbot {grant}? {detail} Waiting in: {label}{exactly}"),
        cwd: None,
        host: Some("gateway".into()),
        agent_id: Some(question.agent),
        session_key: question.session,
        run_id,
        allowed_decisions: [Decision::AllowOnce].into_iter().chain(always).chain([Decision::Deny]).collect(),
        question: Some(protocol::Question { grant, detail, shown, label }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A test through the binary would have to wait ten minutes.
    #[test]
    fn a_timeout_is_told_from_an_empty_room() {
        assert_eq!(answer(None, Some(Lapse::Timeout)), Err(Unanswered::TimedOut));
        assert_eq!(answer(None, Some(Lapse::NoRoute)), Err(Unanswered::NobodyThere));
    }
}
