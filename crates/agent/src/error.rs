//! Why a turn or a program failed, in words for the owner.

use std::time::Duration;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Config(#[from] moltbot_config::Error),
    #[error(transparent)]
    Rule(#[from] moltbot_policy::RuleError),
    #[error(transparent)]
    Key(#[from] moltbot_store::KeyError),
    #[error("there is no agent {id:?}; the config has {known}")]
    UnknownAgent { id: String, known: String },
    #[error("{0} is the owner's session, and a guest cannot speak in it")]
    OwnersSession(moltbot_store::SessionKey),
    #[error(transparent)]
    Workspace(#[from] crate::workspace::Error),
    #[error(transparent)]
    Store(#[from] moltbot_store::Error),
    #[error(transparent)]
    Broker(#[from] moltbot_broker::Error),
    #[error(transparent)]
    NoModel(#[from] moltbot_config::NoModel),
    #[error(transparent)]
    Model(#[from] moltbot_models::Error),
    #[error("{0}")]
    OverBudget(String),
    #[error(transparent)]
    Program(#[from] moltbot_sandbox::Failure),
    #[error(transparent)]
    MoonBit(#[from] moltbot_moonbit::Error),
    #[error(
        "A program may have {0} nested runs going on at once. Start fewer at a time, or import the code."
    )]
    TooManyNestedRuns(usize),
    #[error(
        "The turn was stopped at its time limit of {0:?}. The setting is agents.defaults.timeoutSeconds."
    )]
    Timeout(Duration),
    #[error(
        "The turn was stopped after {0} rounds of tool calls without an answer. Say \"continue\" to go on."
    )]
    TooManySteps(usize),
    #[error(
        "The turn was stopped, because the model kept making the same calls and getting the same results."
    )]
    Repeating,
    #[error("The conversation could not be compacted, and nothing was discarded. {0}")]
    Compaction(String),
    #[error("The model's summary was empty.")]
    EmptySummary,
    #[error("Its notes were not saved. {0}")]
    NotesUnsaved(String),
    #[error("cannot find the running program, which workers are started from: {0}")]
    NoExecutable(std::io::Error),
    #[error("This turn was ended by a bug in Moltbot; the log has the details. The session can go on.")]
    Panic,
}
