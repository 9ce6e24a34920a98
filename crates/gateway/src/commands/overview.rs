//! `/status`, `/whoami` and `/usage`.

use moltbot_agent::{Today, UsageReport};
use moltbot_protocol::visible;

use super::Reply;
use super::settings::Setting;
use crate::lanes::Inbound;
use crate::{Shared, approvals};

const NAMED_SOURCES: usize = 5;
const USAGE_DAYS: u16 = 7;
/// How many rows of each kind fit a chat.
const USAGE_ROWS: usize = 7;

pub(super) async fn status(shared: &Shared, message: &Inbound) -> Reply {
    let key = &message.session;
    let state = if shared.lanes.running(key).is_some() { "answering" } else { "idle" };
    let mut lines = vec![format!("State: {state}; messages waiting: {}", shared.lanes.waiting(key))];
    // The rest tells of the owner's setup.
    if !message.origin.is_guest {
        let agents = shared.agents();
        let entry = agents.session(key).await?;
        lines.insert(0, format!("Session: {}", visible(key.as_str())));
        let questions = approvals::list(shared).into_iter();
        if questions.filter_map(|question| question.request.session_key).any(|asker| asker == key.as_str()) {
            lines.push("A question waits for an answer; see /approve.".into());
        }
        lines.extend(Setting::ALL.map(|setting| setting.line(shared, key, entry.as_ref())));
        let count = |name| entry.as_ref().and_then(|entry| entry.fields.get(name));
        if let (Some(used), Some(window)) = (count("totalTokens"), count("contextTokens")) {
            lines.push(format!("Context: {used} of {window} tokens"));
        }
        lines.extend(marks_line(&agents.marks_of(key).await?));
        lines.push(Today::read(agents.broker().database(), &shared.config()).await?.to_string());
    }
    Ok(lines.join("\n"))
}

fn marks_line(sources: &[String]) -> Option<String> {
    let named = visible(&sources[..sources.len().min(NAMED_SOURCES)].join(", "));
    let more = match sources.len().saturating_sub(NAMED_SOURCES) {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    (!sources.is_empty()).then(|| format!("Marked by outside text from {named}{more}. /new starts clean."))
}

pub(super) fn who_am_i(Inbound { origin, session, .. }: &Inbound) -> String {
    let role = if origin.is_guest { "a guest" } else { "the owner" };
    let id = origin.sender.as_ref().map(|id| format!("\nId: `{}:{}`", origin.channel, visible(id)));
    format!("Here you are {role}.{}\nChat: `{}`", id.unwrap_or_default(), visible(session.rest()))
}

pub(super) async fn usage(shared: &Shared) -> Reply {
    let report = UsageReport::read(shared.agents().broker().database(), &shared.config(), USAGE_DAYS).await?;
    let mut paragraphs = vec![report.today.to_string()];
    for (kind, rows) in report.sections().into_iter().filter(|(_, rows)| !rows.is_empty()) {
        let mut lines = vec![format!("By {kind}, since {}:", report.since)];
        lines.extend(rows.iter().take(USAGE_ROWS).map(|row| format!("- {}", visible(&row.to_string()))));
        if rows.len() > USAGE_ROWS {
            lines.push(format!("- {} more, which `moltbot usage` lists", rows.len() - USAGE_ROWS));
        }
        paragraphs.push(lines.join("\n"));
    }
    paragraphs.extend(report.caveats());
    Ok(paragraphs.join("\n\n"))
}
