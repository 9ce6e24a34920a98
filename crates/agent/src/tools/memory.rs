//! `memory_search` and `memory_get`.

use std::fmt::Write;

use moltbot_models::ToolDeclaration;
use moltbot_store::memory::Passage;
use serde::Deserialize;
use serde_json::json;

use super::Tools;
use super::output::{Failure, Outcome, Output};
use crate::memory::Findings;

const DEFAULT_RESULTS: usize = 6;
const MAX_RESULTS: usize = 50;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct SearchArgs {
    query: String,
    max_results: Option<usize>,
    min_score: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GetArgs {
    path: String,
    from: Option<usize>,
    lines: Option<usize>,
}

pub(super) fn search_declaration() -> ToolDeclaration {
    ToolDeclaration {
        name: "memory_search".into(),
        description: "Search MEMORY.md and memory/. Use it before answering about earlier work, decisions, people or dates."
            .into(),
        parameters: json!({
            "type": "object",
            "properties": { "query": { "type": "string" }, "maxResults": { "type": "integer" } },
            "required": ["query"],
        }),
    }
}

pub(super) fn get_declaration() -> ToolDeclaration {
    ToolDeclaration {
        name: "memory_get".into(),
        description: "Read lines of a note that memory_search cited.".into(),
        parameters: json!({
            "type": "object",
            "properties": {
                "path": { "type": "string" },
                "from": { "type": "integer", "description": "First line, from 1" },
                "lines": { "type": "integer" },
            },
            "required": ["path"],
        }),
    }
}

pub(super) async fn search(tools: &Tools, args: SearchArgs) -> Outcome {
    let limit = args.max_results.unwrap_or(DEFAULT_RESULTS).clamp(1, MAX_RESULTS);
    let run = tools.begin("memory_search", "");
    let search = async {
        let findings = tools.scope.memory.search(&args.query, limit, &run).await;
        findings
            .map_err(|error| Failure { code: "EIO", message: format!("Cannot search the notes: {error}") })
    };
    let Findings { mut passages, warnings } = tools.unless_stopped(search).await?;
    tools.absorb(&run);
    passages.retain(|(_, score)| args.min_score.is_none_or(|least| *score >= least));

    let mut text =
        if passages.is_empty() { "No note matches. Other words may.\n".to_owned() } else { String::new() };
    for (Passage { path, first_line, last_line, text: quote }, _) in &passages {
        let _ = writeln!(text, "{path}:{first_line}-{last_line}\n{quote}\n");
    }
    for warning in warnings {
        let _ = writeln!(text, "[{warning}]");
    }
    Ok(Output::text(text.trim_end()))
}

pub(super) async fn get(tools: &Tools, GetArgs { path, from, lines }: GetArgs) -> Outcome {
    tools.call("read", json!({ "path": path, "offset": from, "limit": lines })).await
}
