//! Why a node was not found or gave no result, for operators and for the agent.

use moltbot_protocol::{ErrorCode, ErrorShape, NodeError};
use serde_json::json;

use crate::limits;

const PERMISSION_MISSING: &str = "PERMISSION_MISSING";

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("unknown node: none has the id or the name {0:?}")]
    Unknown(String),
    #[error("several nodes answer to {0:?}; give a whole id")]
    Ambiguous(String),
    #[error("node command not allowed: {0:?} is not in gateway.nodes.allowCommands")]
    NotAllowed(String),
    #[error("node command not allowed: {0:?} is in gateway.nodes.denyCommands")]
    Denied(String),
    #[error("node command not allowed: the node does not offer {0:?}")]
    NotOffered(String),
    #[error("no connected node offers {0:?}")]
    NobodyOffers(String),
    #[error("node not connected")]
    NotConnected,
    #[error(
        "{PERMISSION_MISSING}: the node's system has not granted {0:?}; grant it there, and reconnect the node"
    )]
    NotPermitted(String),
    #[error("the parameters of a node's command are over {} bytes", limits::NODE_PARAMS_BYTES)]
    TooLarge,
    #[error("the node already has {} commands to answer", limits::COMMANDS_PER_NODE)]
    Busy,
    #[error("TIMEOUT: node invoke timed out; the command may still have had its effect")]
    TimedOut,
    #[error("the node disconnected before it answered; the command may still have had its effect")]
    Disconnected,
    #[error("the node's result is not JSON: {0}")]
    Garbled(serde_json::Error),
    #[error("{}: {}", reported_code(.0), .0.message)]
    Reported(NodeError),
    #[error(transparent)]
    Registry(ErrorShape),
}

/// Phones have a code for each permission, such as `LOCATION_PERMISSION_REQUIRED`.
fn reported_code(error: &NodeError) -> &str {
    let lacks_permission = |code: &str| code == PERMISSION_MISSING || code.ends_with("_PERMISSION_REQUIRED");
    // Some give a general code, and begin the message with the particular one.
    let particular = error.message.split(':').next().unwrap_or_default();
    match error.code.as_str() {
        code if lacks_permission(code) || lacks_permission(particular) => PERMISSION_MISSING,
        "" => "FAILED",
        code => code,
    }
}

impl From<Failure> for ErrorShape {
    fn from(failure: Failure) -> Self {
        let message = failure.to_string();
        let refused = |reason: &str, command: &str| {
            Self::invalid(&message).with_details(json!({ "reason": reason, "command": command }))
        };
        let failed = |code: &str, was_sent: bool| {
            let cause = match &failure {
                Failure::Reported(error) => json!(error),
                _ => json!({ "code": code, "message": message }),
            };
            let details = json!({ "code": code, "nodeError": cause, "nodeCommandDispatched": was_sent });
            Self::new(ErrorCode::Unavailable, &message).with_details(details)
        };
        match &failure {
            Failure::Unknown(_) | Failure::Ambiguous(_) | Failure::TooLarge => Self::invalid(&message),
            Failure::NotAllowed(command) | Failure::Denied(command) => {
                refused("command not allowlisted", command)
            }
            Failure::NotOffered(command) => refused("command not declared by node", command),
            Failure::NobodyOffers(_) | Failure::NotConnected => failed("NOT_CONNECTED", false),
            Failure::NotPermitted(_) => failed(PERMISSION_MISSING, false),
            Failure::Busy => failed("BUSY", false),
            Failure::TimedOut => failed("TIMEOUT", true),
            Failure::Disconnected => failed("DISCONNECTED", true),
            Failure::Garbled(_) => failed("INVALID_RESULT", true),
            Failure::Reported(error) => failed(reported_code(error), true),
            Failure::Registry(error) => error.clone(),
        }
    }
}

impl From<Failure> for moltbot_broker::Error {
    fn from(failure: Failure) -> Self {
        let code = match &failure {
            Failure::Unknown(_) | Failure::Ambiguous(_) | Failure::NotOffered(_) => "EINVAL",
            Failure::NotAllowed(_) | Failure::Denied(_) => "EACCES",
            Failure::NobodyOffers(_) | Failure::NotConnected => "ENOTCONN",
            Failure::NotPermitted(_) => PERMISSION_MISSING,
            Failure::Reported(error) if reported_code(error) == PERMISSION_MISSING => PERMISSION_MISSING,
            Failure::TooLarge => "EFBIG",
            Failure::Busy => "EBUSY",
            Failure::TimedOut => "ETIMEDOUT",
            Failure::Disconnected => "ECONNRESET",
            Failure::Garbled(_) | Failure::Reported(_) | Failure::Registry(_) => "EIO",
        };
        Self::Failed { code, message: failure.to_string() }
    }
}
