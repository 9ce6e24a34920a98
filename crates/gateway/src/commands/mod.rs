//! Slash commands: messages that the gateway answers itself.
//!
//! A command is a run like any other, with an idempotency key and one ending, so every surface has them for free.
//! Neither a command nor its reply goes into the transcript. The lanes decide when one is carried out.

mod approve;
mod overview;
mod settings;
pub mod skills;
mod table;
mod undo;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::table::InTurn;
use self::table::{Action, AtOnce, COMMANDS, Command, Needs};
pub use self::undo::undo;
use crate::Shared;
use crate::lanes::{self, Inbound};

/// What to tell the sender. A refusal or a misuse is a reply too.
pub type Reply = Result<String, Failure>;
/// The agent, the store or the broker could not do its part. It is only ever shown.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// What a person may do besides what anyone who can send a message may.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rights {
    pub is_admin: bool,
    pub answers_questions: bool,
    /// Lets a guest renew and shorten the conversation, because it is theirs.
    #[serde(default)]
    pub keeps_session: bool,
}

/// A command as it was sent.
pub struct Invocation<'a> {
    command: &'static Command,
    pub arguments: &'a str,
    message: &'a Inbound,
}

impl<'a> Invocation<'a> {
    /// `None` if the message is for the model.
    pub fn of(message: &'a Inbound) -> Option<Self> {
        // What a model or a program wrote has no rights, and is never a command.
        if message.rights.is_none() && !message.origin.is_guest {
            return None;
        }
        let (command, arguments) = parse(&message.text)?;
        let can_carry_files = command.action == Action::InTurn(InTurn::New);
        (can_carry_files || message.attachments.is_empty()).then_some(Self { command, arguments, message })
    }

    /// What to do in the session's lane, or `None` if the reply comes at once, as a refusal does.
    pub fn in_turn(&self) -> Option<InTurn> {
        match self.command.action {
            Action::InTurn(action) if self.refusal().is_none() => Some(action),
            _ => None,
        }
    }

    /// Carries out a command that does not wait [for its turn](Self::in_turn).
    pub async fn answer(&self, shared: &Arc<Shared>) -> Reply {
        let Self { command, arguments, message } = *self;
        let (Action::AtOnce(action), None) = (command.action, self.refusal()) else {
            return Ok(self.refusal().unwrap_or_default());
        };
        match action {
            AtOnce::Help => Ok(help(message)),
            AtOnce::Stop => Ok(stop(shared, message)),
            AtOnce::Status => overview::status(shared, message).await,
            AtOnce::WhoAmI => Ok(overview::who_am_i(message)),
            AtOnce::Usage => overview::usage(shared).await,
            AtOnce::Approve => Ok(approve::approve(shared, message, arguments)),
            AtOnce::Set(setting) => setting.show_or_set(shared, &message.session, arguments).await,
        }
    }

    fn refusal(&self) -> Option<String> {
        let lack = self.command.lack(self.message, !self.arguments.is_empty())?;
        Some(format!("Nothing was done: /{} {lack}.", self.command.names[0]))
    }
}

/// The answer to `commands.list`.
pub fn list() -> Vec<moltbot_protocol::CommandEntry> {
    let entry = |command: &Command| moltbot_protocol::CommandEntry {
        name: command.names[0].into(),
        text_aliases: command.names.iter().map(|name| format!("/{name}")).collect(),
        description: command.summary.into(),
        source: "native".into(),
        scope: "text".into(),
        accepts_args: !command.arguments.is_empty(),
    };
    COMMANDS.iter().map(entry).collect()
}

pub fn is_command(text: &str) -> bool {
    parse(text).is_some()
}

/// Only a whole first word counts, so `/new/plan.md` and `/newer` are ordinary text.
fn parse(text: &str) -> Option<(&'static Command, &str)> {
    let (name, rest) = first_word(text)?;
    let is_named = |command: &&Command| command.names.iter().any(|known| known.eq_ignore_ascii_case(name));
    Some((COMMANDS.iter().find(is_named)?, rest))
}

/// The word after a leading slash, and the rest.
fn first_word(text: &str) -> Option<(&str, &str)> {
    let text = text.trim().trim_start_matches('\u{feff}').strip_prefix(['/', '／'])?;
    let (name, rest) =
        text.split_once(|c: char| c.is_whitespace() || matches!(c, ':' | '：')).unwrap_or((text, ""));
    Some((name, rest.trim()))
}

impl Command {
    /// What keeps the sender of `message` from the command, if anything does.
    fn lack(&self, message: &Inbound, has_arguments: bool) -> Option<&'static str> {
        let rights = message.rights.unwrap_or_default();
        let is_upkeep = matches!(self.action, Action::InTurn(InTurn::New | InTurn::Compact));
        match self.needs {
            Needs::Nothing => None,
            _ if is_upkeep && rights.keeps_session => None,
            _ if message.origin.is_guest && rights.keeps_session => {
                Some("is for the owner, in a direct chat")
            }
            _ if message.origin.is_guest => Some("is for the owner"),
            Needs::Owner => None,
            Needs::AdminToChange if !has_arguments => None,
            Needs::Admin | Needs::AdminToChange => {
                (!rights.is_admin).then_some("needs the scope operator.admin")
            }
            Needs::Approvals => (!rights.answers_questions).then_some("needs the scope operator.approvals"),
        }
    }
}

fn help(message: &Inbound) -> String {
    let usable = COMMANDS.iter().filter(|command| command.lack(message, false).is_none());
    let lines = usable.map(|Command { names, arguments, summary, .. }| {
        format!("- {}: {summary}", format!("/{} {arguments}", names[0]).trim_end())
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn stop(shared: &Arc<Shared>, message: &Inbound) -> String {
    match lanes::stop_for(shared, message) {
        0 => "Nothing is running.".into(),
        1 => "Stopped.".into(),
        count => format!("Stopped {count} messages."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_a_whole_first_word_however_it_is_typed() {
        let parsed = |text| parse(text).map(|(command, arguments)| (command.names[0], arguments));
        for text in
            ["/think high", " /THINK\r\nhigh\n", "／think\u{3000}high", "/t: high", "\u{feff}/think：high"]
        {
            assert_eq!(parsed(text), Some(("think", "high")), "{text:?}");
        }
        for text in
            ["/", "/ new", "//new", "/new/plan.md", "/newer", "/status.txt", "/etc/hosts", "say /new", "/新"]
        {
            assert_eq!(parsed(text), None, "{text:?}");
        }
    }

    #[test]
    fn a_guest_gets_the_harmless_commands_and_a_model_gets_none() {
        let session = moltbot_store::SessionKey::parse("telegram:group:1", "main").unwrap();
        let mut message = Inbound::new("run".into(), session, String::new(), lanes::Origin::owner("test"));
        let mut allowed = Vec::new();
        for command in COMMANDS {
            (message.text, message.rights, message.origin.is_guest) =
                (format!("/{}", command.names[0]), None, false);
            assert!(Invocation::of(&message).is_none());
            (message.rights, message.origin.is_guest) =
                (Some(Rights { is_admin: true, answers_questions: true, keeps_session: false }), true);
            if Invocation::of(&message).unwrap().refusal().is_none() {
                allowed.push(command.names[0]);
            }
        }
        assert_eq!(allowed, ["stop", "status", "whoami", "help"]);
    }
}
