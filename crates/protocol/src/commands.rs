//! The slash commands that a message may be.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Method;

/// In `caps`: nobody is at this client, so its turns must not wait for it to answer, whatever its scopes.
pub const UNATTENDED: &str = "unattended";

/// `commands.list`: asks for the slash commands.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CommandsList {}

impl Method for CommandsList {
    const NAME: &'static str = "commands.list";
    type Output = CommandsListResult;
}

/// The answer to [`CommandsList`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CommandsListResult {
    /// All of them, whether or not this connection's scopes allow them.
    pub commands: Vec<CommandEntry>,
}

/// One slash command.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandEntry {
    /// Its name, without the slash.
    pub name: String,
    /// Every way to write it, with the slash.
    pub text_aliases: Vec<String>,
    /// What it does.
    pub description: String,
    /// `native`: it is built in.
    pub source: String,
    /// `text`: it is sent as a message.
    pub scope: String,
    /// Whether anything may follow its name.
    pub accepts_args: bool,
}
