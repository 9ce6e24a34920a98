//! What the commands that show stored records have in common.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use jiff::Timestamp;
use moltbot_broker::{Change, ChangeKind};
use moltbot_config::Config;

use crate::terminal::printable;

/// Prints text that holds names a model chose.
pub fn print(text: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable(&text.to_string()))
}

pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<ExitCode> {
    writeln!(io::stdout(), "{}", serde_json::to_string_pretty(value)?)?;
    Ok(ExitCode::SUCCESS)
}

/// A name may hold a line break, which must not pass for another row.
pub fn one_line(text: &str) -> String {
    text.replace('\n', "\\n")
}

pub fn local_time(config: &Config, unix_ms: i64) -> String {
    let time = Timestamp::from_millisecond(unix_ms).unwrap_or_default();
    config.default_agent().time_zone.to_datetime(time).strftime("%F %T").to_string()
}

pub fn show_path(config: &Config, path: &Path) -> String {
    one_line(&match path.strip_prefix(config.paths.home()) {
        Ok(rest) => format!("~/{}", rest.display()),
        Err(_) => path.display().to_string(),
    })
}

pub fn show_change(config: &Config, Change { path, kind }: &Change) -> String {
    let path = show_path(config, path);
    match kind {
        ChangeKind::Created => format!("created  {path}"),
        ChangeKind::Modified => format!("modified {path}"),
        ChangeKind::Deleted => format!("deleted  {path}"),
        ChangeKind::Moved { from } => format!("moved    {} to {path}", show_path(config, from)),
    }
}
