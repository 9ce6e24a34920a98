//! `moltbot logs`: the end of the gateway's log. This machine's is read from its file, so no gateway need run.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use jiff::Timestamp;
use moltbot_config::Config;
use moltbot_protocol::{LogsTail, Scope};
use serde::Deserialize;

use crate::link::Target;
use crate::records::{local_time, print};
use crate::terminal;

const FOLLOW_INTERVAL: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Args {
    /// Go on printing new lines until interrupted
    #[arg(long, short)]
    follow: bool,
    /// How many of the latest lines to print, up to 5000
    #[arg(long, value_name = "N", default_value_t = 200)]
    limit: usize,
    /// Print each line as the JSON object that it is
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let mut remote = None;
    if super::status::is_remote(&args.target, &config).await? {
        remote = Some(args.target.connect(&config, &[Scope::Read]).await?);
    }
    let mut request = LogsTail { cursor: None, limit: Some(args.limit), max_bytes: Some(1_000_000) };
    loop {
        let tail = match &mut remote {
            Some(client) => client.call(&request).await?,
            None => moltbot_gateway::tail_log(config.paths.state_dir(), &request)
                .context("cannot read the log")?,
        };
        if request.cursor.is_none() && tail.size == 0 {
            terminal::tell(format_args!("Nothing has been logged yet in {}.", tail.file));
        } else if request.cursor.is_some() && (tail.truncated || tail.reset) {
            terminal::tell("Some lines were skipped here.");
        }
        for line in tail.lines {
            print(if args.json { line } else { readable(&config, line) })?;
        }
        if !args.follow {
            return Ok(ExitCode::SUCCESS);
        }
        request = LogsTail { cursor: Some(tail.cursor), limit: Some(5000), ..request };
        let pause = tokio::time::sleep(FOLLOW_INTERVAL);
        match &mut remote {
            // The connection is read meanwhile, or other clients' events would pile up on it.
            Some(client) => tokio::select! {
                () = pause => {}
                error = async { loop { if let Err(error) = client.next_event().await { break error } } } => return Err(error.into()),
            },
            None => pause.await,
        }
    }
}

fn readable(config: &Config, line: String) -> String {
    #[derive(Deserialize)]
    struct Entry {
        timestamp: String,
        level: String,
        message: String,
    }

    let Ok(Entry { timestamp, level, message }) = serde_json::from_str(&line) else { return line };
    let time =
        timestamp.parse().map_or(timestamp, |time: Timestamp| local_time(config, time.as_millisecond()));
    // A line break in a message must not pass for another entry.
    format!("{time} {level:5} {}", message.replace('\n', "\n    "))
}
