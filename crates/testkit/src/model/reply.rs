//! What the scripted model says.

use serde_json::Value;
use tokio::sync::watch;

use crate::wait_until;

/// One response. Start with a constructor and add to it: `Reply::thinking("Hm.").and_text("Yes.")`.
#[derive(Debug, Clone)]
pub struct Reply {
    pub(super) status: u16,
    pub(super) headers: Vec<(&'static str, String)>,
    pub(super) steps: Vec<Step>,
}

#[derive(Debug, Clone)]
pub(super) enum Step {
    Text(String),
    Thinking(String),
    Call { name: String, arguments: String },
    Stall(Gate),
    Raw(Vec<u8>),
    Error(String),
    BreakOff,
}

impl Reply {
    /// A well-formed reply with nothing in it.
    pub fn empty() -> Self {
        Self { status: 200, headers: Vec::new(), steps: Vec::new() }
    }

    /// Streamed word by word.
    pub fn text(text: impl Into<String>) -> Self {
        Self::empty().and_text(text)
    }

    pub fn thinking(text: impl Into<String>) -> Self {
        Self::empty().and_thinking(text)
    }

    /// A tool call. Its id is `call_<request number>_<position>`, counted from 1.
    pub fn call(name: &str, arguments: Value) -> Self {
        Self::empty().and_call(name, arguments)
    }

    /// Sends the headers, then waits at `gate`.
    pub fn stall(gate: &Gate) -> Self {
        Self::empty().and_stall(gate)
    }

    /// An HTTP error, with `message` in the format's own error body.
    pub fn error(status: u16, message: &str) -> Self {
        Self::empty().and(Step::Error(message.to_owned())).with_status(status)
    }

    /// Exactly these chunks as the body.
    pub fn raw<C: Into<Vec<u8>>>(chunks: impl IntoIterator<Item = C>) -> Self {
        chunks.into_iter().fold(Self::empty(), |reply, chunk| reply.and(Step::Raw(chunk.into())))
    }

    pub fn and_text(self, text: impl Into<String>) -> Self {
        self.and(Step::Text(text.into()))
    }

    pub fn and_thinking(self, text: impl Into<String>) -> Self {
        self.and(Step::Thinking(text.into()))
    }

    pub fn and_call(self, name: &str, arguments: Value) -> Self {
        self.and_call_written(name, &arguments.to_string())
    }

    /// A call whose arguments are exactly this text, which need not be JSON.
    pub fn and_call_written(self, name: &str, arguments: &str) -> Self {
        self.and(Step::Call { name: name.to_owned(), arguments: arguments.to_owned() })
    }

    pub fn and_stall(self, gate: &Gate) -> Self {
        self.and(Step::Stall(gate.clone()))
    }

    /// Ends the body here, without the format's ending.
    pub fn and_break_off(self) -> Self {
        self.and(Step::BreakOff)
    }

    pub fn with_status(mut self, status: u16) -> Self {
        self.status = status;
        self
    }

    pub fn with_header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    fn and(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }
}

/// Holds replies until the test releases them. Clones are the same gate.
#[derive(Debug, Clone, Default)]
pub struct Gate(watch::Sender<GateState>);

#[derive(Debug, Default)]
struct GateState {
    reached: bool,
    released: bool,
}

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn release(&self) {
        self.0.send_modify(|state| state.released = true);
    }

    #[track_caller]
    pub fn wait_until_reached(&self) {
        wait_until("a reply reaches the gate", || self.0.borrow().reached);
    }

    /// Waits until the client has hung up on every reply that was held here.
    #[track_caller]
    pub fn wait_until_abandoned(&self) {
        self.wait_until_reached();
        wait_until("the client hangs up", || self.0.is_closed());
    }

    pub(super) async fn pass(&self) {
        let mut state = self.0.subscribe();
        self.0.send_modify(|state| state.reached = true);
        let _ = state.wait_for(|state| state.released).await;
    }
}
