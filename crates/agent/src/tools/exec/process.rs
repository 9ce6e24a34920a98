//! `process`: the background jobs of a session.

use std::time::Duration;

use moltbot_broker::native::{self, Job};
use moltbot_models::ToolDeclaration;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::tools::Tools;
use crate::tools::output::{Failure, Outcome, Output};
use crate::tools::printed::Printed;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(in crate::tools) struct Args {
    action: Action,
    /// The job's number, or that number as text.
    session_id: Option<Value>,
    #[serde(alias = "text")]
    data: Option<String>,
    eof: Option<bool>,
    /// The lines of a log to skip. Without it, `limit` counts from the end.
    offset: Option<usize>,
    limit: Option<usize>,
    /// How many milliseconds `poll` waits for the job to end.
    timeout: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    List,
    Poll,
    Log,
    Write,
    Kill,
}

pub(in crate::tools) fn declaration() -> ToolDeclaration {
    ToolDeclaration {
        name: "process".into(),
        description: "Manage exec's background jobs.".into(),
        parameters: json!({
            "type": "object",
            "properties": {
                "action": { "type": "string", "enum": ["list", "poll", "log", "write", "kill"] },
                "sessionId": { "type": "string" },
                "data": { "type": "string" },
                "eof": { "type": "boolean" },
                "timeout": { "type": "integer", "description": "ms to wait in poll" },
            },
            "required": ["action"],
        }),
    }
}

pub(in crate::tools) async fn call(tools: &Tools, args: Args) -> Outcome {
    let run = tools.begin("process", "");
    let job = || -> Result<Job, Failure> { Ok(run.job(args.job_id()?)?) };
    let text = match args.action {
        Action::List => match &run.jobs()[..] {
            [] => "There are no jobs.".to_owned(),
            jobs => jobs.iter().map(|job| summary(job, job.codes())).collect::<Vec<_>>().join("\n"),
        },
        Action::Poll => {
            let job = job()?;
            let patience = Duration::from_millis(args.timeout.unwrap_or(0)).min(run.policy().limits().time);
            tools
                .unless_stopped(async { Ok(tokio::time::timeout(patience, job.wait()).await.is_ok()) })
                .await?;
            report(&job, job.poll(), None, None)
        }
        Action::Log => {
            job().map(|job| report(&job, job.log(), args.offset, args.limit.filter(|lines| *lines > 0)))?
        }
        Action::Write => {
            let eof = args.eof.unwrap_or(false);
            let (id, data) = (args.job_id()?, args.data.clone().unwrap_or_default());
            tools.unless_stopped(async { Ok(run.write_job(id, data.into(), eof).await?) }).await?;
            if eof { "Sent, and the input is closed." } else { "Sent." }.to_owned()
        }
        Action::Kill => {
            let job = job()?;
            job.kill().await;
            report(&job, job.poll(), None, None)
        }
    };
    run.mark_by_jobs();
    tools.absorb(&run);
    Ok(Output::text(text))
}

impl Args {
    fn job_id(&self) -> Result<u32, Failure> {
        let id = self.session_id.as_ref().and_then(|id| match id {
            Value::String(text) => text.trim().parse().ok(),
            other => other.as_u64()?.try_into().ok(),
        });
        id.ok_or_else(|| Failure::invalid("sessionId must be a job's number. The action list shows them."))
    }
}

fn report(job: &Job, output: native::Output, offset: Option<usize>, limit: Option<usize>) -> String {
    let bytes = [output.stdout, output.stderr].concat();
    let lines: Vec<_> = bytes.split_inclusive(|byte| *byte == b'\n').collect();
    let limit = limit.unwrap_or(usize::MAX);
    let mut printed = Printed::default();
    for line in lines.iter().skip(offset.unwrap_or(lines.len().saturating_sub(limit))).take(limit) {
        printed.push(line);
    }
    let parts = [
        if output.truncated { "[Earlier output was dropped.]" } else { "" },
        &printed.into_text(),
        if output.timed_out { "[It was stopped at its timeout.]" } else { "" },
        &summary(job, Some(output.codes)),
    ];
    parts.map(str::trim_end).into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

fn summary(job: &Job, codes: Option<Vec<i32>>) -> String {
    let state = match codes.unwrap_or_default().last() {
        Some(code) => format!("ended with exit code {code} after"),
        None => "has been running for".to_owned(),
    };
    format!("Job {} {state} {} s: {}", job.id(), job.elapsed().as_secs(), job.command_line())
}
