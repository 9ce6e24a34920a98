//! `moltbot security audit`: what the agents, and each kind of sender, can reach.
//!
//! Lists come from the compiled policy and the database, and verdicts from the functions that decide real
//! requests, so that the audit cannot drift from what is enforced.

mod agent;
mod extensions;
mod probes;
mod senders;
mod ways_in;

use std::fmt::Display;
use std::process::ExitCode;
use std::sync::Arc;

use moltbot_agent::Agents;
use moltbot_config::Config;
use serde::Serialize;
use serde_json::json;

use super::findings::{self, Finding};
use crate::records::{one_line, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Say what the agent and each kind of sender can reach; exit 1 if a setting is dangerous
    Audit {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

#[derive(Default)]
struct Audit {
    sections: Vec<Section>,
    risks: Vec<Finding>,
}

#[derive(Serialize)]
struct Section {
    id: String,
    title: String,
    lines: Vec<String>,
}

pub async fn run(
    Args { command: Command::Audit { json } }: Args,
    config: Config,
) -> anyhow::Result<ExitCode> {
    let config = Arc::new(config);
    let agents = Agents::open(config.clone()).await?;
    let (database, masker) = (agents.broker().database(), agents.broker().masker());
    let mut audit = Audit::default();
    for settings in config.agents() {
        agent::describe(&mut audit, &agents, settings).await?;
    }
    agent::outside_text(&mut audit, &config);
    senders::describe(&mut audit, &config, database).await?;
    ways_in::describe(&mut audit, &config, database).await?;
    extensions::describe(&mut audit, &config);

    let Audit { mut sections, mut risks } = audit;
    risks.iter_mut().for_each(|risk| risk.mask(masker));
    for line in sections.iter_mut().flat_map(|section| &mut section.lines) {
        *line = masker.mask(line).into_owned();
    }
    if json {
        print_json(&json!({"ok": findings::is_well(&risks), "sections": sections, "findings": risks}))?;
    } else {
        for Section { title, lines, .. } in &sections {
            print(title)?;
            lines.iter().try_for_each(|line| print(format_args!("  {}", one_line(line))))?;
            print("")?;
        }
        risks.iter().try_for_each(Finding::show)?;
        print(findings::tally(&risks))?;
    }
    Ok(findings::exit_status(&risks))
}

impl Audit {
    fn begin(&mut self, id: impl Into<String>, title: impl Into<String>) {
        self.sections.push(Section { id: id.into(), title: title.into(), lines: Vec::new() });
    }

    /// Adds a line to the latest section.
    fn say(&mut self, line: impl Display) {
        if let Some(section) = self.sections.last_mut() {
            section.lines.push(line.to_string());
        }
    }

    /// Says `label` and the items, unless there are none.
    fn list(&mut self, label: &str, items: impl IntoIterator<Item = impl Display>) {
        let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
        if !items.is_empty() {
            self.say(format_args!("{label}: {}.", items.join(", ")));
        }
    }

    /// Says `line` if the latest section is still empty.
    fn or_else(&mut self, line: &str) {
        if self.sections.last().is_some_and(|section| section.lines.is_empty()) {
            self.say(line);
        }
    }

    fn warn(&mut self, id: &'static str, message: impl Display, remedy: impl Display) {
        self.risks.push(Finding::warning(id, one_line(&message.to_string()), remedy));
    }

    fn alarm(&mut self, id: &'static str, message: impl Display, remedy: impl Display) {
        self.risks.push(Finding::problem(id, one_line(&message.to_string()), remedy));
    }
}
