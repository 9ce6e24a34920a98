//! The gateway's questions as permission requests.
//!
//! A program can raise several, so each is shown as a call of its own. Other clients may answer it first.

use std::collections::HashMap;

use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest,
    SessionUpdate, ToolCall, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};
use moltbot_protocol::{Approval, ApprovalResolve, Decision, visible};
use tokio::task::{AbortHandle, JoinSet};

use super::Editor;
use super::bridge::Bridge;
use super::tool_calls::literal;

pub(super) struct Questions {
    editor: Editor,
    /// Each one's session, and the wait for the editor's answer.
    open: HashMap<String, (String, AbortHandle)>,
    waits: JoinSet<Choice>,
}

pub(super) struct Choice {
    approval: Approval,
    /// `None` if the editor withdrew the request.
    decision: Option<Decision>,
}

impl Bridge {
    pub fn ask(&mut self, approval: Approval) {
        if let Some(session) =
            approval.request.session_key.clone().filter(|key| self.sessions.contains_key(key))
        {
            self.questions.put(session, approval);
        }
    }

    pub async fn pass_on(&mut self, Choice { approval, decision }: Choice) {
        let run = approval.request.run_id.filter(|run| self.turns.contains_key(run));
        match (decision, run) {
            // It fails if another answer came first, and that one stands.
            (Some(decision), _) => drop(self.call(&ApprovalResolve { id: approval.id, decision }).await),
            // A no would let the turn go on.
            (None, Some(run)) => self.cancel(|turn| turn.run_id == run).await,
            (None, None) => {}
        }
    }
}

impl Questions {
    pub fn new(editor: Editor) -> Self {
        Self { editor, open: HashMap::new(), waits: JoinSet::new() }
    }

    /// `None` at once if no request waits.
    pub async fn next_choice(&mut self) -> Option<Choice> {
        loop {
            if let Ok(choice) = self.waits.join_next().await? {
                return Some(choice);
            }
        }
    }

    /// Shows how a question ended, and withdraws its request if that still waits.
    pub fn close(&mut self, id: &str, decision: Option<Decision>) {
        let Some((session, wait)) = self.open.remove(id) else { return };
        wait.abort();
        let status = match decision {
            Some(Decision::AllowOnce | Decision::AllowAlways) => ToolCallStatus::Completed,
            Some(Decision::Deny) | None => ToolCallStatus::Failed,
        };
        let update = ToolCallUpdate::new(call_id(id), ToolCallUpdateFields::new().status(status));
        self.editor.show(&session, SessionUpdate::ToolCallUpdate(update));
    }

    pub fn close_all(&mut self) {
        for id in Vec::from_iter(self.open.keys().cloned()) {
            self.close(&id, None);
        }
    }

    fn put(&mut self, session: String, approval: Approval) {
        let subject = &approval.request;
        let title = match &subject.question {
            Some(question) => format!("May Moltbot {}?", question.grant),
            None => "May this command run?".to_owned(),
        };
        let whole = match subject.question.as_ref().filter(|it| !it.shown.is_empty()) {
            Some(it) => format!("{title} {} Waiting in: {}\n\n{}", it.detail, it.label, it.shown.join("\n")),
            None => visible(&subject.command),
        };
        // Some clients say yes by themselves to the kinds that only read.
        let call =
            ToolCall::new(call_id(&approval.id), title).kind(ToolKind::Other).content(vec![literal(&whole)]);
        self.editor.show(&session, SessionUpdate::ToolCall(call.clone()));

        let options = subject.allowed_decisions.iter().copied().map(option).collect();
        let request =
            self.editor.0.send_request(RequestPermissionRequest::new(session.clone(), call.into(), options));
        let id = approval.id.clone();
        let wait = self.waits.spawn(async move {
            let mut offered = approval.request.allowed_decisions.iter().copied();
            let decision = match request.block_task().await.map(|response| response.outcome) {
                Ok(RequestPermissionOutcome::Cancelled) => None,
                Ok(RequestPermissionOutcome::Selected(chosen)) => {
                    offered.find(|&it| option(it).option_id == chosen.option_id).or(Some(Decision::Deny))
                }
                _ => Some(Decision::Deny),
            };
            Choice { approval, decision }
        });
        self.open.insert(id, (session, wait));
    }
}

fn option(decision: Decision) -> PermissionOption {
    let (id, name, kind) = match decision {
        Decision::AllowOnce => ("allow-once", "Allow", PermissionOptionKind::AllowOnce),
        Decision::AllowAlways => ("allow-always", "Always allow", PermissionOptionKind::AllowAlways),
        Decision::Deny => ("deny", "Deny", PermissionOptionKind::RejectOnce),
    };
    PermissionOption::new(id, name, kind)
}

fn call_id(question: &str) -> String {
    format!("question-{question}")
}
