//! `moltbot changes`: what the agent has done to files.

use std::process::ExitCode;
use std::sync::Arc;

use moltbot_agent::Agents;
use moltbot_broker::{Changeset, UndoError};
use moltbot_config::Config;
use moltbot_store::changesets::{self, State};

use crate::records::{local_time, one_line, print, print_json, show_change};

/// How many of a changeset's files the list names.
const FILES_LISTED: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// Show this changeset in full, with its diff
    id: Option<i64>,
    /// List at most this many, newest first
    #[arg(long, default_value_t = 20, value_name = "N")]
    limit: u32,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(serde::Serialize)]
struct WithDiff {
    #[serde(flatten)]
    changeset: Changeset,
    diff: String,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let config = Arc::new(config);
    let agents = Agents::open(config.clone()).await?;
    let database = agents.broker().database();

    if let Some(id) = args.id {
        let changeset = changesets::get(database, id).await?.ok_or(UndoError::Unknown(id))?;
        let diff = changesets::diff(database, id).await?;
        if args.json {
            return print_json(&WithDiff { changeset, diff });
        }
        print(describe(&config, &changeset, usize::MAX))?;
        print(format_args!("\n{}", diff.trim_end_matches('\n')))?;
        return Ok(ExitCode::SUCCESS);
    }

    let latest: Vec<Changeset> = changesets::list(database, args.limit).await?;
    if args.json {
        return print_json(&latest);
    }
    if latest.is_empty() {
        print("The agent has changed no files.")?;
    }
    for changeset in &latest {
        print(describe(&config, changeset, FILES_LISTED))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn describe(config: &Config, changeset: &Changeset, most_files: usize) -> String {
    let Changeset { id, at, actor, state, changes, .. } = changeset;
    let mut heading = format!("{id}  {}  {}", local_time(config, *at), one_line(&actor.label));
    heading.extend(actor.session.as_ref().map(|session| format!("  in {session}")));
    if !actor.origins.is_empty() {
        heading += &format!("  after reading {}", actor.origins.join(", "));
    }
    heading += match state {
        State::Landed | State::Pending => "",
        State::Undone => "  (undone)",
        State::Interrupted => "  (interrupted)",
    };
    let mut lines = vec![heading];
    lines.extend(changes.iter().take(most_files).map(|change| show_change(config, change)));
    if changes.len() > most_files {
        lines.push(format!("and {} more", changes.len() - most_files));
    }
    lines.join("\n    ")
}
