//! A transcript's lines. Most are ours as they are; the few that steer the conversation are said in our terms.

use std::collections::BTreeSet;

use moltbot_agent::{STANDING_NOTE, imported_standing};
use serde::Deserialize;
use serde_json::{Value, json};

/// The tools whose results were written by strangers.
const WEB_TOOLS: [&str; 3] = ["web_fetch", "web_search", "browser"];
const RESET_SUMMARY: &str = "The conversation was started afresh here.";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line {
    #[serde(rename = "type")]
    kind: String,
    append_mode: Option<String>,
    custom_type: Option<String>,
    message: Option<Message>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    tool_name: Option<String>,
}

pub fn convert(lines: &[u8]) -> Vec<u8> {
    let mut converted = Vec::with_capacity(lines.len());
    let mut push = |line: &[u8]| {
        converted.extend_from_slice(line);
        converted.push(b'\n');
    };
    let (mut web_tools, mut is_marked) = (BTreeSet::new(), false);
    for bytes in lines.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()) {
        // A damaged line is kept, and passed over when the transcript is read.
        let line: Line = serde_json::from_slice(bytes).unwrap_or_default();
        match line.kind.as_str() {
            "leaf" | "reset" => push(translate(serde_json::from_slice(bytes).unwrap_or_default()).as_bytes()),
            // It is no part of the conversation, which here always ends at the newest line.
            _ if line.append_mode.as_deref() == Some("side") => {}
            _ => push(bytes),
        }
        is_marked |= line.custom_type.as_deref() == Some(STANDING_NOTE);
        web_tools
            .extend(line.message.and_then(|it| it.tool_name).filter(|it| WEB_TOOLS.contains(&it.as_str())));
    }
    // Text from the web is no more an order for having been fetched by another program.
    if !web_tools.is_empty() && !is_marked {
        let note =
            json!({"type": "custom", "customType": STANDING_NOTE, "data": imported_standing(web_tools)});
        push(note.to_string().as_bytes());
    }
    converted
}

/// A `leaf` takes the conversation back to an earlier line, and a `reset` hides what came before from the model.
fn translate(mut line: Value) -> String {
    if line["type"] == "leaf" {
        line["parentId"] = line["targetId"].clone();
    } else {
        line["type"] = "compaction".into();
        line["summary"] = RESET_SUMMARY.into();
    }
    line.to_string()
}
