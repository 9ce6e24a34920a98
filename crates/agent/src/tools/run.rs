//! `run`: a program in the sandbox, whose file changes land together if it succeeds.

use std::fmt::Write;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use moltbot_broker::{ChangeKind, Committed, Run};
use moltbot_models::ToolDeclaration;
use moltbot_policy::Places;
use moltbot_sandbox::{Limits, MAX_SOURCE_BYTES, Program};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Semaphore;

use super::output::{Failure, Outcome, Output};
use super::printed::Printed;
use super::{Parent, Tools};
use crate::Error;
use crate::bridge::{Bridge, Printer};

/// How many nested runs may be going on below one program, at all depths together.
const MAX_NESTED: usize = 8;
const MAX_LISTED_CHANGES: usize = 50;
/// What errors call a program that was given as `code`.
const INLINE_NAME: &str = "program.ts";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Args {
    code: Option<String>,
    #[serde(alias = "file_path")]
    path: Option<String>,
    /// Checked and no more, as one engine runs both languages.
    #[serde(rename = "language")]
    _language: Option<Language>,
    args: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Language {
    #[serde(alias = "ts")]
    TypeScript,
    #[serde(alias = "js")]
    JavaScript,
}

pub(super) fn declaration() -> ToolDeclaration {
    ToolDeclaration {
        name: "run".into(),
        description: "Run a TypeScript or JavaScript program and get what it prints. Write it as for Node: an ES \
                      module with top-level await, node:fs, node:path and node:os, but no npm packages or shell. \
                      Use it to list, search, move and compute. `await tools.NAME(args)` calls a tool. \
                      File changes are saved only if the program succeeds."
            .into(),
        parameters: json!({
            "type": "object",
            "properties": {
                "code": { "type": "string", "description": "The program" },
                "path": { "type": "string", "description": "A file to run, instead of code" },
                "args": { "type": "array", "items": { "type": "string" }, "description": "process.argv.slice(2)" },
            },
        }),
    }
}

pub(super) async fn call(tools: &Tools, args: Args) -> Outcome {
    // Some models fill in every parameter, the unused ones with nothing.
    let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
    let (run, path, source) = match (given(args.code), given(args.path)) {
        (Some(code), None) => (tools.begin("run", INLINE_NAME), INLINE_NAME.to_owned(), code.into_bytes()),
        (None, Some(path)) => {
            let run = tools.begin("run", &path);
            let read = async {
                run.read(&path, 0, Some(MAX_SOURCE_BYTES as u64 + 1))
                    .await
                    .map_err(Failure::cannot("run", &path))
            };
            let source = tools.unless_stopped(read).await?;
            let path = run.policy().places().absolute(path.as_ref()).to_string_lossy().into_owned();
            (run, path, source)
        }
        _ => {
            return Err(Failure::invalid(
                "run needs either code, the program's text, or path, but not both.",
            ));
        }
    };

    let printed = Arc::new(Mutex::new(Printed::default()));
    let collected = printed.clone();
    let printer: Printer =
        Box::new(move |_, bytes| collected.lock().unwrap_or_else(PoisonError::into_inner).push(bytes));
    let program =
        Program { source, path, args: args.args.unwrap_or_default(), ..tools.scope.surroundings.clone() };
    let ending = tools.execute(run, program, printer).await;
    let printed = std::mem::take(&mut *printed.lock().unwrap_or_else(PoisonError::into_inner)).into_text();

    match ending {
        Ok(committed) => {
            let changes =
                committed.as_ref().map(|committed| list_changes(committed, tools.scope.policy.places()));
            let text = match changes {
                // A program gets the very output, which it may want to parse.
                None if tools.parent.is_some() => printed,
                None if printed.trim().is_empty() => "The program finished and printed nothing.".to_owned(),
                changes => paragraphs(&[&printed, &changes.unwrap_or_default()]),
            };
            Ok(Output::text(text).with_changes(committed.as_ref()))
        }
        Err(error) => {
            let fate = if tools.parent.is_some() { "" } else { "No files were changed." };
            Err(Failure {
                code: "ERR_RUN_FAILED",
                message: paragraphs(&[&printed, &error.to_string(), fate]),
            })
        }
    }
}

impl Tools {
    /// Runs a program that the owner named, with no model.
    pub async fn run_program(
        &self,
        path: String,
        source: Vec<u8>,
        args: Vec<String>,
        printer: Printer,
    ) -> Result<(), Error> {
        let run = self.begin("run", &path);
        let program = Program { source, path, args, ..self.scope.surroundings.clone() };
        self.execute(run, program, printer).await.map(drop)
    }

    /// Runs a program in `run`, and commits unless that is the calling program's transaction.
    async fn execute(
        &self,
        run: Run,
        program: Program,
        printer: Printer,
    ) -> Result<Option<Committed>, Error> {
        let allowed = run.policy().limits();
        let memory_bytes = usize::try_from(allowed.memory_bytes).unwrap_or(usize::MAX);
        let limits = Limits { time: allowed.time, memory_bytes, ..Limits::default() };
        let (pool, stop) = (&self.scope.pool, self.scope.stop.clone());

        if let Some(parent) = &self.parent {
            let _place = parent.nested.try_acquire().map_err(|_| Error::TooManyNestedRuns(MAX_NESTED))?;
            pool.run_nested(program, limits, Arc::new(Bridge { run, tools: self.clone(), printer }), stop)
                .await?;
            return Ok(None);
        }
        let parent =
            Parent { run: run.clone(), nested: Semaphore::new(MAX_NESTED), changing: Default::default() };
        let tools = Self { scope: self.scope.clone(), parent: Some(Arc::new(parent)) };
        pool.run(program, limits, Arc::new(Bridge { run: run.clone(), tools, printer }), stop).await?;
        Ok(run.commit().await?)
    }
}

fn list_changes(committed: &Committed, places: &Places) -> String {
    let show = |path: &Path| match path.strip_prefix(&places.workspace) {
        Ok(inside) => inside.display().to_string(),
        Err(_) => places.show(path),
    };
    let mut list = "Files changed:".to_owned();
    for change in committed.changes.iter().take(MAX_LISTED_CHANGES) {
        let path = show(&change.path);
        let _ = match &change.kind {
            ChangeKind::Created => write!(list, "\n  created {path}"),
            ChangeKind::Modified => write!(list, "\n  modified {path}"),
            ChangeKind::Deleted => write!(list, "\n  deleted {path}"),
            ChangeKind::Moved { from } => write!(list, "\n  moved {} to {path}", show(from)),
        };
    }
    match committed.changes.len().saturating_sub(MAX_LISTED_CHANGES) {
        0 => list,
        more => format!("{list}\n  and {more} more"),
    }
}

fn paragraphs(parts: &[&str]) -> String {
    let parts: Vec<_> = parts.iter().map(|part| part.trim_end()).filter(|part| !part.is_empty()).collect();
    parts.join("\n\n")
}
