//! The broker's questions, put to the gateway's clients.

use std::sync::Weak;

use moltbot_broker::{Answer, Approver, Question};
use moltbot_protocol::{self as protocol, Decision, Lapse, Subject, visible};

use crate::approvals::{self, Asking};
use crate::{Shared, limits};

/// The gateway owns the broker that owns this.
pub struct Clients(pub Weak<Shared>);

#[async_trait::async_trait]
impl Approver for Clients {
    async fn ask(&self, question: Question) -> Option<Answer> {
        let shared = self.0.upgrade()?;
        let session = question.session.as_deref().and_then(|key| shared.agents().session_key(key, None).ok());
        let turn = session.and_then(|session| shared.lanes.running(&session));
        // Whoever started the turn may have left, and can still answer from another client.
        let has_audience = turn.as_ref().is_some_and(|turn| turn.sender_may_approve)
            || shared.hub.has(|member| member.peer.takes_any_question());
        let subject = subject(question, turn.map(|turn| turn.run_id));
        let asking = Asking { id: None, subject, patience: limits::QUESTION_TIME, has_audience };
        let ticket = approvals::ask(&shared, asking)
            .inspect_err(|refused| tracing::warn!("a request was denied without asking: {refused}"))
            .ok()?;
        let outcome = ticket.wait().await?;
        match outcome.terminal_reason {
            Some(Lapse::NoRoute) => tracing::warn!(
                "a request was denied because there was nobody to ask; `moltbot audit` says which"
            ),
            Some(_) => tracing::warn!("a request was denied because nobody answered question {}", outcome.id),
            None => {}
        }
        Some(match outcome.decision? {
            Decision::AllowOnce => Answer::Once,
            Decision::AllowAlways => Answer::Always,
            Decision::Deny => Answer::No,
        })
    }
}

fn subject(question: Question, run_id: Option<String>) -> Subject {
    let [grant, detail, label] = [&question.grant, &question.detail, &question.label].map(|it| visible(it));
    let always = question.may_last.then_some(Decision::AllowAlways);
    Subject {
        command: format!("May Moltbot {grant}? {detail} Waiting in: {label}"),
        cwd: None,
        host: Some("gateway".into()),
        agent_id: Some(question.agent),
        session_key: question.session,
        run_id,
        allowed_decisions: [Decision::AllowOnce].into_iter().chain(always).chain([Decision::Deny]).collect(),
        question: Some(protocol::Question { grant, detail, label }),
    }
}
