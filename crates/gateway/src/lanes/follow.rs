//! Following one run from inside the gateway.

use moltbot_models::Usage;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

/// A view of one run. It costs the run nothing, however slowly it is read, and dropping it does not stop the run.
pub struct Following {
    news: watch::Receiver<News>,
    /// How many bytes of the reply have been handed out.
    taken: usize,
}

#[derive(Default)]
pub(super) struct News {
    pub reply: String,
    pub outcome: Option<Outcome>,
}

pub enum Progress {
    /// The next piece of the reply. The pieces add up to [`Outcome::text`].
    Text(String),
    Ended(Outcome),
}

/// What became of a run. It is stored for as long as the run's idempotency key is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub end: End,
    /// The reply, or as much of it as came.
    pub text: String,
    /// Unix milliseconds. Absent if it never left the queue.
    pub started_at: Option<u64>,
    pub ended_at: u64,
    /// Present if a model answered.
    pub answer: Option<Box<Answer>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum End {
    /// `is_cut_short` means that the reply reached the model's output limit.
    Done {
        is_cut_short: bool,
    },
    /// The reason is `rpc`, `interrupt`, `reset` or `shutdown`. It is `restart` for a run that has not ended, but
    /// waits in the inbox for the next gateway.
    Aborted {
        reason: String,
    },
    Failed {
        error: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    pub session_id: String,
    pub provider: String,
    pub model: String,
    /// The sum over the turn's requests.
    pub usage: Usage,
}

impl Outcome {
    pub(super) fn new(end: End) -> Self {
        Self { end, text: String::new(), started_at: None, ended_at: crate::now_ms(), answer: None }
    }
}

impl Following {
    pub(super) fn new(news: watch::Receiver<News>) -> Self {
        Self { news, taken: 0 }
    }

    pub(super) fn of_ended(outcome: Outcome) -> Self {
        Self::new(watch::channel(News { reply: outcome.text.clone(), outcome: Some(outcome) }).1)
    }

    pub fn has_ended(&self) -> bool {
        self.news.borrow().outcome.is_some()
    }

    /// Waits for more text or the ending, which it then keeps returning. Safe to cancel.
    pub async fn next(&mut self) -> Progress {
        let taken = self.taken;
        let news = self.news.wait_for(|news| news.reply.len() > taken || news.outcome.is_some()).await;
        let Ok(news) = news else {
            // The gateway is stopping, and the message stays in the inbox.
            return Progress::Ended(Outcome::new(End::Aborted { reason: "restart".into() }));
        };
        match (news.reply.get(taken..).unwrap_or_default(), &news.outcome) {
            ("", Some(outcome)) => Progress::Ended(outcome.clone()),
            (piece, _) => {
                self.taken += piece.len();
                Progress::Text(piece.to_owned())
            }
        }
    }

    pub async fn outcome(mut self) -> Outcome {
        loop {
            if let Progress::Ended(outcome) = self.next().await {
                return outcome;
            }
        }
    }
}
