//! `moltbot sessions`: the conversations that are stored.

use std::process::ExitCode;
use std::sync::Arc;

use moltbot_agent::Agents;
use moltbot_config::Config;
use moltbot_store::{SessionEntry, SessionKey};
use serde_json::{Value, json};

use crate::records::{local_time, one_line, print, print_json};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// List only this agent's [default: every agent's]
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    if config.gateway_is_remote() {
        terminal::tell(
            "These are this machine's sessions. For the remote gateway's, run `moltbot gateway call sessions.list`.",
        );
    }
    let config = Arc::new(config);
    let sessions = Agents::open(config.clone()).await?.all_sessions(args.agent.as_deref()).await?;
    if args.json {
        let rows: Vec<_> = sessions.iter().map(|(key, entry)| as_json(key, entry)).collect();
        return print_json(&json!({ "count": rows.len(), "sessions": rows }));
    }
    if sessions.is_empty() {
        print("There are no sessions yet.")?;
    }
    for (key, entry) in &sessions {
        let details = [
            entry.text("label").map(|label| format!("\"{label}\"")),
            entry.text("modelOverride").or(entry.text("model")).map(str::to_owned),
            entry.fields.get("totalTokens").map(|tokens| format!("{tokens} tokens")),
        ];
        let details: String =
            details.into_iter().flatten().flat_map(|detail| ["  ".to_owned(), detail]).collect();
        print(one_line(&format!(
            "{}  {}  {key}{details}",
            local_time(&config, entry.updated_at),
            entry.session_id
        )))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn as_json(key: &SessionKey, entry: &SessionEntry) -> Value {
    let mut row = json!(entry);
    row["key"] = key.as_str().into();
    row
}
