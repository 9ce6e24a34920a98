//! Turns what the agent does in one run into the `agent` and `chat` events that clients see.
//!
//! The three endings consume the report, so a run cannot end twice.

use std::mem;
use std::time::Duration;

use moltbot_agent::Event;
use moltbot_models::{Message, StopReason};
use moltbot_protocol::{
    AgentEvent, AgentStream, ChatEvent, ChatMessage, ChatState, Content, Lifecycle, Scope, TextProgress,
    ToolPhase, ToolProgress, ToolResult,
};

use super::Inbound;
use crate::hub::{Hub, Peer};
use crate::now_ms;

const PACE: Duration = Duration::from_millis(75);

pub struct Report<'a> {
    hub: &'a Hub,
    message: &'a Inbound,
    /// The number of `agent` events so far.
    seq: u64,
    thinking: GrowingText,
    reply: GrowingText,
}

impl<'a> Report<'a> {
    pub fn new(hub: &'a Hub, message: &'a Inbound) -> Self {
        Self { hub, message, seq: 0, thinking: GrowingText::default(), reply: GrowingText::default() }
    }

    pub fn start(&mut self) {
        self.step(AgentStream::Lifecycle(Lifecycle::Start { started_at: now_ms() }));
    }

    /// Text is held for [`Self::flush`]. Anything else goes out now, after the text that came before it.
    pub fn record(&mut self, event: Event<'_>) {
        match event {
            Event::Stored => {}
            Event::Thinking(piece) => {
                // A flush sends reasoning first, so text that came before this piece cannot wait for one.
                if !self.reply.held.is_empty() {
                    self.flush();
                }
                self.thinking.push(piece);
            }
            Event::Text(piece) => self.reply.push(piece),
            Event::ToolStart(call) => {
                self.tool(&call.name, &call.id, ToolPhase::Start { args: call.arguments.clone() });
            }
            Event::ToolResult(answer) => {
                let text = Message::ToolResult(answer.clone()).text();
                let result = ToolResult { content: vec![Content::Text { text }] };
                let phase = ToolPhase::Result { is_error: answer.is_error, result };
                self.tool(&answer.tool_name, &answer.tool_call_id, phase);
            }
        }
    }

    /// Sends the text that is held, and returns how long to wait before sending more.
    pub fn flush(&mut self) -> Duration {
        if let Some(progress) = self.thinking.take() {
            self.step(AgentStream::Thinking(progress));
        }
        self.flush_reply();
        // Each event repeats all the text so far. A microsecond for each byte keeps their rate bounded.
        PACE.max(Duration::from_micros(self.thinking.sent.len().max(self.reply.sent.len()) as u64))
    }

    pub fn done(mut self, reason: StopReason) {
        let stop_reason = Some(if reason == StopReason::Length { "length" } else { "stop" }.into());
        self.end(Lifecycle::End { ended_at: now_ms(), aborted: false });
        self.chat(ChatState::Final { message: self.whole_reply(), stop_reason }, may_read);
    }

    pub fn aborted(mut self, reason: &str) {
        self.end(Lifecycle::End { ended_at: now_ms(), aborted: true });
        self.chat(
            ChatState::Aborted { message: self.whole_reply(), stop_reason: Some(reason.into()) },
            may_read,
        );
    }

    pub fn failed(mut self, error: String) {
        tracing::info!("a turn in {} failed: {error}", self.message.session);
        self.end(Lifecycle::Error { ended_at: now_ms(), error: error.clone() });
        self.chat(ChatState::Error { error_message: error }, may_read);
    }

    /// Some clients read only deltas, so the last of them carries the full text.
    fn end(&mut self, lifecycle: Lifecycle) {
        self.flush();
        self.step(AgentStream::Lifecycle(lifecycle));
    }

    fn flush_reply(&mut self) {
        let Some(progress) = self.reply.take() else { return };
        let (message, delta) = (assistant_message(&progress.text), progress.delta.clone());
        self.step(AgentStream::Assistant(progress));
        let in_version_3 = ChatState::Delta { message: message.clone(), delta_text: None };
        self.chat(in_version_3, |peer| may_read(peer) && peer.protocol == 3);
        self.chat(ChatState::Delta { message, delta_text: Some(delta) }, |peer| {
            may_read(peer) && peer.protocol > 3
        });
    }

    fn tool(&mut self, name: &str, id: &str, phase: ToolPhase) {
        self.flush();
        self.thinking.end_paragraph();
        self.reply.end_paragraph();
        self.step(AgentStream::Tool(ToolProgress { name: name.into(), tool_call_id: id.into(), phase }));
    }

    fn whole_reply(&self) -> Option<ChatMessage> {
        (!self.reply.sent.is_empty()).then(|| assistant_message(&self.reply.sent))
    }

    fn step(&mut self, stream: AgentStream) {
        self.seq += 1;
        let is_tool = matches!(stream, AgentStream::Tool(_));
        let event = AgentEvent {
            run_id: self.message.run_id.clone(),
            session_key: self.message.session.to_string(),
            seq: self.seq,
            ts: now_ms(),
            stream,
        };
        self.hub.broadcast(&event, |peer| may_read(peer) && (peer.wants_tool_events || !is_tool));
    }

    fn chat(&self, state: ChatState, audience: impl Fn(&Peer) -> bool) {
        let event = ChatEvent {
            run_id: self.message.run_id.clone(),
            session_key: self.message.session.to_string(),
            seq: self.seq,
            state,
        };
        self.hub.broadcast(&event, audience);
    }
}

fn may_read(peer: &Peer) -> bool {
    peer.grant.allows(&Scope::Read)
}

fn assistant_message(text: &str) -> ChatMessage {
    ChatMessage {
        role: "assistant".into(),
        content: vec![Content::Text { text: text.into() }],
        timestamp: now_ms(),
    }
}

/// The text of all the model's replies in a run, as one that only ever grows.
#[derive(Default)]
struct GrowingText {
    sent: String,
    held: String,
    new_paragraph: bool,
}

impl GrowingText {
    fn push(&mut self, piece: &str) {
        if !piece.is_empty() && mem::take(&mut self.new_paragraph) {
            self.held.push_str("\n\n");
        }
        self.held.push_str(piece);
    }

    fn end_paragraph(&mut self) {
        self.new_paragraph = !self.sent.is_empty() && !self.sent.ends_with("\n\n");
    }

    fn take(&mut self) -> Option<TextProgress> {
        let delta = Some(mem::take(&mut self.held)).filter(|held| !held.is_empty())?;
        self.sent.push_str(&delta);
        Some(TextProgress { text: self.sent.clone(), delta })
    }
}
