//! `chat.pending` and `sessions.search`.

use std::sync::Arc;

use moltbot_models::Message;
use moltbot_protocol::{ChatPending, ErrorShape, PendingRun, SessionMatch, SessionsSearch};
use moltbot_store::Json;
use regex::{Regex, bytes};
use serde_json::Value;

use super::sessions::session;
use super::{Call, Serve, invalid_params, unavailable};
use crate::lanes::watchers;
use crate::limits;

const MOST_MATCHES: usize = 30;
const QUERY_CHARS: usize = 200;
const CHARS_BEFORE: usize = 16;
const EXCERPT_CHARS: usize = 120;

impl Serve for ChatPending {
    async fn serve(self, call: Call) -> Result<Vec<PendingRun>, ErrorShape> {
        Ok(call.shared.lanes.pending(&session(&call, &self.session_key, None)?))
    }
}

impl Serve for SessionsSearch {
    async fn serve(self, call: Call) -> Result<Vec<SessionMatch>, ErrorShape> {
        let query: String = self.query.trim().chars().take(QUERY_CHARS).collect();
        let sought = Sought::new(&query).map_err(invalid_params::<Self>)?;
        call.place_to_wait()?.wait(search(&call, &sought)).await
    }
}

struct Sought {
    text: Regex,
    /// The same inside a JSON string. Transcripts have no index, and this spares parsing most of them.
    stored: Arc<bytes::Regex>,
}

impl Sought {
    fn new(query: &str) -> Result<Self, regex::Error> {
        let pattern = |text: &str| format!("(?i){}", regex::escape(text));
        let quoted = Value::from(query).to_string();
        let stored = quoted.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(query);
        Ok(Self {
            text: Regex::new(&pattern(query))?,
            stored: Arc::new(bytes::Regex::new(&pattern(stored))?),
        })
    }
}

async fn search(call: &Call, sought: &Sought) -> Result<Vec<SessionMatch>, ErrorShape> {
    let (agents, mut matches) = (call.shared.agents(), Vec::new());
    for (key, entry) in agents.all_sessions(None).await.map_err(unavailable)? {
        let names = [Some(key.rest()), entry.text("label"), entry.text("displayName"), entry.text("subject")];
        let is_named = names.into_iter().flatten().any(|name| sought.text.is_match(name));
        let stored = sought.stored.clone();
        let mentions = move |transcript: &[u8]| stored.is_match(transcript);
        let mut found = None;
        if !is_named && agents.scan_transcript(&key, &entry, mentions).await.map_err(unavailable)? {
            let history = agents.history(&key, limits::HISTORY_MESSAGES).await.map_err(unavailable)?;
            found = history
                .and_then(|it| it.messages.iter().rev().find_map(|stored| excerpt(stored, &sought.text)));
        }
        if is_named || found.is_some() {
            matches.push(SessionMatch { session: watchers::row(&key, entry), excerpt: found });
        }
        if matches.len() == MOST_MATCHES {
            break;
        }
    }
    Ok(matches)
}

fn excerpt(stored: &Json, sought: &Regex) -> Option<String> {
    let message = serde_json::from_str::<Message>(stored.get()).ok();
    let text = message.filter(|message| !matches!(message, Message::ToolResult(_)))?.text();
    let before = text.get(..sought.find(&text)?.start())?.chars().count();
    let skipped = before.saturating_sub(CHARS_BEFORE);
    Some(
        (skipped > 0)
            .then_some('…')
            .into_iter()
            .chain(text.chars().skip(skipped).take(EXCERPT_CHARS))
            .collect(),
    )
}
