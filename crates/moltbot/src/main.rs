//! The `moltbot` command.

mod commands;
mod link;
mod records;
mod signals;
mod terminal;

use std::io;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use clap::{Parser, Subcommand};
use moltbot_config::{Config, Paths};
use tracing::Level;

use crate::commands::Command;

/// How long blocking work that is still under way may delay the exit.
const EXIT_TIME: Duration = Duration::from_secs(2);

/// A personal AI assistant that has no shell.
///
/// With no command, it sets up what is missing, starts the gateway and opens a chat.
#[derive(Parser)]
#[command(name = "moltbot", version)]
struct Cli {
    /// Use a separate config, state and workspace: ~/.moltbot-NAME and ~/clawd-NAME
    #[arg(long, global = true, value_name = "NAME")]
    profile: Option<String>,
    #[command(subcommand)]
    mode: Option<Mode>,
}

#[derive(Subcommand)]
enum Mode {
    #[command(flatten)]
    Command(Command),
    /// Serve sandboxed runs over standard input and output
    #[command(name = moltbot_agent::WORKER_ARGUMENT, hide = true)]
    Worker,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let command = match cli.mode {
        // A worker holds nothing, so it comes before the config and the runtime.
        Some(Mode::Worker) => return moltbot_sandbox::worker_main(),
        Some(Mode::Command(command)) => Some(command),
        None => None,
    };
    run(cli.profile.as_deref(), command).unwrap_or_else(|error| {
        // Whoever was reading has seen enough, as `head` does.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        terminal::tell(format_args!("error: {error:#}"));
        ExitCode::FAILURE
    })
}

fn run(profile: Option<&str>, command: Option<Command>) -> anyhow::Result<ExitCode> {
    let is_service = match command {
        Some(Command::Gateway(_)) => true,
        Some(_) => false,
        None => !terminal::is_interactive(),
    };
    tracing_subscriber::fmt()
        .with_writer(|| moltbot_agent::mask_log(io::stderr()))
        .with_target(false)
        .with_max_level(if is_service { Level::INFO } else { Level::WARN })
        .log_internal_errors(false)
        .init();

    let config = Config::load(Paths::resolve(profile)?)?;
    for warning in &config.warnings {
        terminal::tell(format_args!("warning: {warning}"));
    }

    let runtime = tokio::runtime::Runtime::new().context("cannot start")?;
    let outcome = runtime.block_on(commands::run(command, config));
    runtime.shutdown_timeout(EXIT_TIME);
    outcome
}
