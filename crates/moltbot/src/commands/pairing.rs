//! `moltbot pairing`: lets in whoever shows a code.

use std::process::ExitCode;

use anyhow::bail;
use moltbot_config::Config;

use super::devices;
use crate::link::Target;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    target: Box<Target>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show who waits, and who is paired
    List {
        /// What kind of thing: `device`
        kind: Option<String>,
    },
    /// Let in whoever shows this code
    #[command(allow_missing_positional = true)]
    Approve {
        /// What shows it: `device`
        kind: Option<String>,
        /// In either letter case
        code: String,
    },
}

pub async fn run(Args { action, json, target }: Args, config: Config) -> anyhow::Result<ExitCode> {
    let (kind, action) = match action {
        Action::List { kind } => (kind, devices::Action::List),
        Action::Approve { kind, code } => (kind, devices::Action::Approve { code }),
    };
    match kind.map(|kind| kind.to_lowercase()).as_deref() {
        None | Some("device" | "devices") => {
            devices::run(devices::Args { action: Some(action), json, target }, config).await
        }
        Some(other) => bail!("there is no pairing for {other:?}; only `device`"),
    }
}
