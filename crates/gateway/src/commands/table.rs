//! The table of commands. Parsing, the check of rights, `/help` and `commands.list` all come from it.

use super::settings::Setting;

pub(super) struct Command {
    /// Its name, and then any others.
    pub names: &'static [&'static str],
    pub arguments: &'static str,
    pub summary: &'static str,
    pub needs: Needs,
    pub action: Action,
}

/// Where a method does the same as a command, the command needs that method's scope.
#[derive(Clone, Copy)]
pub(super) enum Needs {
    /// Guests too.
    Nothing,
    Owner,
    /// The owner to look, and an admin to give arguments.
    AdminToChange,
    Admin,
    Approvals,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Action {
    AtOnce(AtOnce),
    InTurn(InTurn),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum AtOnce {
    Help,
    Stop,
    Status,
    WhoAmI,
    Usage,
    Approve,
    Set(Setting),
}

/// These work on what the messages before them leave, so they queue behind those.
#[derive(Clone, Copy, PartialEq)]
pub enum InTurn {
    New,
    Compact,
    Context,
    Undo,
}

pub(super) static COMMANDS: &[Command] = &[
    Command {
        names: &["new", "reset"],
        arguments: "[message]",
        summary: "Start a new conversation",
        needs: Needs::Admin,
        action: Action::InTurn(InTurn::New),
    },
    Command {
        names: &["stop"],
        arguments: "",
        summary: "Stop the reply, and drop the messages that wait",
        needs: Needs::Nothing,
        action: Action::AtOnce(AtOnce::Stop),
    },
    Command {
        names: &["status"],
        arguments: "",
        summary: "Show what this session is doing",
        needs: Needs::Nothing,
        action: Action::AtOnce(AtOnce::Status),
    },
    Command {
        names: &["whoami", "id"],
        arguments: "",
        summary: "Show your id, and whether you speak as the owner here",
        needs: Needs::Nothing,
        action: Action::AtOnce(AtOnce::WhoAmI),
    },
    Command {
        names: &["model"],
        arguments: "[provider/model|alias|default]",
        summary: "Show or set this session's model",
        needs: Needs::AdminToChange,
        action: Action::AtOnce(AtOnce::Set(Setting::Model)),
    },
    Command {
        names: &["think", "thinking", "t"],
        arguments: "[off|minimal|low|medium|high|xhigh|default]",
        summary: "Show or set how hard the model thinks",
        needs: Needs::AdminToChange,
        action: Action::AtOnce(AtOnce::Set(Setting::Thinking)),
    },
    Command {
        names: &["verbose", "v"],
        arguments: "[off|on|full|default]",
        summary: "Show or set whether older clients are told of tool calls",
        needs: Needs::AdminToChange,
        action: Action::AtOnce(AtOnce::Set(Setting::Verbose)),
    },
    Command {
        names: &["queue"],
        arguments: "[followup|collect|steer|interrupt|default]",
        summary: "Show or set what becomes of a message sent during a reply",
        needs: Needs::AdminToChange,
        action: Action::AtOnce(AtOnce::Set(Setting::Queue)),
    },
    Command {
        names: &["compact"],
        arguments: "[what to keep]",
        summary: "Save notes and summarise the conversation so far",
        needs: Needs::Owner,
        action: Action::InTurn(InTurn::Compact),
    },
    Command {
        names: &["context"],
        arguments: "",
        summary: "Show what fills the model's window",
        needs: Needs::Owner,
        action: Action::InTurn(InTurn::Context),
    },
    Command {
        names: &["usage"],
        arguments: "",
        summary: "Show the last week's tokens, cache hits and cost",
        needs: Needs::Owner,
        action: Action::AtOnce(AtOnce::Usage),
    },
    Command {
        names: &["approve"],
        arguments: "[id once|always|deny]",
        summary: "Answer a question that waits",
        needs: Needs::Approvals,
        action: Action::AtOnce(AtOnce::Approve),
    },
    Command {
        names: &["undo"],
        arguments: "[changeset]",
        summary: "Revert this session's latest change to files",
        needs: Needs::Admin,
        action: Action::InTurn(InTurn::Undo),
    },
    Command {
        names: &["help", "commands"],
        arguments: "",
        summary: "List the commands",
        needs: Needs::Nothing,
        action: Action::AtOnce(AtOnce::Help),
    },
];
