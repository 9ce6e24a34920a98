//! Shell completions and manual pages, made from the command line's own declaration.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap_complete::Shell;

/// These need no config, so that a package can be built and a shell can start without one.
#[derive(clap::Subcommand)]
pub enum UsageFile {
    /// Print a shell's completion script
    Completion {
        /// [default: from $SHELL]
        #[arg(short, long)]
        shell: Option<Shell>,
    },
    /// Write the manual pages into a folder
    Man {
        /// Such as ~/.local/share/man/man1
        folder: PathBuf,
    },
}

impl UsageFile {
    pub fn write(self, mut command: clap::Command) -> anyhow::Result<ExitCode> {
        match self {
            Self::Completion { shell } => {
                let shell = shell.or_else(Shell::from_env).context("name your shell with --shell")?;
                // Given standard output itself, the generator would panic at a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut command, "moltbot", &mut script);
                io::stdout().write_all(&script)?;
            }
            Self::Man { folder } => std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(command, &folder))
                .with_context(|| format!("cannot write to {}", folder.display()))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
