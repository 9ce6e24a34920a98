//! The broker's questions, put to the owner in their direct chat. The answer is a `/approve` like any other.

use std::sync::Arc;

use moltbot_channels::Button;
use moltbot_protocol::{ApprovalOutcome, Decision, Lapse, Subject};
use moltbot_store::outbox as stored;

use super::{Destination, Letter, Refused, post, wake};
use crate::Shared;
use crate::approvals::Ticket;
use crate::lanes::database;

/// Shows the question as a card, and on it the outcome once there is one.
pub fn ask(shared: &Arc<Shared>, to: Destination, subject: &Subject, ticket: &Ticket) {
    let Some(channel) = shared.channels.registry.channel(&to.account) else { return };
    let (abilities, id) = (channel.abilities(), &ticket.undecided.id);
    let question = match &subject.question {
        Some(it) => {
            let shown: String = it.shown.iter().map(|line| format!("│ {line}\n")).collect();
            format!("May Moltbot {}?\n\n{}\n{shown}Waiting in: {}", it.grant, it.detail, it.label)
        }
        None => subject.command.clone(),
    };
    let buttons: Vec<_> = subject.allowed_decisions.iter().map(|decision| button(id, *decision)).collect();
    // Plain, since a model chose the names in it.
    let card = if abilities.buttons {
        Letter { buttons, ..Letter::plain(to.clone(), &question) }
    } else {
        let commands: Vec<_> = buttons.into_iter().map(|button| button.command).collect();
        Letter::plain(to.clone(), format!("{question}\n\nAnswer with one of:\n{}", commands.join("\n")))
    };
    let (key, ending, owned) = (format!("question-{id}"), ticket.ending(), shared.clone());
    shared.outbox.tasks.spawn(async move {
        let both = async {
            post(&owned, key.clone(), Letter { is_fleeting: true, ..card }).await?;
            let Some(outcome) = ending.wait().await else { return Ok(()) };
            amend(&owned, key, Letter::plain(to, format!("{question}\n\n{}", verdict(&outcome)))).await
        };
        if let Err(error) = both.await {
            tracing::warn!("a question could not be shown in a chat: {error}");
        }
    });
}

async fn amend(shared: &Arc<Shared>, key: String, letter: Letter) -> Result<(), Refused> {
    let line = letter.destination.line();
    // A courier that is sending the first version would mark this one as sent.
    let _floor = shared.outbox.floor(&line).await;
    stored::amend(&database(shared), letter.seal(shared, key)?).await?;
    wake(shared, line);
    Ok(())
}

fn button(id: &str, decision: Decision) -> Button {
    let (label, word) = match decision {
        Decision::AllowOnce => ("Allow once", "once"),
        Decision::AllowAlways => ("Always allow", "always"),
        Decision::Deny => ("Deny", "deny"),
    };
    Button { label: label.into(), command: format!("/approve {id} {word}") }
}

fn verdict(outcome: &ApprovalOutcome) -> &'static str {
    match (outcome.decision, &outcome.terminal_reason) {
        (Some(Decision::AllowOnce), _) => "Allowed once.",
        (Some(Decision::AllowAlways), _) => "Allowed from now on.",
        (Some(Decision::Deny), _) => "Denied.",
        (None, Some(Lapse::Timeout)) => "Denied, as there was no answer in time.",
        (None, _) => "Withdrawn.",
    }
}
