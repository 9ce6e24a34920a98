//! `moltbot gateway`: the gateway in the foreground.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;

use moltbot_config::Config;
use moltbot_gateway::Gateway;
use moltbot_models::ChooseError;

use crate::signals;

#[derive(Default, clap::Args)]
pub struct Args {
    /// The port to listen on; 0 picks a free one [default: gateway.port, or 18789]
    #[arg(long, global = true)]
    port: Option<u16>,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Run the gateway in the foreground (the default)
    Run,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let Args { port, action: None | Some(Action::Run) } = args;
    let port = port.map_or_else(|| config.gateway_port(), Ok)?;
    let config = Arc::new(config);
    let (interrupt, terminate) = (signals::interrupt()?, signals::terminate()?);

    let mut gateway = Gateway::open(config.clone(), config.gateway_token()?).await?;
    let url = gateway.listen(port).await?;
    // The gateway is of use even if nobody reads this.
    let _ = writeln!(io::stdout(), "Moltbot gateway listening on {url}");
    if let Some(advice) = missing_model(&config) {
        tracing::warn!("{advice}");
    }

    tokio::select! {
        () = interrupt => {}
        () = terminate => {}
    }
    tracing::info!("stopping");
    gateway.stop().await;
    Ok(ExitCode::SUCCESS)
}

/// How to get a model, if the default agent has none. A gateway starts all the same.
pub fn missing_model(config: &Config) -> Option<ChooseError> {
    let variable = |name: &str| config.env.get(name).map(str::to_owned);
    moltbot_models::choose(config.default_agent().model.as_deref(), &config.providers, variable).err()
}
