//! `multi_edit`: a series of replacements in one file or several, all or none.

use std::path::PathBuf;

use moltbot_broker::{Position, Run};
use moltbot_models::ToolDeclaration;
use serde::Deserialize;
use serde_json::json;

use super::edit::{self, Edit, MAX_EDITS};
use super::output::{Failure, Outcome, Output, count};
use super::read::{self, MAX_WHOLE_BYTES};
use super::{Tools, masks};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Args {
    #[serde(alias = "file_path")]
    path: Option<String>,
    edits: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Step {
    #[serde(alias = "file_path", alias = "file")]
    path: Option<String>,
    #[serde(alias = "old_string")]
    old_text: String,
    #[serde(alias = "new_string")]
    new_text: String,
}

/// One file, however its edits spell its path.
struct Draft<'a> {
    path: &'a str,
    real_path: PathBuf,
    original: String,
    text: String,
}

pub(super) fn declaration() -> ToolDeclaration {
    let text = json!({ "type": "string" });
    ToolDeclaration {
        name: "multi_edit".into(),
        description:
            "Make edits in one file or several, all or none. Each applies to the result of those before."
                .into(),
        parameters: json!({
            "type": "object",
            "properties": {
                "path": { "type": "string", "description": "For edits that name none" },
                "edits": {
                    "type": "array",
                    "items": {
                        "type": "object",
                        "properties": { "path": text, "oldText": text, "newText": text },
                        "required": ["oldText", "newText"],
                    },
                },
            },
            "required": ["edits"],
        }),
    }
}

pub(super) async fn call(tools: &Tools, args: Args) -> Outcome {
    if !(1..=MAX_EDITS).contains(&args.edits.len()) {
        return Err(Failure::invalid(format!("multi_edit takes 1 to {MAX_EDITS} edits. Use run for more.")));
    }
    let mut paths = Vec::new();
    for (index, step) in args.edits.iter().enumerate() {
        // Some models fill in every parameter, the unused ones with nothing.
        let path = [&step.path, &args.path].into_iter().flatten().find(|path| !path.is_empty());
        paths.push(path.ok_or_else(|| Failure::invalid(format!("edits[{index}] needs a path.")))?.as_str());
    }
    let label = if paths.iter().all(|path| *path == paths[0]) { paths[0] } else { "several files" };
    let stage = |run| stage(run, &paths, &args.edits);
    tools.change("multi_edit", label, stage).await
}

async fn stage(run: Run, paths: &[&str], steps: &[Step]) -> Outcome {
    let drafts = draft(&run, paths, steps).await?;
    for (index, Draft { path, text, .. }) in drafts.iter().enumerate() {
        if let Err(error) = run.write(path, text.clone(), Position::Replace, None).await {
            // A calling program may catch this and go on to commit.
            for Draft { path, original, .. } in drafts.iter().take(index) {
                run.write(path, original.clone(), Position::Replace, None).await?;
            }
            return Err(Failure::cannot("edit", path)(error));
        }
    }
    let names: Vec<_> = drafts.iter().map(|draft| draft.path).collect();
    Ok(Output::text(format!("Made {} in {}.", count(steps.len(), "replacement"), names.join(", "))))
}

/// Makes every edit in memory.
async fn draft<'a>(run: &Run, paths: &[&'a str], steps: &[Step]) -> Result<Vec<Draft<'a>>, Failure> {
    let mut drafts: Vec<Draft<'_>> = Vec::new();
    for (index, (&path, Step { old_text, new_text, .. })) in paths.iter().zip(steps).enumerate() {
        masks::refuse(run, path, &[old_text, new_text]).await?;
        let real_path = run.real_path(path).await.map_err(Failure::cannot("edit", path))?;
        let at = drafts.iter().position(|draft| draft.real_path == real_path).unwrap_or(drafts.len());
        if at == drafts.len() {
            let original = read::whole_text(run, "edit", path).await?;
            drafts.push(Draft { path, real_path, text: original.clone(), original });
            if drafts.iter().map(|draft| draft.original.len() as u64).sum::<u64>() > MAX_WHOLE_BYTES {
                let message = format!("These files are over {} MB together. Use run.", MAX_WHOLE_BYTES >> 20);
                return Err(Failure { code: "EFBIG", message });
            }
        }
        let edit = Edit { old_text: old_text.clone(), new_text: new_text.clone() };
        let edited = edit::apply_aside(std::mem::take(&mut drafts[at].text), vec![edit]).await;
        drafts[at].text = edited.map_err(|problem| {
            Failure::invalid(format!("No file was changed. edits[{index}], in {path}: {problem}"))
        })?;
    }
    Ok(drafts)
}
