//! `moltbot setup`: creates the state folder, the gateway token and the workspaces. It never replaces a file.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use moltbot_agent::workspace::{self, Seeded};
use moltbot_config::Config;

#[derive(clap::Args)]
pub struct Args {
    /// Set up this folder as the default agent's workspace
    #[arg(long, value_name = "PATH")]
    workspace: Option<PathBuf>,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    prepare_state(&config)?;
    let Some(named) = args.workspace else {
        for agent in config.agents() {
            report(&agent.workspace, &workspace::seed(&agent.workspace, agent.skip_bootstrap)?)?;
        }
        return Ok(ExitCode::SUCCESS);
    };

    let folder = config.paths.absolute(&named)?;
    refuse_state_folder(&folder, &config)?;
    report(&folder, &workspace::seed(&folder, config.default_agent().skip_bootstrap)?)?;
    point_config_at(&folder, &config)?;
    Ok(ExitCode::SUCCESS)
}

/// Creates what a first start needs, and prints nothing if all of it was there.
pub fn ensure(config: &Config) -> anyhow::Result<()> {
    prepare_state(config)?;
    let agent = config.default_agent();
    let seeded = workspace::ensure(&agent.workspace, agent.skip_bootstrap)?;
    if !seeded.files.is_empty() {
        report(&agent.workspace, &seeded)?;
    }
    Ok(())
}

/// A workspace becomes a git repository, which the keys must stay out of.
pub fn refuse_state_folder(folder: &Path, config: &Config) -> anyhow::Result<()> {
    ensure!(folder != config.paths.state_dir(), "that folder holds Moltbot's config and keys; name another");
    Ok(())
}

fn prepare_state(config: &Config) -> Result<(), moltbot_config::Error> {
    config.paths.ensure_state_dir()?;
    config.gateway_token().map(drop)
}

fn report(folder: &Path, seeded: &Seeded) -> io::Result<()> {
    let added = match seeded.files.as_slice() {
        [] => "nothing to add".to_owned(),
        files => format!("added {}", files.join(", ")),
    };
    let repository = if seeded.repository { "; started a git repository" } else { "" };
    writeln!(io::stdout(), "Workspace {}: {added}{repository}.", folder.display())
}

/// Writes a first config, or says what to set in the one that is there.
fn point_config_at(folder: &Path, config: &Config) -> anyhow::Result<()> {
    let file = config.paths.config_file();
    let value = config_value(folder, config.paths.home())?;
    if !file.exists() {
        let text = format!(
            "{{\n  \"agents\": {{\n    \"defaults\": {{\n      \"workspace\": {value}\n    }}\n  }}\n}}\n"
        );
        create_config(file, &text).with_context(|| format!("cannot write {}", file.display()))?;
        writeln!(io::stdout(), "Wrote {}, which points at it.", file.display())?;
    } else if fs::canonicalize(folder).ok() != fs::canonicalize(&config.default_agent().workspace).ok() {
        let agent = config.default_agent();
        writeln!(
            io::stdout(),
            "The agent {} still uses {}. To switch, set agents.defaults.workspace to {value} in {}, \
             or the agent's own `workspace` if it has one.",
            agent.id,
            agent.workspace.display(),
            file.display(),
        )?;
    }
    Ok(())
}

/// The folder as a JSON string, starting with `~` where it can so that the config suits another machine.
pub fn config_value(folder: &Path, home: &Path) -> anyhow::Result<serde_json::Value> {
    let path = folder.strip_prefix(home).map_or_else(|_| folder.to_owned(), |rest| Path::new("~").join(rest));
    let text =
        path.to_str().context("a config cannot name this workspace, because its path is not Unicode")?;
    Ok(text.into())
}

/// Private from the start, since keys tend to be added to it.
fn create_config(file: &Path, text: &str) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(file)?.write_all(text.as_bytes())
}
