//! How an editor is shown a tool call. The arguments are a model's, so any of them may be absent or mistyped.

use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::{
    Diff, SessionUpdate, ToolCall, ToolCallContent, ToolCallLocation, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields, ToolKind,
};
use moltbot_protocol::visible;
use serde_json::Value;

const TITLE_CHARS: usize = 120;
/// The arguments that say most about a call, the best first.
const SUBJECTS: [&str; 7] = ["path", "file_path", "command", "query", "url", "action", "task"];

/// Where the agent's paths start. Editors take only absolute ones.
pub(super) struct Folders {
    pub home: PathBuf,
    pub workspace: PathBuf,
}

impl Folders {
    fn path_in(&self, args: &Value) -> Option<PathBuf> {
        let path = Path::new(text(args, &["path", "file_path"])?);
        let path =
            path.strip_prefix("~").map_or_else(|_| self.workspace.join(path), |rest| self.home.join(rest));
        path.is_absolute().then_some(path)
    }
}

pub(super) fn started(id: String, name: &str, args: Value, folders: &Folders) -> SessionUpdate {
    let (name, own) = match (name, args["id"].as_str()) {
        ("tool_call", Some(inner)) => (inner, &args["args"]),
        _ => (name, &args),
    };
    let title = format!("{name} {}", text(own, &SUBJECTS).unwrap_or_default());
    let title = visible(&title.trim_end().chars().take(TITLE_CHARS).collect::<String>());

    let diffs = diffs(name, own, folders);
    let mut paths: Vec<_> =
        folders.path_in(own).into_iter().chain(diffs.iter().map(|it| it.path.clone())).collect();
    paths.dedup();
    let line = own["offset"].as_u64().and_then(|line| u32::try_from(line).ok());
    let program = text(own, &["code"]).map(literal);
    let call = ToolCall::new(id, title)
        .kind(kind(name))
        .status(ToolCallStatus::InProgress)
        .locations(paths.into_iter().map(|path| ToolCallLocation::new(path).line(line)).collect())
        .content(diffs.into_iter().map(Into::into).chain(program).collect());
    SessionUpdate::ToolCall(call.raw_input(args))
}

/// The result and what it changed take the place of what the call showed. An edit's diff needs no words.
pub(super) fn ended(id: String, name: &str, is_error: bool, result: &str, diffs: Vec<Diff>) -> SessionUpdate {
    let status = if is_error { ToolCallStatus::Failed } else { ToolCallStatus::Completed };
    let words = (diffs.is_empty() || kind(name) != ToolKind::Edit).then(|| literal(result));
    let content: Vec<_> = words.into_iter().chain(diffs.into_iter().map(Into::into)).collect();
    let fields = ToolCallUpdateFields::new().status(status).content(content);
    SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, fields))
}

/// Editors read text as Markdown, so it goes in a fence that it cannot close.
pub(super) fn literal(text: &str) -> ToolCallContent {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n')).into()
}

fn kind(name: &str) -> ToolKind {
    match name {
        "read" | "memory_get" => ToolKind::Read,
        "write" | "edit" | "multi_edit" => ToolKind::Edit,
        "run" | "exec" | "process" => ToolKind::Execute,
        "memory_search" | "web_search" => ToolKind::Search,
        "web_fetch" => ToolKind::Fetch,
        _ => ToolKind::Other,
    }
}

/// What a call that edits is about to do.
fn diffs(name: &str, args: &Value, folders: &Folders) -> Vec<Diff> {
    let diff = |edit: &Value| {
        let path = folders.path_in(edit).or_else(|| folders.path_in(args))?;
        let diff = Diff::new(path, text(edit, &["newText", "new_string", "content"])?);
        Some(diff.old_text(text(edit, &["oldText", "old_string"]).map(str::to_owned)))
    };
    let edits = args["edits"].as_array().into_iter().flatten();
    [args].into_iter().chain(edits).filter(|_| kind(name) == ToolKind::Edit).filter_map(diff).collect()
}

fn text<'a>(args: &'a Value, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|&name| args[name].as_str())
}
