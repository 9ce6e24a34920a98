//! `list` and `info`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use moltbot_agent::plugins::{self, Listing, Standing};
use moltbot_config::Config;
use serde::Serialize;

use crate::records::{one_line, print, print_json};

#[derive(Default, Serialize)]
struct Row {
    id: String,
    /// `ready`, `disabled` or `broken`.
    status: &'static str,
    reason: Option<String>,
    file: PathBuf,
    origin: Option<String>,
    version: String,
    description: String,
    tools: Vec<String>,
    hooks: Vec<&'static str>,
    skills: Vec<String>,
    channel: bool,
    permissions: Vec<String>,
}

pub fn list(config: &Config, json: bool) -> anyhow::Result<ExitCode> {
    let rows: Vec<_> = plugins::list(config).into_iter().map(row).collect();
    if json {
        return print_json(&rows);
    }
    if rows.is_empty() {
        print("No plugins are installed. Add one with `moltbot plugins install FOLDER`.")?;
    }
    for Row { id, status, reason, file, description, .. } in rows {
        let detail = match reason {
            Some(reason) if status == "broken" => format!("{}: {reason}", file.display()),
            reason => reason.unwrap_or(description),
        };
        print(one_line(&format!("{id:<20} {status:<9} {detail}")))?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn info(config: &Config, id: &str, json: bool) -> anyhow::Result<ExitCode> {
    let listing = plugins::list(config).into_iter().find(|listing| listing.id == id);
    let row = row(listing.with_context(|| super::unknown(id))?);
    if json {
        return print_json(&row);
    }
    let state = plugins::state_dir(&config.paths, id);
    let mut fields = vec![
        ("Id", row.id),
        ("Version", row.version),
        ("About", row.description),
        ("Status", row.reason.map_or(row.status.to_owned(), |reason| format!("{}: {reason}", row.status))),
        ("File", row.file.display().to_string()),
        ("From", row.origin.unwrap_or_default()),
        ("Tools", row.tools.join(", ")),
        ("Hooks", row.hooks.join(", ")),
        ("Skills", row.skills.join(", ")),
    ];
    fields.extend(row.channel.then(|| ("Channel", format!("channels.{id}"))));
    fields.extend(state.is_dir().then(|| ("State", state.display().to_string())));
    fields.extend(row.permissions.into_iter().map(|permission| ("Asks to", permission)));
    for (name, value) in fields.iter().filter(|(_, value)| !value.is_empty()) {
        print(format_args!("{name:<9}{}", one_line(value)))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn row(Listing { id, file, manifest, origin, standing }: Listing) -> Row {
    let (status, reason) = match standing {
        Standing::Ready => ("ready", None),
        Standing::Disabled(setting) => ("disabled", Some(setting)),
        Standing::Broken(reason) => ("broken", Some(reason)),
    };
    let bare = Row { id, status, reason, file, origin, ..Row::default() };
    let Some(manifest) = manifest else { return bare };
    Row {
        tools: manifest.tools.keys().map(|tool| format!("{}__{tool}", manifest.id)).collect(),
        hooks: manifest.hooks.iter().map(|hook| hook.name()).collect(),
        skills: manifest.skills.iter().map(|folder| folder.display().to_string()).collect(),
        channel: manifest.channel.is_some(),
        permissions: manifest.permissions.iter().map(ToString::to_string).collect(),
        version: manifest.version,
        description: manifest.description,
        ..bare
    }
}
