//! `moltbot toolchain`: installs compilers that cannot ship with Moltbot.

use std::process::ExitCode;

use moltbot_agent::moonbit::{Progress, VERSION, install};
use moltbot_config::Config;

use crate::records::{print, show_path};
use crate::terminal::tell;

/// Progress is told in lines, which suit a terminal and a log alike.
const PACKAGES_PER_LINE: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Fetch a compiler through npm and prepare it. It is safe to interrupt and to repeat
    Install { language: Language },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Moonbit,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let Action::Install { language: Language::Moonbit } = args.action;
    config.paths.ensure_state_dir()?;
    let folder = install(&config.paths, report).await?;
    print(format_args!("MoonBit {VERSION} is ready in {}.", show_path(&config, &folder)))?;
    Ok(ExitCode::SUCCESS)
}

fn report(progress: Progress) {
    match progress {
        Progress::Waiting => tell("Waiting for another installation to end."),
        Progress::AlreadyInstalled => tell("It is installed already."),
        Progress::Unenforced(gap) => {
            tell(format_args!("This system cannot fully confine the compiler: {gap}."))
        }
        Progress::Fetching => {
            tell("Fetching the compiler through npm. It comes under its makers' own terms.")
        }
        Progress::Building { done, total } if done == 1 || done == total || done % PACKAGES_PER_LINE == 0 => {
            tell(format_args!("Building the standard library: {done} of {total} packages"));
        }
        Progress::Building { .. } => {}
    }
}
