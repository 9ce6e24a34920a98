//! `/approve`: `exec.approval.resolve` in words.

use moltbot_protocol::{Decision, visible};

use crate::lanes::Inbound;
use crate::{Shared, approvals};

const HOW: &str = "Send /approve, the question's id, and once, always or deny.";

pub(super) fn approve(shared: &Shared, message: &Inbound, arguments: &str) -> String {
    let waiting = approvals::list(shared);
    let (id, word) = arguments.split_once(char::is_whitespace).unwrap_or((arguments, ""));
    let asked = waiting.iter().find(|question| question.id == id);
    let may_last = asked.is_some_and(|it| it.request.allowed_decisions.contains(&Decision::AllowAlways));
    let (decision, reply) = match word.trim().to_lowercase().as_str() {
        "always" | "allow-always" if may_last => (Decision::AllowAlways, "Allowed from now on."),
        "always" | "allow-always" | "once" | "allow-once" | "allow" | "yes" => {
            (Decision::AllowOnce, "Allowed once.")
        }
        "deny" | "no" => (Decision::Deny, "Denied."),
        _ if waiting.is_empty() => return "No question is waiting.".into(),
        // A reply goes to every client that may read, and the questions themselves are for approvers alone.
        _ => {
            let ids: Vec<_> = waiting.iter().map(|question| visible(&question.id)).collect();
            return format!("{HOW} Waiting: {}. `moltbot approvals` shows what they ask.", ids.join(", "));
        }
    };
    let by = message.origin.sender.as_deref().unwrap_or(&message.origin.channel);
    match approvals::resolve(shared, id, decision, by) {
        Ok(()) => reply.into(),
        Err(refused) => format!("That answer did not count: {refused}."),
    }
}
