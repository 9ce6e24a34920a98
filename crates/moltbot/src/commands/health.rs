//! `moltbot health`: whether the gateway answers, and whether anything needs mending.

use std::process::ExitCode;

use moltbot_config::Config;
use moltbot_protocol::Health;
use serde_json::json;

use super::status::{self, Reached};
use crate::link::Target;
use crate::records::{print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// Print the gateway's answer as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let health = match status::ask(&args.target, &config, &Health {}).await {
        Reached::Answered(health) => Ok(health),
        Reached::NotRunning => Err("the gateway is not running; start it with `moltbot gateway`".to_owned()),
        Reached::Failed(reason) => Err(reason),
    };
    let problems = match &health {
        Ok(health) => health.problems.clone(),
        Err(reason) => [reason.clone()].into_iter().chain(status::config_problem(&config)).collect(),
    };
    match (&health, args.json) {
        (Ok(health), true) => drop(print_json(health)?),
        (Err(_), true) => drop(print_json(&json!({ "ok": false, "problems": problems }))?),
        (Ok(health), false) => {
            let agents =
                health.agents.iter().map(|agent| format!("{} ({})", agent.agent_id, agent.sessions.count));
            print("Gateway:  running")?;
            print(format_args!("Sessions: {}", agents.collect::<Vec<_>>().join(", ")))?;
        }
        (Err(_), false) => {}
    }
    if !args.json {
        status::print_problems(&problems)?;
    }
    Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
