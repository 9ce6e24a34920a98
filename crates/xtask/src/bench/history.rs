//! Writes a long session as a gateway would have left it. Holding the conversation would take most of an hour.

use moltbot_testkit::Home;
use serde_json::{Value, json};

pub const KEY: &str = "agent:main:long";
const ID: &str = "00000000-0000-4000-8000-000000000000";
const TIME: &str = "2025-03-01T10:00:00.000Z";
const TIME_MS: u64 = 1_740_823_200_000;
const COMPACT_EVERY: usize = 250;
const KEPT: usize = 50;

/// `messages` is a multiple of [`COMPACT_EVERY`], so the model is sent as much however long the history is.
pub fn write(home: &Home, messages: usize) {
    let mut lines =
        vec![json!({"type": "session", "version": 3, "id": ID, "timestamp": TIME, "cwd": home.workspace()})];
    for number in 1..=messages {
        append(&mut lines, json!({"type": "message", "message": message(number)}));
        if number % COMPACT_EVERY == 0 {
            let first_kept = &lines[lines.len() - KEPT]["id"];
            let compaction = json!({
                "type": "compaction", "summary": "They talked.", "firstKeptEntryId": first_kept, "tokensBefore": 20_000,
            });
            append(&mut lines, compaction);
        }
    }
    let folder = home.state().join("agents/main/sessions");
    home.write(
        folder.join(format!("{ID}.jsonl")),
        lines.iter().map(|line| format!("{line}\n")).collect::<String>(),
    );
    home.write(
        folder.join("sessions.json"),
        json!({KEY: {"sessionId": ID, "updatedAt": TIME_MS}}).to_string(),
    );
}

fn append(lines: &mut Vec<Value>, mut line: Value) {
    let id = |number: usize| format!("{number:08x}");
    line["id"] = id(lines.len()).into();
    line["parentId"] = (lines.len() > 1).then(|| id(lines.len() - 1)).into();
    line["timestamp"] = TIME.into();
    lines.push(line);
}

fn message(number: usize) -> Value {
    let content = json!([{"type": "text", "text": "A sentence of an everyday length. ".repeat(6)}]);
    if number % 2 == 1 {
        return json!({"role": "user", "content": content, "timestamp": TIME_MS});
    }
    json!({
        "role": "assistant", "content": content, "timestamp": TIME_MS,
        "api": "openai-completions", "provider": "scripted", "model": "model", "stopReason": "stop",
    })
}
