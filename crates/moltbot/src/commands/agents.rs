//! `moltbot agents`: the agents in the config.

use std::path::{self, PathBuf};
use std::process::ExitCode;

use moltbot_config::{AgentSettings, Config, ConfigFile};
use serde_json::{Value, json};

use crate::records::{one_line, print, print_json, show_path};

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
    /// List the agents, the default one first
    List,
    /// Add an agent to the config
    Add {
        id: String,
        /// What it calls itself
        #[arg(long)]
        name: Option<String>,
        /// Its folder [default: the default workspace's name, and -ID]
        #[arg(long, value_name = "DIR")]
        workspace: Option<PathBuf>,
        /// Its model, as provider/model or an alias [default: agents.defaults.model]
        #[arg(long)]
        model: Option<String>,
    },
    /// Take an agent and its bindings out of the config; its workspace and sessions stay on the disk
    Delete { id: String },
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    match args.action.unwrap_or(Action::List) {
        Action::List if args.json => {
            return print_json(
                &config.agents().iter().map(|agent| as_json(&config, agent)).collect::<Vec<_>>(),
            );
        }
        Action::List => config.agents().iter().try_for_each(|agent| print(as_line(&config, agent)))?,
        Action::Add { id, name, workspace, model } => {
            // In the file, a relative path would start at the config's folder.
            let workspace =
                workspace.map(|dir| if dir.starts_with("~") { Ok(dir) } else { path::absolute(dir) });
            let workspace = workspace.transpose()?.map(|dir| dir.to_string_lossy().into_owned());
            let has_model = model.is_some();
            let given = [("name", name), ("workspace", workspace), ("model", model)];
            let settings = given.into_iter().filter_map(|(key, value)| Some((key.to_owned(), json!(value?))));
            let draft = ConfigFile::read(&config)?.with_agent(&id, settings.collect())?;
            let agent = draft.config.agent(&id)?;
            if has_model {
                draft.config.model(agent.model.as_deref())?;
            }
            draft.save()?;
            if args.json {
                return print_json(&as_json(&draft.config, agent));
            }
            print(format!("Added {}", as_line(&draft.config, agent)))?;
        }
        Action::Delete { id } => {
            let agent = config.agent(&id)?;
            ConfigFile::read(&config)?.without_agent(&id)?.save()?;
            if args.json {
                return print_json(&as_json(&config, agent));
            }
            let [workspace, sessions] = [&agent.workspace, &config.paths.sessions_dir(&agent.id)]
                .map(|path| show_path(&config, path));
            print(format!("Deleted {}. Any files in {workspace} and {sessions} are kept.", agent.id))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn as_line(config: &Config, agent: &AgentSettings) -> String {
    let mark = if agent.id == config.default_agent().id { " (default)" } else { "" };
    let mut parts = vec![format!("{}{mark}", agent.id), show_path(config, &agent.workspace)];
    parts.extend(agent.model.clone());
    parts.extend(config.bindings_of(&agent.id).iter().map(|binding| format!("[{binding}]")));
    one_line(&parts.join("  "))
}

fn as_json(config: &Config, agent: &AgentSettings) -> Value {
    json!({
        "id": agent.id,
        "name": agent.name,
        "isDefault": agent.id == config.default_agent().id,
        "workspace": agent.workspace.to_string_lossy(),
        "model": agent.model,
        "bindings": config.bindings_of(&agent.id),
    })
}
