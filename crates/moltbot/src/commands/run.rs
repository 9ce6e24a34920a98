//! `moltbot run`: one program under an agent's policy, with no model.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use anyhow::Context;
use moltbot_agent::{Agents, Error};
use moltbot_config::Config;
use moltbot_sandbox::{Failure, MAX_SOURCE_BYTES, Stream};

#[derive(clap::Args)]
pub struct Args {
    /// A TypeScript or JavaScript file
    file: PathBuf,
    /// The agent whose workspace and policy apply, if not the default one
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// Arguments for the program, after `--`
    args: Vec<String>,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let (path, source) = load(&args.file).with_context(|| format!("cannot read {}", args.file.display()))?;
    let agents = Agents::open(Arc::new(config)).await?;

    let lost_output = Arc::new(OnceLock::new());
    let first_error = lost_output.clone();
    let printer = Box::new(move |stream, bytes: &[u8]| match print(stream, bytes) {
        // A reader such as `head` may leave early, and the program still gets to finish its work.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => drop(first_error.set(error)),
        _ => {}
    });
    match agents.run_program(args.agent.as_deref(), &path, source, args.args, printer).await {
        Ok(()) => match lost_output.get() {
            None => Ok(ExitCode::SUCCESS),
            Some(error) => anyhow::bail!("the program ran, but its output could not be written: {error}"),
        },
        // The program's own error is shown as Node would show it, not as one of Moltbot's.
        Err(Error::Program(Failure::Error(report))) => {
            writeln!(io::stderr(), "{report}")?;
            Ok(ExitCode::FAILURE)
        }
        Err(error) => Err(error.into()),
    }
}

/// The owner named this file, so reading it needs no grant. What it imports goes through the broker.
fn load(file: &Path) -> io::Result<(PathBuf, Vec<u8>)> {
    let mut source = Vec::new();
    File::open(file)?.take(MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut source)?;
    Ok((path::absolute(file)?, source))
}

fn print(stream: Stream, bytes: &[u8]) -> io::Result<()> {
    match stream {
        Stream::Stdout => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
        Stream::Stderr => io::stderr().write_all(bytes),
    }
}
