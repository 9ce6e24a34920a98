//! A prompt, from the editor's request to its stop reason.

use agent_client_protocol::Error;
use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    ContentChunk, PromptRequest, PromptResponse, SessionUpdate, StopReason,
};
use anyhow::anyhow;
use moltbot_protocol::{
    AgentEvent, AgentStream, ChatAbort, ChatEvent, ChatSend, ChatState, Content, ToolPhase, ToolProgress,
};
use uuid::Uuid;

use super::bridge::Bridge;
use super::prompt::Prompt;
use super::{answer, failure, tool_calls};

pub(super) struct Turn {
    pub session: String,
    pub run_id: String,
    responder: Responder,
    is_cancelled: bool,
}

impl Turn {
    /// After a cancel the protocol wants that as the reason, however the run ended.
    pub fn end(self, outcome: Result<StopReason, Error>) {
        let outcome = if self.is_cancelled { Ok(StopReason::Cancelled) } else { outcome };
        answer(self.responder, outcome.map(PromptResponse::new));
    }
}

impl Bridge {
    pub async fn start_turn(&mut self, request: PromptRequest, responder: Responder) {
        let (session, run_id) = (request.session_id.to_string(), Uuid::new_v4().to_string());
        let turn = Turn { session, run_id, responder, is_cancelled: false };
        let sending = async {
            let Prompt { text, attachments } = Prompt::of(request.prompt)?;
            self.prepare(&turn.session, &text).await?;
            let mut send = ChatSend::new(&turn.session, text, &turn.run_id);
            send.attachments = attachments;
            self.call(&send).await
        };
        match sending.await {
            Ok(_) => drop(self.turns.insert(turn.run_id.clone(), turn)),
            Err(error) => turn.end(Err(error)),
        }
    }

    /// The prompts are answered when their runs have ended.
    pub async fn cancel(&mut self, is_meant: impl Fn(&Turn) -> bool) {
        let mut aborts = Vec::new();
        for turn in self.turns.values_mut().filter(|turn| is_meant(turn)) {
            turn.is_cancelled = true;
            let (session_key, run_id) = (turn.session.clone(), Some(turn.run_id.clone()));
            aborts.push(ChatAbort { session_key, agent_id: None, run_id });
        }
        for abort in aborts {
            if let Err(error) = self.call(&abort).await {
                tracing::warn!("cannot stop the turn: {error}");
            }
        }
    }

    /// Shows any run of an open session, such as the one in which a sub-agent reports back.
    pub async fn show_step(&mut self, step: AgentEvent) {
        let Some(session) = self.sessions.get(&step.session_key) else { return };
        let update = match step.stream {
            AgentStream::Thinking(text) => {
                SessionUpdate::AgentThoughtChunk(ContentChunk::new(text.delta.into()))
            }
            AgentStream::Assistant(text) => {
                SessionUpdate::AgentMessageChunk(ContentChunk::new(text.delta.into()))
            }
            AgentStream::Tool(ToolProgress { name, tool_call_id, phase }) => match phase {
                ToolPhase::Start { args } => tool_calls::started(tool_call_id, &name, args, &session.folders),
                ToolPhase::Result { is_error, result } => {
                    let text: String = result.content.iter().filter_map(Content::as_text).collect();
                    let diffs = self.diffs(result.details.as_ref()).await;
                    tool_calls::ended(tool_call_id, &name, is_error, &text, diffs)
                }
            },
            _ => return,
        };
        self.editor.show(&step.session_key, update);
    }

    pub fn end_turn(&mut self, chat: ChatEvent) {
        let outcome = match chat.state {
            ChatState::Delta { .. } | ChatState::Other => return,
            ChatState::Final { stop_reason: Some(reason), .. } if reason == "length" => {
                Ok(StopReason::MaxTokens)
            }
            ChatState::Final { .. } => Ok(StopReason::EndTurn),
            ChatState::Aborted { stop_reason: Some(reason), .. } if reason == "shutdown" => {
                Err(failure(anyhow!("the gateway stopped before the turn was over")))
            }
            ChatState::Aborted { .. } => Ok(StopReason::Cancelled),
            ChatState::Error { error_message } => Err(failure(anyhow!(error_message))),
        };
        if let Some(turn) = self.turns.remove(&chat.run_id) {
            turn.end(outcome);
        }
    }
}
