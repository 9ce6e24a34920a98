//! `moltbot onboard` and `moltbot configure`.
//!
//! Each step saves as soon as it has worked and starts from what is there, so the wizard can be left at any point
//! and run again. A flag answers its question; with nobody to ask, what no flag mentions stays as it is.

mod chat_app;
mod model;
mod model_flags;
mod peer;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use moltbot_config::{Config, ConfigFile, Draft};
use moltbot_gateway::Running;
use serde_json::Value;

use self::model_flags::ModelFlags;
use super::{channels, service, setup, start};
use crate::records::{print, show_path};
use crate::service::{Launch, Service};
use crate::terminal::{self, ask};

/// The first thing that a new agent hears. Its `BOOTSTRAP.md` has it take things from there.
const GREETING: &str = "Hello!";

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Only these steps; may be repeated
    #[arg(long, value_name = "STEP")]
    section: Vec<Step>,
    /// Ask nothing, and change only what the flags say
    #[arg(long)]
    non_interactive: bool,
    /// The agent's folder [default: ~/clawd]
    #[arg(long, value_name = "PATH")]
    workspace: Option<PathBuf>,
    /// Create the workspace with no starter files, and so with no first conversation
    #[arg(long)]
    skip_bootstrap: bool,
    /// Save this as gateway.port
    #[arg(long, value_name = "PORT")]
    gateway_port: Option<u16>,
    /// Save this as gateway.bind: loopback, lan or tailnet
    #[arg(long, value_name = "MODE")]
    gateway_bind: Option<String>,
    /// Run the gateway as a background service, and copy the keys that it needs from this shell
    #[arg(long)]
    install_daemon: bool,
    /// Do not offer the background service
    #[arg(long, visible_alias = "no-install-daemon", conflicts_with = "install_daemon")]
    skip_daemon: bool,
    /// Do not offer a chat app
    #[arg(long, conflicts_with_all = ["app", "channel"])]
    skip_channels: bool,
    /// Do not open a chat at the end
    #[arg(long)]
    skip_ui: bool,
    /// You on a chat app, as telegram:123456789; may be repeated
    #[arg(long, value_name = "APP:ID")]
    owner: Vec<String>,
    #[command(flatten)]
    ignored: Ignored,
    #[command(flatten, next_help_heading = "Model")]
    model: ModelFlags,
    #[command(flatten, next_help_heading = "Chat app")]
    chat_app: channels::AddArgs,
}

/// Scripts for OpenClaw pass these, and get what they ask for anyway.
#[derive(clap::Args)]
struct Ignored {
    #[arg(long, hide = true)]
    accept_risk: bool,
    #[arg(long, hide = true)]
    skip_skills: bool,
    #[arg(long, hide = true, value_parser = ["local"])]
    mode: Option<String>,
    #[arg(long, hide = true)]
    daemon_runtime: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Step {
    Model,
    Workspace,
    Channels,
    #[value(alias = "service")]
    Daemon,
}

const STEPS: [Step; 4] = [Step::Model, Step::Workspace, Step::Channels, Step::Daemon];

impl Step {
    fn title(self) -> &'static str {
        match self {
            Self::Model => "Model",
            Self::Workspace => "Workspace",
            Self::Channels => "Chat app",
            Self::Daemon => "Background service",
        }
    }
}

/// Goes through every step, and opens a chat.
pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let mut wizard = Wizard::new(args, config)?;
    if wizard.may_ask {
        terminal::tell(
            "Welcome to Moltbot. Enter takes the answer in [brackets].\nYou can leave with Ctrl-C, and run this again.",
        );
    }
    peer::offer_import(&mut wizard)?;
    let steps = if wizard.args.section.is_empty() { STEPS.to_vec() } else { wizard.args.section.clone() };
    wizard.take_all(&steps).await?;

    let Wizard { args, config, may_ask } = wizard;
    if !may_ask || args.skip_ui || !terminal::is_interactive() || config.default_model().is_err() {
        print("\nDone. Run `moltbot` to chat, and `moltbot configure` to change any of this.")?;
        return Ok(ExitCode::SUCCESS);
    }
    terminal::tell("\nDone. `moltbot` opens this chat, and `moltbot configure` changes these settings.\n");
    let is_new = config.default_agent().workspace.join("BOOTSTRAP.md").exists();
    start::chat_here(&config, is_new.then_some(GREETING)).await
}

/// Takes the steps that the flags are about, or else those that are picked from a menu.
pub async fn configure(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let mut wizard = Wizard::new(args, config)?;
    let steps: Vec<_> = STEPS.into_iter().filter(|&step| wizard.args.mention(step)).collect();
    if !steps.is_empty() || wizard.args.settings().next().is_some() {
        wizard.take_all(&steps).await?;
        return Ok(ExitCode::SUCCESS);
    }
    ensure!(
        wizard.may_ask,
        "there is nobody to ask; say what to change with the flags in `moltbot configure --help`"
    );
    let choices: Vec<_> = STEPS.iter().map(|step| step.title()).chain(["Done"]).map(str::to_owned).collect();
    while let Some(&step) = STEPS.get(ask::choose("What to change", &choices, STEPS.len())?) {
        wizard.take(step).await?;
        terminal::tell("");
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn mention(&self, step: Step) -> bool {
        self.section.contains(&step)
            || match step {
                Step::Model => self.model.choose_any(),
                Step::Workspace => self.workspace.is_some(),
                Step::Channels => self.chat_app.app().is_some() || !self.owner.is_empty(),
                Step::Daemon => self.install_daemon,
            }
    }

    /// The flags that only set a key.
    fn settings(&self) -> impl Iterator<Item = (&'static str, Value)> + use<> {
        let settings = [
            ("gateway.port", self.gateway_port.map(Value::from)),
            ("gateway.bind", self.gateway_bind.clone().map(Value::from)),
            ("agents.defaults.skipBootstrap", self.skip_bootstrap.then_some(Value::Bool(true))),
        ];
        settings.into_iter().filter_map(|(key, value)| Some((key, value?)))
    }
}

struct Wizard {
    args: Args,
    /// As the last step left it.
    config: Config,
    may_ask: bool,
}

impl Wizard {
    fn new(args: Args, config: Config) -> anyhow::Result<Self> {
        ensure!(!config.gateway_is_remote(), "gateway.mode is \"remote\"; run this on the gateway's machine");
        Ok(Self { may_ask: !args.non_interactive && ask::is_possible(), args, config })
    }

    async fn take_all(&mut self, steps: &[Step]) -> anyhow::Result<()> {
        for (key, value) in self.args.settings() {
            self.save(self.draft(key, &value)?)?;
        }
        for &step in steps {
            self.take(step).await?;
        }
        Ok(())
    }

    async fn take(&mut self, step: Step) -> anyhow::Result<()> {
        let is_skipped = match step {
            Step::Model | Step::Workspace => false,
            Step::Channels => self.args.skip_channels && self.args.owner.is_empty(),
            Step::Daemon => self.args.skip_daemon,
        };
        if is_skipped {
            return Ok(());
        }
        if self.may_ask {
            terminal::tell(format_args!("\n── {} ──", step.title()));
        }
        match step {
            Step::Model => {
                model::set_up(self).await?;
                self.warn_of_keys_that_the_service_lacks()
            }
            Step::Workspace => self.workspace(),
            Step::Channels => chat_app::set_up(self).await,
            Step::Daemon => self.daemon().await,
        }
    }

    /// The model was tested with this shell's keys.
    fn warn_of_keys_that_the_service_lacks(&self) -> anyhow::Result<()> {
        if self.args.install_daemon || !Service::of(&self.config).is_ok_and(|service| service.is_installed())
        {
            return Ok(());
        }
        let names = self.config.variables_missing_from(&Launch::new(&self.config, None)?.env())?.join(", ");
        if !names.is_empty() {
            terminal::tell(format_args!(
                "warning: the background service lacks {names}; mend that with `moltbot gateway install --copy-env`"
            ));
        }
        Ok(())
    }

    fn workspace(&mut self) -> anyhow::Result<()> {
        if self.args.workspace.is_some() || !self.may_ask {
            let present = || self.config.default_agent().workspace.clone();
            return self.move_into(self.args.workspace.clone().unwrap_or_else(present));
        }
        terminal::tell(
            "The agent keeps its notes here, and works on files here without asking.\nAnywhere else it asks.",
        );
        loop {
            let present = show_path(&self.config, &self.config.default_agent().workspace);
            match self.move_into(ask::text("Folder", Some(&present))?.into()) {
                Ok(()) => return Ok(()),
                Err(error) => terminal::tell(format_args!("error: {error:#}")),
            }
        }
    }

    fn move_into(&mut self, folder: PathBuf) -> anyhow::Result<()> {
        let (paths, before) = (&self.config.paths, self.config.default_agent().workspace.clone());
        let folder = paths.absolute(&folder)?;
        if folder == before {
            return setup::ensure(&self.config);
        }
        setup::refuse_state_folder(&folder, &self.config)?;
        ensure!(
            !paths.home().starts_with(&folder),
            "that would open your whole home folder to the agent; name one inside it"
        );
        let draft = self.draft("agents.defaults.workspace", &setup::config_value(&folder, paths.home())?)?;
        let agent = draft.config.default_agent();
        ensure!(
            agent.workspace == folder,
            "the agent {} has a workspace of its own in agents.list; change it there",
            agent.id
        );
        setup::ensure(&draft.config)?;
        self.save(draft)?;
        print(format_args!("The workspace is now {}.", show_path(&self.config, &folder)))?;
        if before.join("AGENTS.md").exists() {
            print(format_args!(
                "What is in {} stays there; move it if you want it.",
                show_path(&self.config, &before)
            ))?;
        }
        Ok(())
    }

    async fn daemon(&self) -> anyhow::Result<()> {
        let config = &self.config;
        let options = service::Install { copy_env: self.args.install_daemon, force: false };
        if self.args.install_daemon {
            return service::install(&Service::of(config)?, &options, None, config, false).await;
        }
        if !self.may_ask {
            return Ok(());
        }
        terminal::tell(
            "Chat apps and reminders work while the gateway runs.\nWithout a service, that is while `moltbot` is open.",
        );
        let Ok(service) = Service::of(config) else {
            terminal::tell("This machine has neither systemd nor launchd, so there is none to install.");
            return Ok(());
        };
        let is_wanted = if service.is_installed() {
            let is_down = Running::find(config.paths.state_dir()).await?.is_none();
            ask::confirm("The service is installed. Update it and start it afresh?", is_down)?
        } else {
            ask::confirm("Install a background service?", true)?
        };
        if is_wanted && let Err(error) = service::install(&service, &options, None, config, true).await {
            terminal::tell(format_args!(
                "error: {error:#}\nGoing on without it. To try again: moltbot gateway install"
            ));
        }
        Ok(())
    }

    fn draft(&self, key: &str, value: &Value) -> anyhow::Result<Draft> {
        let key = key.parse().map_err(anyhow::Error::msg)?;
        Ok(ConfigFile::read(&self.config)?.set(&key, value)?)
    }

    fn save(&mut self, draft: Draft) -> anyhow::Result<()> {
        draft.save()?;
        self.config = draft.config;
        Ok(())
    }

    /// For after a command that saves by itself.
    fn reload(&mut self) -> anyhow::Result<()> {
        self.config = self.config.reload().context("the config no longer loads")?;
        Ok(())
    }
}
