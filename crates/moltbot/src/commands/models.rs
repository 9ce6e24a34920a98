//! `moltbot models`: which models can be used, and which one is. Nothing here asks a provider anything.

use std::process::ExitCode;

use moltbot_config::{AgentSettings, Config, ConfigFile, NoModel};
use moltbot_models::{Model, ThinkingLevel};
use serde_json::{Value, json};

use crate::records::{one_line, print, print_json};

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
    /// List the models in the config, and the default model of each provider whose key is set
    List {
        /// Also list the default models of the other providers
        #[arg(long)]
        all: bool,
    },
    /// Show the model, its fallbacks and the thinking level; exit 1 if one of the models cannot be used
    Status {
        /// The agent to show [default: the default agent]
        #[arg(long, value_name = "ID")]
        agent: Option<String>,
    },
    /// Make a model the default, in the config file
    Set {
        /// provider/model, a provider, or an alias
        model: String,
    },
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    match args.action.unwrap_or(Action::Status { agent: None }) {
        Action::List { all } => list(&config, all, args.json),
        Action::Status { agent: Some(id) } => status(&config, config.agent(&id)?, args.json),
        Action::Status { agent: None } => status(&config, config.default_agent(), args.json),
        Action::Set { model } => set(&config, &model, args.json),
    }
}

fn list(config: &Config, all: bool, as_json: bool) -> anyhow::Result<ExitCode> {
    let in_use = config.agents().iter().flat_map(|agent| {
        agent.model.iter().chain(&agent.models.fallbacks).chain(agent.models.by_thinking.values())
    });
    let named = in_use.chain(config.model_aliases.values()).map(|written| Row::named(config, written));
    let references = moltbot_models::references(&config.providers);
    let offered = references.iter().filter_map(|reference| {
        let row = Row::named(config, reference);
        let is_defined = reference.split_once('/').is_some_and(|(id, _)| config.providers.contains_key(id));
        (all || is_defined || row.model.as_ref().is_ok_and(|model| model.key.is_some())).then_some(row)
    });
    let mut rows: Vec<_> = named.chain(offered).collect();
    rows.sort_by(|a, b| a.name.cmp(&b.name));
    rows.dedup_by(|a, b| a.name == b.name);
    if as_json {
        return print_json(
            &json!({"count": rows.len(), "models": rows.iter().map(Row::json).collect::<Value>()}),
        );
    }
    if rows.is_empty() {
        print("No model is set up. `moltbot models list --all` shows the providers that Moltbot knows.")?;
    }
    let default = config.default_model().ok();
    let width = rows.iter().map(|row| row.name.chars().count()).max().unwrap_or(0);
    for row in &rows {
        let mark = if default.is_some() && row.model.as_ref().ok() == default.as_ref() { '*' } else { ' ' };
        print(one_line(&format!("{mark} {:width$}  {}", row.name, row.details())))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn status(config: &Config, agent: &AgentSettings, as_json: bool) -> anyhow::Result<ExitCode> {
    let written = agent.model.as_deref();
    let primary = Row::new(written.unwrap_or("none"), config.model(written));
    let fallbacks: Vec<_> =
        agent.models.fallbacks.iter().map(|written| Row::named(config, written)).collect();
    let routes =
        agent.models.by_thinking.iter().map(|(level, written)| (level.name(), Row::named(config, written)));
    let routes: Vec<_> = routes.collect();
    let thinking = agent.models.thinking_default.map(ThinkingLevel::name);

    let mut rows = vec![("Model".to_owned(), &primary)];
    rows.extend(fallbacks.iter().map(|row| ("Fallback".to_owned(), row)));
    rows.extend(routes.iter().map(|(level, row)| (format!("At {level}"), row)));
    if as_json {
        print_json(&json!({
            "agent": agent.id,
            "primary": primary.json(),
            "fallbacks": fallbacks.iter().map(Row::json).collect::<Value>(),
            "byThinking": routes.iter().map(|(level, row)| (*level, row.json())).collect::<Value>(),
            "thinkingDefault": thinking,
        }))?;
    } else {
        for (role, row) in &rows {
            print(one_line(&format!("{role:10}  {}  {}", row.name, row.details())))?;
        }
        print(format_args!("{:10}  {}", "Thinking", thinking.unwrap_or("each model's default")))?;
    }
    Ok(if rows.iter().all(|(_, row)| row.model.is_ok()) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn set(config: &Config, written: &str, as_json: bool) -> anyhow::Result<ExitCode> {
    anyhow::ensure!(!written.trim().is_empty(), "name a model, as provider/model");
    let name = config.model_named(written)?.to_string();
    let patch = json!({"agents": {"defaults": {"model": {"primary": name}}}});
    let draft = ConfigFile::read(config)?.patched(&patch.to_string())?;
    draft.save()?;
    let has_another = |agent: &&AgentSettings| agent.model.as_ref() != Some(&name);
    let unchanged: Vec<_> = draft.config.agents().iter().filter(has_another).map(|agent| &agent.id).collect();
    if as_json {
        return print_json(&json!({"model": name, "agentsWithTheirOwn": unchanged}));
    }
    print(one_line(&format!("The default model is now {name}.")))?;
    for id in unchanged {
        print(format_args!("The agent {id} keeps the model that it has in agents.list."))?;
    }
    Ok(ExitCode::SUCCESS)
}

struct Row {
    name: String,
    model: Result<Model, NoModel>,
}

impl Row {
    fn new(written: &str, model: Result<Model, NoModel>) -> Self {
        Self { name: model.as_ref().map_or_else(|_| written.to_owned(), Model::to_string), model }
    }

    fn named(config: &Config, written: &str) -> Self {
        Self::new(written, config.model_named(written))
    }

    fn details(&self) -> String {
        let model = match &self.model {
            Ok(model) => model,
            Err(error) => return error.reason.to_string().split_whitespace().collect::<Vec<_>>().join(" "),
        };
        let keys = match key_count(model) {
            0 => "no key".to_owned(),
            1 => "1 key".to_owned(),
            count => format!("{count} keys"),
        };
        let price = model.cost.map_or_else(
            || "no price".to_owned(),
            |cost| format!("${} in and ${} out per million", cost.input, cost.output),
        );
        format!("{}, {} tokens, {keys}, {price}", model.api.name(), model.context_window)
    }

    fn json(&self) -> Value {
        match &self.model {
            Err(error) => json!({"model": self.name, "usable": false, "error": error.reason.to_string()}),
            Ok(model) => json!({
                "model": self.name,
                "usable": true,
                "api": model.api.name(),
                "contextWindow": model.context_window,
                "images": model.reads_images,
                "keys": key_count(model),
                "cost": model.cost,
            }),
        }
    }
}

fn key_count(model: &Model) -> usize {
    model.key.iter().chain(&model.spare_keys).count()
}
