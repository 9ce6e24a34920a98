//! `moltbot memory`: search the agent's notes as it does.

use std::process::ExitCode;
use std::sync::Arc;

use moltbot_agent::{Agents, Findings, Indexed};
use moltbot_config::Config;
use moltbot_store::memory::Passage;
use serde_json::json;

use crate::records::{one_line, print, print_json};
use crate::terminal::tell;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// The agent whose notes to use, if not the default one
    #[arg(long, global = true, value_name = "ID")]
    agent: Option<String>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Find passages in MEMORY.md and memory/
    Search {
        /// Words to look for
        #[arg(required = true)]
        query: Vec<String>,
        /// How many passages to show
        #[arg(long, default_value_t = 6, value_name = "N")]
        max_results: usize,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Bring the index up to date, with all its vectors
    Index {
        /// Throw the index away and build it again
        #[arg(long)]
        force: bool,
    },
}

pub async fn run(Args { command, agent }: Args, config: Config) -> anyhow::Result<ExitCode> {
    let agents = Agents::open(Arc::new(config)).await?;
    let warn =
        |warnings: &[String]| warnings.iter().for_each(|warning| tell(format_args!("warning: {warning}")));
    match command {
        Command::Index { force } => {
            let Indexed { notes, warnings } = agents.index_memory(agent.as_deref(), force).await?;
            warn(&warnings);
            print(format_args!("Notes in the index: {notes}."))?;
        }
        Command::Search { query, max_results, json } => {
            let Findings { passages, warnings } =
                agents.search_memory(agent.as_deref(), &query.join(" "), max_results).await?;
            warn(&warnings);
            show(&passages, json)?;
        }
    }
    agents.shutdown().await?;
    Ok(ExitCode::SUCCESS)
}

fn show(passages: &[(Passage, f64)], json: bool) -> anyhow::Result<()> {
    if json {
        let rows = passages.iter().map(|(Passage { path, first_line, last_line, text }, score)| {
            json!({"path": path, "startLine": first_line, "endLine": last_line, "score": score, "snippet": text})
        });
        return print_json(&Vec::from_iter(rows)).map(drop);
    }
    if passages.is_empty() {
        print("No note matches.")?;
    }
    for (Passage { path, first_line, last_line, text }, _) in passages {
        print(format_args!(
            "{}:{first_line}-{last_line}\n    {}",
            one_line(path),
            text.replace('\n', "\n    ")
        ))?;
    }
    Ok(())
}
