//! `list`, `info` and `check`.

use std::process::ExitCode;

use anyhow::Context;
use moltbot_agent::skills::{Catalog, slug};
use moltbot_gateway::skill_rows;
use moltbot_protocol::SkillStatus;

use crate::records::{one_line, print, print_json};

const SHOWN_CHARS: usize = 70;

pub fn list(catalog: &Catalog, only_eligible: bool, json: bool) -> anyhow::Result<ExitCode> {
    let mut rows = skill_rows(catalog);
    rows.retain(|row| row.eligible || !only_eligible);
    if json {
        return print_json(&rows);
    }
    rows.iter().try_for_each(print_row)?;
    Ok(ExitCode::SUCCESS)
}

pub fn check(catalog: &Catalog, json: bool) -> anyhow::Result<ExitCode> {
    let (ready, unready): (Vec<_>, Vec<_>) = skill_rows(catalog).into_iter().partition(|row| row.eligible);
    if json {
        print_json(&unready)?;
    } else {
        unready.iter().try_for_each(print_row)?;
        let broken = catalog.broken.len();
        print(format_args!(
            "{} ready, {} not in use, {broken} broken.",
            ready.len(),
            unready.len() - broken
        ))?;
    }
    Ok(if catalog.broken.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub fn info(catalog: &Catalog, name: &str, json: bool) -> anyhow::Result<ExitCode> {
    let row = skill_rows(catalog).into_iter().find(|row| slug(&row.name) == slug(name));
    let row = row.with_context(|| super::unknown(name))?;
    if json {
        return print_json(&row);
    }
    let needs = catalog.find(name).map(|skill| skill.manifest.requires.phrases()).unwrap_or_default();
    let mut fields = vec![
        ("Name", row.name),
        ("About", row.description),
        ("File", format!("{} ({})", row.file_path, row.source)),
        ("Homepage", row.homepage.unwrap_or_default()),
        ("State", row.reason.map_or("ready".to_owned(), |reason| format!("not in use: {reason}"))),
        ("Needs", needs.join(", ")),
    ];
    fields.extend(
        row.primary_env.map(|name| ("Key", format!("{name}, or skills.entries.{}.apiKey", row.skill_key))),
    );
    for permission in row.permissions {
        fields.push((if permission.approved { "May" } else { "Asks to" }, permission.text));
    }
    for (label, value) in fields.iter().filter(|(_, value)| !value.is_empty()) {
        print(format_args!("{label:<9} {}", one_line(value)))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn print_row(row: &SkillStatus) -> std::io::Result<()> {
    let (state, detail) = match (&row.reason, &row.error) {
        (Some(reason), Some(_)) => ("broken", reason.clone()),
        (Some(reason), None) => ("unused", reason.clone()),
        (None, _) => ("ready", row.description.chars().take(SHOWN_CHARS).collect()),
    };
    print(one_line(&format!("{:<24} {state:<6} {:<9} {detail}", row.name, row.source)))
}
