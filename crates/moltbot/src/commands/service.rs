//! `moltbot gateway install`, `start`, `stop`, `restart` and `uninstall`.

use std::process::ExitCode;

use anyhow::{Context, ensure};
use moltbot_config::Config;
use moltbot_gateway::Running;

use crate::records::{print, show_path};
use crate::service::{Launch, Service};
use crate::terminal::{self, ask};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Run the gateway in the background from now on, under systemd or launchd
    Install(Install),
    /// Start the background service
    Start,
    /// Stop the background service until it is started again, or you next log in
    Stop,
    /// Stop the background service, and start it again
    Restart,
    /// Stop and remove the background service. Your config and data stay
    Uninstall,
}

#[derive(clap::Args)]
pub struct Install {
    /// Copy the keys that only this shell has to the state folder's .env, where the service finds them
    #[arg(long)]
    pub copy_env: bool,
    /// Replace a service file that Moltbot did not write, and keep a copy of it
    #[arg(long)]
    pub force: bool,
}

pub async fn run(action: Action, port: Option<u16>, config: &Config) -> anyhow::Result<ExitCode> {
    ensure!(
        port.is_none() || matches!(action, Action::Install(_)),
        "the service's --port is set by `moltbot gateway install`"
    );
    let service = Service::of(config)?;
    match action {
        Action::Install(options) => install(&service, &options, port, config, ask::is_possible()).await?,
        Action::Start => start(&service).await?,
        Action::Restart => {
            service.stop().await?;
            start(&service).await?;
        }
        Action::Stop => {
            service.stop().await?;
            print("The service is stopped.")?;
            if let Some(Running { pid, .. }) = Running::find(config.paths.state_dir()).await? {
                print(format_args!(
                    "A gateway that was started outside it is still running, as process {pid}."
                ))?;
            }
        }
        Action::Uninstall if !service.is_installed() => print("The service is not installed.")?,
        Action::Uninstall => {
            service.uninstall().await?;
            print(format_args!("Removed {}. Your config and data stay.", show_path(config, service.file())))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Installs the service, or brings it up to date, and starts it.
pub async fn install(
    service: &Service,
    options: &Install,
    port: Option<u16>,
    config: &Config,
    may_ask: bool,
) -> anyhow::Result<()> {
    ensure!(
        !config.gateway_is_remote(),
        "gateway.mode is \"remote\", so there is no gateway to run on this machine"
    );
    let launch = Launch::new(config, port)?;
    let missing = config.variables_missing_from(&launch.env())?;
    if !missing.is_empty() {
        let (names, file) = (missing.join(", "), show_path(config, &config.env_file()));
        terminal::tell(format_args!(
            "A service does not get this shell's variables, and Moltbot uses: {names}."
        ));
        if options.copy_env
            || (may_ask && ask::confirm(&format!("Copy them to {file}, which only you can read?"), true)?)
        {
            config.keep_variables(&missing)?;
            print(format_args!("Copied {names} to {file}."))?;
        } else {
            terminal::tell(format_args!(
                "warning: it runs without them until they are in {file}; --copy-env puts them there."
            ));
        }
    }
    // A service that cannot start would be started again for ever.
    let as_service = Config::load_with(config.paths.clone(), launch.env(), None).and_then(|seen| {
        seen.gateway_access()?;
        seen.gateway_secret()?;
        Ok(seen)
    });
    if as_service.context("the service could not start, so it was not installed")?.default_model().is_err() {
        terminal::tell("warning: the service has no model; `moltbot configure --section model` sets one up.");
    }

    config.paths.ensure_state_dir()?;
    service.install(&launch, options.force)?;
    print(format_args!("Installed {}.\n{}", show_path(config, service.file()), service.lifetime()))?;
    service.stop().await?;
    start(service).await
}

async fn start(service: &Service) -> anyhow::Result<()> {
    let running = service.start().await?;
    Ok(print(format_args!("The gateway is running in the background, on {}.", running.url()))?)
}
