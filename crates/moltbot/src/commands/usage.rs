//! `moltbot usage`: tokens, cache hits and cost.

use std::process::ExitCode;

use moltbot_agent::UsageReport;
use moltbot_config::Config;
use moltbot_store::Database;
use moltbot_store::usage::RETENTION_DAYS;

use crate::records::{one_line, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// How many days to cover, today included. Usage is kept for 400
    #[arg(long, value_name = "N", default_value_t = 30)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=i64::from(RETENTION_DAYS)))]
    days: u16,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    config.paths.ensure_state_dir()?;
    let report = UsageReport::read(&Database::open(&config.paths.database())?, &config, args.days).await?;
    if args.json {
        return print_json(&report);
    }
    print(&report.today)?;
    if report.days.is_empty() {
        print(format_args!("No model has been called since {}.", report.since))?;
    }
    for (kind, rows) in report.sections().into_iter().filter(|(_, rows)| !rows.is_empty()) {
        print(format_args!("\n      cost   calls   tokens in  cached  tokens out  {kind}"))?;
        for row in rows {
            let (cost, sent, cached, name) =
                (row.cost(), row.sent(), row.cache_hit_percent(), one_line(&row.name));
            print(format_args!(
                "{cost:>10} {:>7} {sent:>11} {cached:>6}% {:>11}  {name}",
                row.calls, row.output
            ))?;
        }
    }
    for caveat in report.caveats() {
        print(format_args!("\n{caveat}"))?;
    }
    Ok(ExitCode::SUCCESS)
}
