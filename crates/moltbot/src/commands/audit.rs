//! `moltbot audit`: what was requested, and what was decided.

use std::process::ExitCode;
use std::sync::Arc;

use moltbot_agent::Agents;
use moltbot_config::Config;
use moltbot_store::audit::{self, Filter, Line, Record};

use crate::records::{local_time, one_line, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// Show the latest N requests
    #[arg(long, default_value_t = 100, value_name = "N")]
    limit: u32,
    /// Only requests with this decision
    #[arg(long, value_parser = ["allow", "ask", "deny"])]
    verdict: Option<String>,
    /// Only this agent's requests
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// Only this session's requests
    #[arg(long, value_name = "KEY")]
    session_key: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let config = Arc::new(config);
    let agents = Agents::open(config.clone()).await?;
    let session = args.session_key.map(|key| agents.session_key(&key, args.agent.as_deref())).transpose()?;
    let filter = Filter {
        agent: args.agent.map(|agent| agent.to_lowercase()),
        session: session.map(|key| key.to_string()),
        verdict: args.verdict,
        ..Filter::default()
    };
    let records = audit::list(agents.broker().database(), filter, args.limit).await?;
    if args.json {
        return print_json(&records);
    }
    if records.is_empty() {
        print("There are no such requests.")?;
    }
    for by_one_actor in records.chunk_by(|a, b| a.actor == b.actor) {
        let actor = &by_one_actor[0].actor;
        let place = actor.session.as_deref().unwrap_or(&actor.agent);
        let origins = if actor.origins.is_empty() { "" } else { ", after reading " };
        print(one_line(&format!("{} in {place}{origins}{}", actor.label, actor.origins.join(", "))))?;
        for Record { line: Line { at, action, resource, verdict, reason }, .. } in by_one_actor {
            print(one_line(&format!(
                "    {}  {verdict:5}  {action} {resource}: {reason}",
                local_time(&config, *at)
            )))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
