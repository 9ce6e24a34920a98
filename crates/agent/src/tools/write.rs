//! `write`: a whole file at once.

use std::path::Path;
use std::sync::Arc;

use moltbot_broker::{Position, Run};
use moltbot_models::ToolDeclaration;
use serde::Deserialize;
use serde_json::json;

use super::output::{Failure, Outcome, Output, count};
use super::{Tools, masks};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Args {
    #[serde(alias = "file_path")]
    path: String,
    content: String,
}

pub(super) fn declaration() -> ToolDeclaration {
    ToolDeclaration {
        name: "write".into(),
        description: "Create a file or replace all of it. Missing folders are created.".into(),
        parameters: json!({
            "type": "object",
            "properties": { "path": { "type": "string" }, "content": { "type": "string" } },
            "required": ["path", "content"],
        }),
    }
}

pub(super) async fn call(tools: &Tools, args: Args) -> Outcome {
    tools.change("write", &args.path, |run| stage(run, &args)).await
}

async fn stage(run: Run, Args { path, content }: &Args) -> Outcome {
    masks::refuse(&run, path, &[content]).await?;
    let bytes: Arc<[u8]> = content.as_bytes().into();
    let write = || run.write(path, bytes.clone(), Position::Replace, None);
    let written = match (write().await, Path::new(path).parent()) {
        (Err(error), Some(folder)) if error.code() == "ENOENT" => {
            run.make_dir(folder, true, None).await.map_err(Failure::cannot("create the folder of", path))?;
            write().await
        }
        (written, _) => written,
    };
    written.map_err(Failure::cannot("write", path))?;
    Ok(Output::text(format!("Wrote {} to {path}.", count(content.len(), "byte"))))
}
