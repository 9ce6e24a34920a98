//! `sessions_list`: the sessions that the caller may reach.

use jiff::Timestamp;
use moltbot_models::ToolDeclaration;
use moltbot_store::SessionKey;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::history;
use crate::tools::Tools;
use crate::tools::output::{Outcome, Output};

const DEFAULT_ROWS: usize = 50;
const MAX_ROWS: usize = 200;
const SHOWN_FIELDS: [&str; 5] = ["label", "displayName", "spawnedBy", "model", "totalTokens"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(in crate::tools) struct Args {
    kinds: Option<Vec<Kind>>,
    limit: Option<usize>,
    active_minutes: Option<u32>,
    message_limit: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Main,
    Group,
    Subagent,
    Cron,
    Hook,
    Node,
    Other,
}

pub(in crate::tools) fn declaration() -> ToolDeclaration {
    let kinds = [Kind::Main, Kind::Group, Kind::Subagent, Kind::Cron, Kind::Hook, Kind::Node, Kind::Other];
    ToolDeclaration {
        name: "sessions_list".into(),
        description: "List conversations. The newest come first, as JSON.".into(),
        parameters: json!({
            "type": "object",
            "properties": {
                "kinds": { "type": "array", "items": { "type": "string", "enum": kinds } },
                "limit": { "type": "integer" },
                "activeMinutes": { "type": "integer", "description": "Only those updated since" },
                "messageLimit": { "type": "integer", "description": "Add this many last messages to each" },
            },
        }),
    }
}

pub(in crate::tools) async fn call(tools: &Tools, args: Args) -> Outcome {
    let run = tools.begin("sessions_list", "");
    let kinds = args.kinds.unwrap_or_default();
    let since = (args.active_minutes.filter(|&minutes| minutes > 0))
        .map_or(i64::MIN, |minutes| Timestamp::now().as_millisecond() - i64::from(minutes) * 60_000);
    let mut sessions = run.list_sessions().await?;
    sessions
        .retain(|(key, entry)| entry.updated_at >= since && (kinds.is_empty() || kinds.contains(&kind(key))));
    let total = sessions.len();
    sessions.truncate(args.limit.filter(|&limit| limit > 0).unwrap_or(DEFAULT_ROWS).min(MAX_ROWS));

    let mut rows = Vec::new();
    let mut room = history::MAX_CHARS;
    for (key, entry) in sessions {
        let updated = Timestamp::from_millisecond(entry.updated_at).unwrap_or_default().to_string();
        let mut row = json!({ "key": key, "kind": kind(&key), "updatedAt": updated });
        for (name, value) in
            entry.fields.into_iter().filter(|(name, _)| SHOWN_FIELDS.contains(&name.as_str()))
        {
            row[name] = value;
        }
        // A model chose a sub-agent's label, so reading that is reading the session, marks and all.
        let is_labelled = row["displayName"].is_string() && row["spawnedBy"].is_string();
        if is_labelled && run.read_session(&key, 1).await.is_err() {
            row["displayName"] = Value::Null;
        }
        if let Some(limit @ 1..) = args.message_limit.filter(|_| room > 0) {
            row["messages"] = history::latest(&run, &key, limit, false, &mut room).await?.into();
        }
        rows.push(row);
    }
    tools.absorb(&run);
    Ok(Output::text(json!({ "count": rows.len(), "totalCount": total, "sessions": rows }).to_string()))
}

fn kind(key: &SessionKey) -> Kind {
    match key.rest().split_once(':') {
        None if key.rest() == "main" => Kind::Main,
        Some(("subagent", _)) => Kind::Subagent,
        Some(("cron", _)) => Kind::Cron,
        Some(("hook", _)) => Kind::Hook,
        Some(("node", _)) => Kind::Node,
        _ if key.rest().rsplit(':').skip(1).any(|part| matches!(part, "group" | "channel")) => Kind::Group,
        _ => Kind::Other,
    }
}
