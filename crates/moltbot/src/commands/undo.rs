//! `moltbot undo`: puts back what a changeset replaced.

use std::process::ExitCode;
use std::sync::Arc;

use moltbot_agent::Agents;
use moltbot_broker::{UndoError, Undone};
use moltbot_config::Config;

use crate::records::{one_line, print, show_change, show_path};

#[derive(clap::Args)]
pub struct Args {
    /// A number from `moltbot changes`. The default is the latest changeset that still stands
    id: Option<i64>,
    /// Overwrite files that have been edited since. The edits are kept in the undo's own changeset
    #[arg(long)]
    force: bool,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let config = Arc::new(config);
    let agents = Agents::open(config.clone()).await?;
    match agents.broker().undo(args.id, args.force).await {
        Ok(Undone { changeset, undo }) => {
            print(format_args!("Undid changeset {} ({}).", changeset.id, one_line(&changeset.actor.label)))?;
            for change in &undo.changes {
                print(format_args!("    {}", show_change(&config, change)))?;
            }
            print(format_args!("`moltbot undo {}` takes this back.", undo.id))?;
            Ok(ExitCode::SUCCESS)
        }
        Err(UndoError::LaterEdits { id, paths }) => {
            let paths: Vec<_> = paths.iter().map(|path| show_path(&config, path)).collect();
            anyhow::bail!(
                "nothing was undone, because these have changed since changeset {id}:\n    {}\n\
                 `moltbot undo {id} --force` overwrites them, and can itself be undone.",
                paths.join("\n    ")
            )
        }
        Err(error) => Err(error.into()),
    }
}
