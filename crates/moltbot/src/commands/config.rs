//! `moltbot config`: reading, changing and checking the config file. It also works on one that does not load.

use std::io;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use moltbot_config::{Config, ConfigFile, Diagnostic, Draft, Key, parse_json5};
use moltbot_gateway::Running;
use serde_json::{Value, json};

use crate::records::{one_line, print, print_json, show_path};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show a value with its secrets masked; exit 1 if it is not set
    Get {
        /// As in gateway.port or agents.list[0].id [default: the whole config]
        key: Option<Key>,
        /// Print text in quotes too
        #[arg(long)]
        json: bool,
    },
    /// Change one value, and nothing else in the file
    Set {
        /// As in gateway.port or agents.list[0].id
        key: Key,
        /// Text or JSON5; - reads it from standard input
        #[arg(allow_negative_numbers = true)]
        value: String,
        /// The value must be JSON5
        #[arg(long, visible_alias = "strict-json")]
        json: bool,
    },
    /// Take one key out of the file
    Unset {
        /// As in gateway.port or agents.list[0]
        key: Key,
    },
    /// Load the config and show what is wrong with it; exit 1 if it cannot be used
    Validate {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the config's JSON Schema
    Schema,
    /// Print the config file's path
    File,
}

impl Args {
    pub fn edits(&self) -> bool {
        matches!(self.action, Action::Set { .. } | Action::Unset { .. })
    }
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let file = || ConfigFile::read(&config);
    match args.action {
        Action::Get { key, json } => {
            let value = file()?.get(key.as_ref())?;
            match value
                .with_context(|| format!("{} is not set", key.map(|it| it.to_string()).unwrap_or_default()))?
            {
                Value::String(text) if !json => print(text)?,
                value => return print_json(&value),
            }
        }
        Action::Set { key, value, json } => {
            let text = if value == "-" { piped_value()? } else { value };
            let value = if json { parse_json5(&text)? } else { key.parse_value(&text)? };
            save(&format!("Set {key}"), file()?.set(&key, &value).context("nothing was changed")?, &config)
                .await?;
        }
        Action::Unset { key } => match file()?.unset(&key).context("nothing was changed")? {
            Some(draft) => save(&format!("Removed {key}"), draft, &config).await?,
            None => print(format_args!("{key} is not set."))?,
        },
        Action::Validate { json } => return validate(&config, json),
        Action::Schema => return print_json(&moltbot_config::json_schema()),
        Action::File => print(config.paths.config_file().display())?,
    }
    Ok(ExitCode::SUCCESS)
}

fn piped_value() -> anyhow::Result<String> {
    let text = io::read_to_string(io::stdin()).context("cannot read the value")?;
    let text = text.trim_start_matches('\u{feff}').trim();
    ensure!(!text.is_empty(), "standard input has no value, so nothing was changed");
    Ok(text.to_owned())
}

async fn save(done: &str, draft: Draft, before: &Config) -> anyhow::Result<()> {
    draft.save()?;
    // Lines move, so a warning is known by what it says.
    let is_old =
        |new: &Diagnostic| before.warnings.iter().any(|old| old.key == new.key && old.message == new.message);
    for warning in draft.config.warnings.iter().filter(|warning| !is_old(warning)) {
        terminal::tell(format_args!("warning: {warning}"));
    }
    print(one_line(&format!("{done} in {}.", show_path(before, before.paths.config_file()))))?;
    let waits = !before.reloads() || !draft.config.needing_restart_since(before).is_empty();
    if waits && Running::find(before.paths.state_dir()).await?.is_some() {
        print("The running gateway needs a restart for this.")?;
    }
    Ok(())
}

fn validate(config: &Config, as_json: bool) -> anyhow::Result<ExitCode> {
    let checked = ConfigFile::read(config).and_then(|file| file.check());
    let path = config.paths.config_file();
    let warnings: Vec<_> =
        checked.iter().flat_map(|config| &config.warnings).map(ToString::to_string).collect();
    if as_json {
        let issues = Vec::from_iter(checked.as_ref().err().map(ToString::to_string));
        print_json(
            &json!({"valid": issues.is_empty(), "path": path.to_string_lossy(), "issues": issues, "warnings": warnings}),
        )?;
        return Ok(if issues.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    }
    checked?;
    warnings.iter().for_each(|warning| terminal::tell(format_args!("warning: {warning}")));
    let verdict = match warnings.len() {
        _ if !path.exists() => "does not exist, so the defaults apply".to_owned(),
        0 => "is valid".to_owned(),
        1 => "is valid, with 1 warning".to_owned(),
        count => format!("is valid, with {count} warnings"),
    };
    print(format_args!("{} {verdict}.", show_path(config, path)))?;
    Ok(ExitCode::SUCCESS)
}
