//! `moltbot backup`: saves the state folder and the workspaces to one file, and restores them.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::ensure;
use moltbot_agent::Agents;
use moltbot_backup::{Options, Report};
use moltbot_broker::explain_file;
use moltbot_config::Config;
use moltbot_gateway::Running;
use moltbot_policy::{Access, Principal, Verdict};
use tokio::task::spawn_blocking;

use crate::records::{local_time, one_line, print, print_json, show_path};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// Print the report as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write a backup; the gateway may be running
    Create {
        /// A new file, or a folder to put it in. The default is backups/ in the state folder
        #[arg(value_name = "PATH")]
        output: Option<PathBuf>,
    },
    /// Bring a backup back, on this machine or another; nothing is overwritten
    Restore {
        file: PathBuf,
        /// Check the whole file, say where it would go, and change nothing
        #[arg(long)]
        dry_run: bool,
        /// If the folders are not empty, keep what is in them under another name
        #[arg(long)]
        move_aside: bool,
        /// Put an agent's workspace in another folder; may be repeated
        #[arg(long = "workspace", value_name = "AGENT=DIR", value_parser = agent_and_folder)]
        workspaces: Vec<(String, PathBuf)>,
    },
}

impl Args {
    pub fn restores(&self) -> bool {
        matches!(self.action, Action::Restore { .. })
    }
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let config = Arc::new(config);
    let (report, verb) = match args.action {
        Action::Create { output } => (create(config.clone(), output).await?, "Saved"),
        Action::Restore { file, dry_run, move_aside, mut workspaces } => {
            for (_, folder) in &mut workspaces {
                *folder = config.paths.absolute(folder)?;
            }
            let options = Options { is_dry_run: dry_run, moves_aside: move_aside, workspaces };
            (restore(&config, file, options).await?, if dry_run { "Would restore" } else { "Restored" })
        }
    };
    if args.json {
        return print_json(&report);
    }
    let (megabytes, time) = (report.bytes as f64 / 1e6, local_time(&config, report.created_at));
    print(format_args!("{verb} {} files, {megabytes:.1} MB, as of {time}:", report.files))?;
    for folder in &report.folders {
        print(format_args!("    {}", show_path(&config, folder)))?;
    }
    for note in &report.notes {
        print(one_line(note))?;
    }
    let file = show_path(&config, &report.file);
    print(format_args!("The backup is {file}. It holds your keys, and is not encrypted."))?;
    Ok(ExitCode::SUCCESS)
}

async fn create(config: Arc<Config>, output: Option<PathBuf>) -> anyhow::Result<Report> {
    let names_a_folder = output.as_ref().is_some_and(|path| path.to_string_lossy().ends_with('/'));
    let output = output.map(|path| config.paths.absolute(&path)).transpose()?;
    if let Some(folder) = output.as_ref().filter(|_| names_a_folder) {
        ensure!(folder.is_dir(), "there is no folder {}", folder.display());
    }
    let agents = Agents::open(config.clone()).await?;
    let (saved, broker) = (config.clone(), agents.broker().clone());
    let mut report =
        spawn_blocking(move || moltbot_backup::create(&saved, &broker, output.as_deref())).await??;
    for agent in config.agents() {
        if can_read(&agents, &agent.id, &report.file).await? {
            report.notes.push(format!(
                "The agent {} may read this file, and so your keys. Move it, or add it to policy.fs.deny.",
                agent.id
            ));
        }
    }
    Ok(report)
}

async fn can_read(agents: &Agents, agent: &str, file: &Path) -> anyhow::Result<bool> {
    let lasting = agents.broker().lasting_grants(agent, None).await?;
    let policy = agents.policy(Some(agent), Principal::Owner).await?;
    Ok(explain_file(&policy, Access::Read, file, &lasting).1.verdict == Verdict::Allow)
}

async fn restore(config: &Config, file: PathBuf, options: Options) -> anyhow::Result<Report> {
    let (file, paths) = (config.paths.absolute(&file)?, config.paths.clone());
    ensure!(
        options.is_dry_run || Running::find(paths.state_dir()).await?.is_none(),
        "the gateway is running; stop it, restore, and start it again"
    );
    Ok(spawn_blocking(move || moltbot_backup::restore(&file, &paths, &options)).await??)
}

fn agent_and_folder(written: &str) -> Result<(String, PathBuf), String> {
    match written.split_once('=') {
        Some((agent, folder)) if !folder.is_empty() => Ok((agent.trim().to_lowercase(), folder.into())),
        _ => Err("expected an agent's id and a folder, such as main=~/clawd".to_owned()),
    }
}
