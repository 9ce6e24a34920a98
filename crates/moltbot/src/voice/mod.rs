//! This machine's microphone and speaker. Both are other programs, so building needs no audio headers.

mod microphone;
mod speaker;
mod wake;

use anyhow::Context;
use moltbot_config::Config;
use tokio::process::Command;

pub use self::microphone::Microphone;
pub use self::speaker::Speaker;
pub use self::wake::Sentry;

/// The command under `key` in the config, or else the first of the `known` ones that is installed.
fn command_line(
    config: &Config,
    key: &str,
    configured: &[String],
    known: &[&str],
) -> anyhow::Result<CommandLine> {
    if let [program, args @ ..] = configured {
        let args = args.iter().map(|word| config.command_word(word)).collect();
        return Ok(CommandLine { program: config.command_word(program).into(), args });
    }
    let installed = known.iter().find_map(|line| {
        let mut words = line.split(' ');
        Some(CommandLine { program: config.installed(words.next()?)?, args: words.map(Into::into).collect() })
    });
    installed.with_context(|| format!("install ALSA's utilities, SoX or PipeWire's, or set {key}"))
}

struct CommandLine {
    program: std::path::PathBuf,
    args: Vec<std::ffi::OsString>,
}

impl CommandLine {
    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).stdin(std::process::Stdio::null()).kill_on_drop(true);
        command
    }
}
