//! `moltbot mcp`: start each MCP server as the agent would, and show its tools or why it has none.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::ensure;
use futures_util::future::try_join_all;
use moltbot_agent::Agents;
use moltbot_broker::mcp::Offer;
use moltbot_config::Config;
use serde_json::{Value, json};

use crate::records::{one_line, print, print_json};

const MAX_DESCRIPTION_CHARS: usize = 80;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// The agent whose denials apply, if not the default one
    #[arg(long, global = true, value_name = "ID")]
    agent: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Connect to the servers and list their tools; exit 1 if one fails
    #[command(visible_alias = "probe")]
    List {
        /// Only this server
        name: Option<String>,
    },
}

/// `None` for a server that is switched off.
type Probed = Option<Result<Arc<Offer>, String>>;

pub async fn run(Args { command, agent, json }: Args, config: Config) -> anyhow::Result<ExitCode> {
    let wanted = command.and_then(|Command::List { name }| name);
    let (config, servers) = (Arc::new(config.clone()), &config.mcp.servers);
    if let Some(name) = &wanted {
        ensure!(servers.contains_key(name), "mcp.servers has no entry named {name:?}");
    }
    let agents = Agents::open(config).await?;
    let chosen = servers.iter().filter(|(name, _)| wanted.as_ref().is_none_or(|wanted| wanted == *name));
    let rows = try_join_all(chosen.map(async |(name, entry)| {
        let probed =
            if entry.is_enabled() { Some(agents.mcp_offer(agent.as_deref(), name).await?) } else { None };
        anyhow::Ok((name, probed))
    }))
    .await?;
    agents.shutdown().await?;

    if json {
        print_json(&Vec::from_iter(rows.iter().map(|(name, probed)| as_json(name, probed))))?;
    } else if rows.is_empty() {
        print("No MCP server is configured. Add one under mcp.servers in the config.")?;
    } else {
        rows.iter().try_for_each(|(name, probed)| show(name, probed))?;
    }
    let has_failed = rows.iter().any(|(_, probed)| matches!(probed, Some(Err(_))));
    Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn as_json(name: &str, probed: &Probed) -> Value {
    match probed {
        None => json!({"name": name, "status": "disabled", "tools": []}),
        Some(Ok(offer)) => json!({"name": name, "status": "ok", "tools": offer.tools}),
        Some(Err(reason)) => json!({"name": name, "status": "failed", "reason": reason, "tools": []}),
    }
}

fn show(name: &str, probed: &Probed) -> anyhow::Result<()> {
    let (status, details): (_, Vec<_>) = match probed {
        None => ("disabled", Vec::new()),
        Some(Err(reason)) => ("failed", reason.lines().map(str::to_owned).collect()),
        Some(Ok(offer)) => {
            let lines = offer.tools.iter().map(|tool| {
                let mark = if tool.read_only { " (read-only)" } else { "" };
                format!("{name}__{}{mark}  {:.MAX_DESCRIPTION_CHARS$}", tool.name, tool.description)
            });
            ("ok", lines.collect())
        }
    };
    print(format_args!("{}: {status}", one_line(name)))?;
    for line in details {
        print(format_args!("  {}", one_line(&line)))?;
    }
    Ok(())
}
