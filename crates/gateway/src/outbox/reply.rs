//! What a chat is told when a run ends.

use moltbot_store::outbox as stored;
use moltbot_store::{Connection, SessionKey, changesets};

use super::{Destination, Letter, presentable};
use crate::Shared;
use crate::lanes::{End, Inbound, Outcome};

const UNDO_HINT: &str = "_Files were changed._ /undo _takes back the last change._";
const CUT_SHORT: &str = "_The reply was cut short at the model's output limit._";
const STOPPED: &str = "Moltbot was stopped before it had finished. Send your message again to go on.";
/// The cause may name the owner's files, providers and spending.
const FAILED: &str = "Sorry, I could not answer that. Please try again later.";

/// The reply that a message is owed.
pub struct Reply {
    pub(super) key: String,
    pub destination: Destination,
    pub(super) session: SessionKey,
}

impl Reply {
    /// `id` must be the message's alone, and the same after a restart.
    pub fn to(message: &Inbound, id: &str) -> Option<Self> {
        let destination = message.destination.clone()?;
        Some(Self { key: format!("reply-{id}"), destination, session: message.session.clone() })
    }

    /// The write that queues it. It is queued even if it is empty, as that takes back its preview.
    pub fn write(
        self,
        shared: &Shared,
        outcome: &Outcome,
    ) -> impl FnOnce(&Connection) -> moltbot_store::Result<()> + use<> {
        let Self { key, destination, session } = self;
        let text = wording(outcome, destination.is_owners);
        let seal = |text: &str| {
            let letter =
                Letter { session: Some(session.clone()), ..Letter::markdown(destination.clone(), text) };
            letter.seal(shared, key.clone())
        };
        let may_hint = destination.is_owners && outcome.answer.is_some() && !text.is_empty();
        let hinted = outcome
            .started_at
            .filter(|_| may_hint)
            .map(|since| (since, seal(&followed_by(&text, UNDO_HINT))));
        let bare = seal(&text);
        move |connection| match hinted {
            Some((since, hinted))
                if changesets::landed_since(connection, session.as_str(), since as i64)? =>
            {
                stored::add(connection, hinted?)
            }
            _ => stored::add(connection, bare?),
        }
    }
}

fn wording(outcome: &Outcome, is_for_owner: bool) -> String {
    let text = presentable(&outcome.text);
    match &outcome.end {
        End::Done { is_cut_short: true } => followed_by(&text, CUT_SHORT),
        End::Done { is_cut_short: false } => text,
        End::Aborted { reason } if reason == "shutdown" => followed_by(&text, STOPPED),
        // Whoever stopped it wants no more of it.
        End::Aborted { .. } => String::new(),
        End::Failed { error } if is_for_owner => followed_by(
            &text,
            &format!("I could not answer that:\n```\n{}\n```", error.replace("```", "'''")),
        ),
        End::Failed { .. } => followed_by(&text, FAILED),
    }
}

/// A text that breaks off in a code block must not draw the note into it.
fn followed_by(text: &str, note: &str) -> String {
    let fences = text.lines().filter(|line| line.trim_start().starts_with("```")).count();
    let closing = if fences % 2 == 1 { "\n```" } else { "" };
    format!("{text}{closing}\n\n{note}")
}
