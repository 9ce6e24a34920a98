//! `moltbot marks`: the notes and files that hold outside text.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, ensure};
use moltbot_agent::Agents;
use moltbot_broker::MarkedFile;
use moltbot_config::Config;
use serde_json::json;

use crate::records::{one_line, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the marked files, with the marked lines of each note
    List,
    /// Take the mark off a file that you have read, or off all in a folder
    Clear {
        /// From the current folder, or else from the workspace
        path: PathBuf,
    },
}

pub async fn run(Args { command, json }: Args, config: Config) -> anyhow::Result<ExitCode> {
    let workspace = config.default_agent().workspace.clone();
    let agents = Agents::open(Arc::new(config)).await?;
    let files = match &command {
        None | Some(Command::List) => agents.marked_files().await?,
        Some(Command::Clear { path }) => clear(&agents, path, &workspace).await?,
    };
    agents.shutdown().await?;
    if json {
        print_json(&Vec::from_iter(files.iter().map(row)))?;
    } else if files.is_empty() {
        print("No file is marked.")?;
    } else {
        let verb = if matches!(command, Some(Command::Clear { .. })) { "Cleared " } else { "" };
        files.iter().try_for_each(|file| show(verb, file))?;
    }
    Ok(ExitCode::SUCCESS)
}

async fn clear(agents: &Agents, path: &Path, workspace: &Path) -> anyhow::Result<Vec<MarkedFile>> {
    let resolved = path.canonicalize().or_else(|_| workspace.join(path).canonicalize());
    let resolved = resolved.with_context(|| format!("cannot find {}", path.display()))?;
    let files = agents.broker().marked_files(resolved).await?;
    ensure!(!files.is_empty(), "{} is not marked; `moltbot marks` lists what is", path.display());
    for MarkedFile { path, at, .. } in &files {
        let is_cleared = agents.broker().clear_mark(path.clone(), *at).await?;
        ensure!(is_cleared, "{} has just been written again, and stays marked", path.display());
    }
    Ok(files)
}

fn row(MarkedFile { path, at, origins, lines }: &MarkedFile) -> serde_json::Value {
    let lines = lines.as_ref().map(|lines| Vec::from_iter(lines.iter().map(|(_, line)| line)));
    json!({"path": path.to_string_lossy(), "at": at, "sources": origins, "lines": lines})
}

fn show(verb: &str, MarkedFile { path, origins, lines, .. }: &MarkedFile) -> anyhow::Result<()> {
    let sources = Vec::from_iter(origins.iter().map(ToString::to_string)).join(", ");
    print(one_line(&format!("{verb}{}, written after reading {sources}", path.display())))?;
    for (number, line) in lines.iter().flatten() {
        print(format_args!("{number:>5}: {}", one_line(line)))?;
    }
    Ok(())
}
