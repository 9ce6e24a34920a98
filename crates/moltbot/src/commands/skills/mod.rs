//! `moltbot skills`: list, install and approve skills. A gateway sees each change at its next turn.

mod manage;
mod show;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use moltbot_agent::Agents;
use moltbot_agent::skills::Origin;
use moltbot_config::Config;

pub(super) use self::manage::confirm;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Whose skills, if not the default agent's
    #[arg(long, global = true)]
    agent: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the skills, and why any is not in use
    List {
        /// Only those in use
        #[arg(long)]
        eligible: bool,
    },
    /// Show one skill, with what it needs and asks for
    Info { name: String },
    /// List what keeps skills from use; exit 1 if one cannot be loaded
    Check,
    /// Install or update a skill. Nothing in it is run
    Install {
        /// A folder or a git URL
        source: String,
        /// The skill's folder within the source
        #[arg(long)]
        path: Option<PathBuf>,
        /// A branch or a tag
        #[arg(long = "ref")]
        reference: Option<String>,
        /// Approve the permissions that it asks for
        #[arg(long, short)]
        yes: bool,
    },
    /// Remove an installed skill, and what it was allowed
    Remove { name: String },
    /// Allow what a skill asks for, wherever it lies
    Approve {
        name: String,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Take back what a skill was allowed
    Revoke { name: String },
    /// Build an installed skill's programs from its flake.nix
    Build { name: String },
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let config = Arc::new(config);
    let agents = Agents::open(config.clone()).await?;
    let (catalog, paths) = (agents.skills(args.agent.as_deref()).await?, &config.paths);
    match args.action.unwrap_or(Action::List { eligible: false }) {
        Action::List { eligible } => return show::list(&catalog, eligible, args.json),
        Action::Info { name } => return show::info(&catalog, &name, args.json),
        Action::Check => return show::check(&catalog, args.json),
        Action::Install { source, path, reference, yes } => {
            let origin = Origin { place: &source, inner: path.as_deref(), reference: reference.as_deref() };
            let folder = manage::install(paths, origin, yes).await?;
            manage::tell_state(&*agents.skills(args.agent.as_deref()).await?, &folder)?;
        }
        Action::Remove { name } => manage::remove(paths, &catalog, &name)?,
        Action::Approve { name, yes } => manage::approve(paths, &catalog, &name, yes)?,
        Action::Revoke { name } => manage::revoke(paths, &catalog, &name)?,
        Action::Build { name } => manage::build(paths, &catalog, &name).await?,
    }
    Ok(ExitCode::SUCCESS)
}

fn unknown(name: &str) -> String {
    format!("no skill is called {name:?}; `moltbot skills list` shows them")
}
