//! What one session is told of another's words.
//!
//! They always follow a label, so they cannot be a slash command, and each of their lines is quoted, so they cannot
//! pass for the start of a message from the owner.

use std::path::Path;

use moltbot_broker::sessions::Errand;

use super::report::Debt;
use crate::lanes::{End, Outcome};

const NOT_THE_OWNER: &str = "An agent wrote this, not the owner.";
const LINE_BREAKS: [char; 7] = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];

pub(super) fn request(errand: &Errand) -> String {
    let kind = if errand.subagent.is_some() { "Task" } else { "Message" };
    labelled(
        &format!("{kind} from session {}. {NOT_THE_OWNER} Your reply goes back to it.", errand.from),
        &errand.text,
    )
}

/// Follows a sub-agent's system prompt.
pub(super) fn briefing(leads_workspace: &Path) -> String {
    format!(
        "You are a sub-agent with one task. Your last message is your report, and all that your lead gets, so make it \
         complete. You can read public pages and, by absolute path, your lead's files in {}. You can write only to \
         your scratch folder, which your lead cannot read. Nobody can answer questions.",
        leads_workspace.display()
    )
}

/// `None` if a session had nothing to say. A sub-agent always reports.
pub(super) fn report(debt: &Debt, outcome: Outcome) -> Option<String> {
    let name = debt.label.as_ref().map(|label| format!(" {label:?}")).unwrap_or_default();
    let (kind, who) = if debt.is_subagent { ("Report", "sub-agent") } else { ("Reply", "session") };
    let (kind, text) = match result(outcome) {
        Ok(text) if !debt.is_subagent && matches!(text.trim(), "" | "NO_REPLY") => return None,
        Ok(text) => (kind, text),
        Err(error) => ("Failure", error),
    };
    Some(labelled(&format!("{kind} from {who} {}{name}. {NOT_THE_OWNER}", debt.worker), &text))
}

pub(super) fn result(outcome: Outcome) -> Result<String, String> {
    match outcome.end {
        End::Done { is_cut_short: false } => Ok(outcome.text),
        End::Done { is_cut_short: true } => Ok(outcome.text + "\n[Cut short at the model's output limit.]"),
        End::Aborted { reason } => Err(format!("It was stopped ({reason}) before it had finished.")),
        End::Failed { error } => Err(error),
    }
}

fn labelled(label: &str, text: &str) -> String {
    let lines = text.trim().lines().flat_map(|line| line.split(LINE_BREAKS));
    lines.fold(format!("[{label}]"), |message, line| message + "\n> " + line)
}
