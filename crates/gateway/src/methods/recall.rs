//! `chat.pending` and `sessions.search`.

use moltbot_models::Message;
use moltbot_protocol::{ChatPending, ErrorShape, PendingRun, SessionMatch, SessionsSearch};
use moltbot_store::Json;
use regex::{Regex, RegexBuilder};

use super::sessions::session;
use super::{Call, Serve, invalid_params, unavailable};
use crate::lanes::watchers;
use crate::limits;

/// Transcripts have no index, so only this many are read. Older sessions are found by name.
const SESSIONS_READ: usize = 300;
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
        let sought = RegexBuilder::new(&regex::escape(&query)).case_insensitive(true).build();
        call.place_to_wait()?.wait(search(&call, &sought.map_err(invalid_params::<Self>)?)).await
    }
}

async fn search(call: &Call, sought: &Regex) -> Result<Vec<SessionMatch>, ErrorShape> {
    let (agents, mut matches) = (call.shared.agents(), Vec::new());
    for (rank, (key, entry)) in agents.all_sessions(None).await.map_err(unavailable)?.into_iter().enumerate()
    {
        let names = [Some(key.rest()), entry.text("label"), entry.text("displayName")];
        let is_named = names.into_iter().flatten().any(|name| sought.is_match(name));
        let mut found = None;
        if !is_named && rank < SESSIONS_READ {
            let history = agents.history(&key, limits::HISTORY_MESSAGES).await.map_err(unavailable)?;
            found =
                history.and_then(|it| it.messages.iter().rev().find_map(|stored| excerpt(stored, sought)));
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
