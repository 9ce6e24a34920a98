//! `exec`: a command line, which a worker parses and runs as one more kind of program.

pub(super) mod process;

use std::collections::BTreeMap;
use std::time::Duration;

use moltbot_models::ToolDeclaration;
use moltbot_sandbox::{CommandLine, Kind, Program};
use serde::Deserialize;
use serde_json::json;

use super::output::{Failure, Outcome};
use super::{Tools, run};

/// How much of a command line names its run in the audit log and the list of changes.
const LABEL_CHARS: usize = 80;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Args {
    command: String,
    #[serde(alias = "cwd")]
    workdir: Option<String>,
    env: Option<BTreeMap<String, String>>,
    #[serde(alias = "timeoutSeconds")]
    timeout: Option<f64>,
    background: Option<bool>,
    yield_ms: Option<u64>,
    // The peer's other arguments, accepted as long as they ask for nothing.
    pty: Option<bool>,
    elevated: Option<bool>,
    host: Option<String>,
    node: Option<String>,
    security: Option<String>,
    ask: Option<String>,
}

pub(super) fn declaration() -> ToolDeclaration {
    ToolDeclaration {
        name: "exec".into(),
        description: "Run a simple command line: pipes, &&, redirects, globs, $VAR, $(…), curl. \
                      For loops and logic use run."
            .into(),
        parameters: json!({
            "type": "object",
            "properties": {
                "command": { "type": "string" },
                "workdir": { "type": "string" },
                "timeout": { "type": "number", "description": "Seconds" },
                "background": { "type": "boolean" },
            },
            "required": ["command"],
        }),
    }
}

pub(super) async fn call(tools: &Tools, args: Args) -> Outcome {
    if let Some(reason) = args.obstacle() {
        return Err(Failure::invalid(format!("Nothing was run. {reason}")));
    }
    // Some models fill in every parameter, the unused ones with nothing or 0.
    let timeout = args.timeout.filter(|seconds| *seconds != 0.0).map(Duration::try_from_secs_f64).transpose();
    let places = tools.scope.policy.places();
    let workdir = args.workdir.filter(|folder| !folder.is_empty());
    let options = CommandLine {
        workdir: workdir.map(|folder| places.absolute(folder.as_ref()).to_string_lossy().into_owned()),
        exports: args.env.unwrap_or_default(),
        timeout: timeout.map_err(|_| Failure::invalid("timeout must be a positive number of seconds."))?,
        background: args.background.unwrap_or(false),
        yield_after: args.yield_ms.filter(|ms| *ms > 0).map(Duration::from_millis),
    };
    let first_line = args.command.trim_start().lines().next().unwrap_or_default();
    let label: String = tools.scope.broker.masker().mask(first_line).chars().take(LABEL_CHARS).collect();
    let program = Program {
        kind: Kind::CommandLine(options),
        source: args.command.into(),
        ..tools.scope.surroundings.clone()
    };
    run::report(tools, tools.begin("exec", &label), program).await
}

impl Args {
    fn obstacle(&self) -> Option<&'static str> {
        let given = |value: &Option<String>| value.as_deref().is_some_and(|value| !value.is_empty());
        if self.command.trim().is_empty() {
            Some("command is empty.")
        } else if self.pty == Some(true) {
            Some("exec has no terminal. Leave out pty, and use the program's non-interactive form.")
        } else if self.elevated == Some(true) || given(&self.security) || given(&self.ask) {
            Some("The owner's policy decides what a command may do. Leave out elevated, security and ask.")
        } else if given(&self.node)
            || !matches!(self.host.as_deref(), None | Some("" | "gateway" | "sandbox"))
        {
            Some("exec runs on this machine only. Leave out host and node.")
        } else {
            None
        }
    }
}
