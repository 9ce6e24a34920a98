//! `moltbot plugins`: list, install and switch plugins. A gateway sees each change at its next turn.

mod show;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use moltbot_agent::plugins::{self, Plugin, Staged};
use moltbot_agent::skills::Origin;
use moltbot_config::{Config, ConfigFile};
use serde_json::json;

use super::skills::confirm;
use crate::records::print;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the plugins, and why any is not in use
    List,
    /// Show what one plugin adds, and what it may do
    Info { id: String },
    /// Install or update a plugin. Nothing in it is run
    Install {
        /// A folder or a git URL
        source: String,
        /// The plugin's folder within the source
        #[arg(long)]
        path: Option<PathBuf>,
        /// A branch or a tag
        #[arg(long = "ref")]
        reference: Option<String>,
        /// Approve the permissions that it asks for
        #[arg(long, short)]
        yes: bool,
    },
    /// Remove a plugin, its state and what it was allowed
    #[command(alias = "uninstall")]
    Remove { id: String },
    /// Switch a plugin on again
    Enable { id: String },
    /// Switch a plugin off, and keep its state
    Disable { id: String },
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    match args.action.unwrap_or(Action::List) {
        Action::List => return show::list(&config, args.json),
        Action::Info { id } => return show::info(&config, &id, args.json),
        Action::Install { source, path, reference, yes } => {
            let origin = Origin { place: &source, inner: path.as_deref(), reference: reference.as_deref() };
            install(&config, origin, yes).await?;
        }
        Action::Remove { id } => {
            plugins::remove(&config.paths, &id)?;
            print(format_args!("Removed {id}, and its state."))?;
        }
        Action::Enable { id } => {
            let config = switch(&config, &id, true)?;
            print(format_args!("Enabled {id}."))?;
            tell_state(&config, &id)?;
        }
        Action::Disable { id } => {
            switch(&config, &id, false)?;
            print(format_args!("Disabled {id}."))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn install(config: &Config, origin: Origin<'_>, yes: bool) -> anyhow::Result<()> {
    config.paths.ensure_state_dir()?;
    let staged = Staged::fetch(&config.paths, origin).await.context("nothing was installed")?;
    let (id, folder) = (staged.manifest.id.clone(), staged.folder.clone());
    let (heading, done) = match staged.is_update() {
        true => (format!("This update of {id} asks for more"), "Updated"),
        false => (format!("{id} asks for permissions"), "Installed"),
    };
    confirm(&format!("{heading}. With no question, its code could:"), &staged.new_powers(), yes)
        .context("nothing was installed")?;
    staged.install()?;
    print(format_args!("{done} {id} in {}.", folder.display()))?;
    tell_state(config, &id)
}

/// Returns the config as it is afterwards.
fn switch(config: &Config, id: &str, enabled: bool) -> anyhow::Result<Config> {
    ensure!(Plugin::is_installed(config, id), unknown(id));
    let patch = json!({ "plugins": { "entries": { id: { "enabled": enabled } } } });
    let draft = ConfigFile::read(config)?.patched(&patch.to_string())?;
    draft.save()?;
    Ok(draft.config)
}

/// Says what is still to do before the plugin works.
fn tell_state(config: &Config, id: &str) -> anyhow::Result<()> {
    let has_account = config.channels.accounts.iter().any(|account| account.key.app == id);
    match Plugin::load(config, id) {
        Err(reason) => print(format_args!("It is not in use yet: {reason}."))?,
        Ok(plugin) if plugin.manifest.channel.is_some() && !has_account => {
            print(format_args!("To start its channel, add {id:?}: {{}} under `channels` in the config."))?;
        }
        Ok(_) => {}
    }
    Ok(())
}

fn unknown(id: &str) -> String {
    format!("no plugin called {id:?} is installed; `moltbot plugins list` shows them")
}
