//! `tool_call`: a tool by its name, for providers that let a model call only what is declared.

use moltbot_models::ToolDeclaration;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Tools;
use super::output::Outcome;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Args {
    #[serde(alias = "name")]
    id: String,
    #[serde(alias = "arguments")]
    args: Option<Value>,
}

pub(super) fn declaration() -> ToolDeclaration {
    ToolDeclaration {
        name: "tool_call".into(),
        description: "Call a tool from the index.".into(),
        parameters: json!({
            "type": "object",
            "properties": { "id": { "type": "string" }, "args": { "type": "object", "additionalProperties": true } },
            "required": ["id"],
        }),
    }
}

pub(super) async fn call(tools: &Tools, Args { id, args }: Args) -> Outcome {
    tools.call(id.trim(), args.unwrap_or_else(|| json!({}))).await
}
