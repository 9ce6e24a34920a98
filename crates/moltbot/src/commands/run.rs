//! `moltbot run`: one program under an agent's policy, with no model.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use anyhow::Context;
use moltbot_agent::{Agents, Error, FailedRun, Launch};
use moltbot_broker::Preview;
use moltbot_config::Config;
use moltbot_policy::Principal;
use moltbot_sandbox::{Failure, MAX_MODULE_BYTES, MAX_SOURCE_BYTES, Program, Stream};

use crate::records::show_change;
use crate::terminal::{self, tell};

#[derive(clap::Args)]
pub struct Args {
    /// A .ts, .js, .mbt or .wasm file
    file: PathBuf,
    /// The agent whose workspace and policy apply, if not the default one
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// Show what it would change, and change, send and start nothing
    #[arg(long)]
    dry_run: bool,
    /// Run it as a guest's program would be run
    #[arg(long)]
    guest: bool,
    /// Arguments for the program, after `--`
    args: Vec<String>,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let (path, source) = load(&args.file).with_context(|| format!("cannot read {}", args.file.display()))?;
    let config = Arc::new(config);
    let agents = Agents::open(config.clone()).await?;
    if let Some(approver) = terminal::approver() {
        agents.broker().set_approver(approver);
    }

    let lost_output = Arc::new(OnceLock::new());
    let first_error = lost_output.clone();
    let printer = Box::new(move |stream, bytes: &[u8]| match print(stream, bytes) {
        // A reader such as `head` may leave early, and the program still gets to finish its work.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => drop(first_error.set(error)),
        _ => {}
    });
    let principal = if args.guest { Principal::Guest } else { Principal::Owner };
    let launch = Launch { agent: args.agent, principal, path, source, args: args.args };
    let outcome = if args.dry_run {
        agents.preview_program(launch, printer).await.map(|preview| show(&config, &preview))
    } else {
        agents.run_program(launch, printer).await.map(drop)
    };
    let flushed = agents.shutdown().await;

    if let Err(FailedRun { error, effects }) = outcome {
        match error {
            // The program's own error is shown as Node would show it, not as one of Moltbot's.
            Error::Program(Failure::Error(report)) => tell(report),
            error => tell(format_args!("error: {:#}", anyhow::Error::from(error))),
        }
        if !effects.is_empty() {
            tell(effects);
        }
        return Ok(ExitCode::FAILURE);
    }
    flushed?;
    match lost_output.get() {
        None => Ok(ExitCode::SUCCESS),
        Some(error) => anyhow::bail!("the program ran, but its output could not be written: {error}"),
    }
}

/// On standard error, as standard output is the program's alone.
fn show(config: &Config, Preview { changes, diff }: &Preview) {
    if changes.is_empty() {
        return tell("Dry run: it would change no file.");
    }
    tell("Dry run: nothing was changed. It would have");
    for change in changes {
        tell(format_args!("    {}", show_change(config, change)));
    }
    tell(format_args!("\n{}", diff.trim_end_matches('\n')));
}

/// The owner named this file, so reading it needs no grant. What it imports goes through the broker.
fn load(file: &Path) -> io::Result<(PathBuf, Vec<u8>)> {
    let mut source = Vec::new();
    let most = if Program::is_module(file) { MAX_MODULE_BYTES } else { MAX_SOURCE_BYTES };
    File::open(file)?.take(most as u64 + 1).read_to_end(&mut source)?;
    Ok((path::absolute(file)?, source))
}

fn print(stream: Stream, bytes: &[u8]) -> io::Result<()> {
    match stream {
        Stream::Stdout => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
        Stream::Stderr => io::stderr().write_all(bytes),
    }
}
