//! `sessions_send`: a message to another session.

use moltbot_broker::Run;
use moltbot_models::ToolDeclaration;
use moltbot_store::SessionKey;
use serde::Deserialize;
use serde_json::json;

use super::{given, message, patience};
use crate::tools::Tools;
use crate::tools::output::{Failure, Outcome};

const DEFAULT_WAIT_SECONDS: u64 = 30;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(in crate::tools) struct Args {
    message: String,
    session_key: Option<String>,
    label: Option<String>,
    agent_id: Option<String>,
    timeout_seconds: Option<u64>,
}

pub(in crate::tools) fn declaration() -> ToolDeclaration {
    ToolDeclaration {
        name: "sessions_send".into(),
        description: "Message another conversation or agent. Name it by sessionKey or label; agentId alone means \
                      that agent's main one. You get JSON with status and reply. A reply that you do not wait for \
                      arrives later as a message."
            .into(),
        parameters: json!({
            "type": "object",
            "properties": {
                "message": { "type": "string" },
                "sessionKey": { "type": "string" },
                "label": { "type": "string" },
                "agentId": { "type": "string" },
                "timeoutSeconds": { "type": "integer", "description": "How long to wait: 30 by default, or 0" },
            },
            "required": ["message"],
        }),
    }
}

pub(in crate::tools) async fn call(tools: &Tools, args: Args) -> Outcome {
    let text = message("message", args.message)?;
    let run = tools.begin("sessions_send", "");
    let agent = given(args.agent_id);
    let to = match (given(args.session_key), given(args.label), agent.as_deref()) {
        (Some(key), _, agent) => tools.session_key(&key, agent)?,
        (None, Some(label), agent) => labelled(&run, &label, agent.unwrap_or(&tools.scope.agent)).await?,
        (None, None, agent @ Some(_)) => tools.session_key("main", agent)?,
        (None, None, None) => {
            return Err(Failure::invalid("sessions_send needs sessionKey, label or agentId."));
        }
    };
    let patience = patience(args.timeout_seconds.unwrap_or(DEFAULT_WAIT_SECONDS));
    tools.await_receipt(&run, run.send_to_session(to, text, patience)).await
}

/// A label that the owner gave, or else the latest sub-agent of that name.
async fn labelled(run: &Run, label: &str, agent: &str) -> Result<SessionKey, Failure> {
    let mut sessions = run.list_sessions().await?;
    sessions.retain(|(key, _)| key.agent_id().eq_ignore_ascii_case(agent));
    let by = |field: &str| sessions.iter().find(|(_, entry)| entry.text(field) == Some(label));
    by("label").or_else(|| by("displayName")).map(|(key, _)| key.clone()).ok_or_else(|| Failure {
        code: "ENOENT",
        message: format!(
            "No session of {agent} that you can reach has the label {label:?}; see sessions_list."
        ),
    })
}
