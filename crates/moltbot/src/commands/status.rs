//! `moltbot status`: the gateway, the model and the latest sessions, also when no gateway is running.

use std::io;
use std::process::ExitCode;
use std::sync::Arc;

use jiff::SignedDuration;
use moltbot_agent::Agents;
use moltbot_config::{Config, ConfigFile};
use moltbot_protocol::{Method, ModelStatus, Scope, Status, StatusResult};
use serde_json::json;

use crate::link::{Destination, Target};
use crate::records::{local_time, one_line, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let (state, status) = match ask(&args.target, &config, &Status {}).await {
        Reached::Answered(status) => ("running", status),
        Reached::NotRunning => ("not running", from_files(&config).await?),
        // This machine's files say nothing about another's gateway.
        Reached::Failed(reason) if is_remote(&args.target, &config).await? => anyhow::bail!(reason),
        Reached::Failed(reason) => {
            let mut status = from_files(&config).await?;
            status.problems.insert(0, reason);
            ("running, but not reached", status)
        }
    };
    if args.json {
        let mut fields = json!(status);
        fields["gateway"] = json!({ "running": state != "not running", "reachable": state == "running" });
        return print_json(&fields);
    }
    show(&config, state, &status)?;
    Ok(ExitCode::SUCCESS)
}

pub enum Reached<T> {
    Answered(T),
    NotRunning,
    Failed(String),
}

pub async fn ask<M: Method>(target: &Target, config: &Config, method: &M) -> Reached<M::Output> {
    let answer = async {
        // The default token would be a wrong guess, and ten of those lock out every local client.
        if !target.gives_secret()
            && may_hide_secret(config)
            && matches!(target.destination(config).await?, Some(Destination::Local(_)))
        {
            anyhow::bail!("the gateway's secret cannot be read from the config; pass --token or --password");
        }
        let Some(mut client) = target.find(config, &[Scope::Read]).await? else { return Ok(None) };
        anyhow::Ok(Some(client.call(method).await?))
    };
    match answer.await {
        Ok(Some(answer)) => Reached::Answered(answer),
        Ok(None) => Reached::NotRunning,
        Err(error) => Reached::Failed(format!("{error:#}")),
    }
}

/// Whether the config file does not load, and seems to have a `gateway.auth`.
fn may_hide_secret(config: &Config) -> bool {
    ConfigFile::read(config)
        .is_ok_and(|file| file.text().is_some_and(|text| text.contains("auth")) && file.check().is_err())
}

pub async fn is_remote(target: &Target, config: &Config) -> anyhow::Result<bool> {
    Ok(matches!(target.destination(config).await?, Some(Destination::Remote(_))))
}

/// Why the config file does not load. `main` then hands these commands the defaults.
pub fn config_problem(config: &Config) -> Option<String> {
    let error = ConfigFile::read(config).and_then(|file| file.check()).err()?;
    Some(format!("the config does not load, and a running gateway keeps its last good one: {error}"))
}

pub fn print_problems(problems: &[String]) -> io::Result<()> {
    problems
        .iter()
        .try_for_each(|problem| print(format_args!("Problem:  {}", problem.replace('\n', "\n          "))))
}

async fn from_files(config: &Config) -> anyhow::Result<StatusResult> {
    // Looking must not create a state folder.
    let agents = if config.paths.database().exists() {
        Some(Agents::open(Arc::new(config.clone())).await?)
    } else {
        None
    };
    let mut status = moltbot_gateway::status(config, agents.as_ref()).await?;
    if let Some(problem) = config_problem(config) {
        // What the defaults imply about the model is not what the owner has written.
        (status.problems, status.sessions.defaults) = (vec![problem], ModelStatus::default());
    }
    Ok(status)
}

fn show(config: &Config, state: &str, status: &StatusResult) -> io::Result<()> {
    let uptime = status.uptime_ms.map(|ms| SignedDuration::from_secs((ms / 1000).cast_signed()));
    let uptime = uptime.map(|uptime| format!(" for {uptime:#}")).unwrap_or_default();
    let ModelStatus { model_provider, model, .. } = &status.sessions.defaults;
    let model =
        [model_provider, model].into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("/");
    let agents: Vec<_> = status.heartbeat.agents.iter().map(|agent| agent.agent_id.as_str()).collect();
    print(format_args!("Gateway:  {state}{uptime}"))?;
    print(format_args!("Version:  {}", status.runtime_version))?;
    print(format_args!("Config:   {}", status.config_path))?;
    print(format_args!("Model:    {}", if model.is_empty() { "none" } else { &model }))?;
    print(format_args!("Agents:   {}", agents.join(", ")))?;
    status.channel_summary.iter().try_for_each(|account| print(format_args!("Chat app: {account}")))?;
    print(format_args!("Sessions: {}", status.sessions.count))?;
    for session in &status.sessions.recent {
        let time = local_time(config, session.recent.updated_at.unwrap_or_default().cast_signed());
        let fill =
            session.percent_used.map(|percent| format!("  {percent}% of the context")).unwrap_or_default();
        print(format_args!("  {time}  {}{fill}", one_line(&session.recent.key)))?;
    }
    print_problems(&status.problems)
}
