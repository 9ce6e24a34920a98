//! `remove`: switches an account off, or deletes it with its keys.

use std::process::ExitCode;
use std::{fs, io};

use anyhow::Context;
use moltbot_config::Config;
use serde_json::json;

use super::apps::App;
use super::entry::Entry;
use super::{Choice, whatsapp};
use crate::records::{print, print_json};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// Also take its settings and credentials away, and unlink WhatsApp
    #[arg(long)]
    delete: bool,
}

pub async fn run(Args { choice, delete }: Args, config: &Config, as_json: bool) -> anyhow::Result<ExitCode> {
    let app = choice.app().context("name the app, as in `moltbot channels remove telegram`")?;
    let key = app.account(choice.account.as_deref());
    let entry = Entry::find(config, &key)?;
    let account = entry.account(config)?;
    if delete {
        entry.deleted()?.save()?;
        if app == App::Whatsapp
            && let Err(error) = whatsapp::unlink(config, account).await
        {
            terminal::tell(format_args!("warning: {error:#}; remove it under Linked devices on the phone"));
        }
        let folder = config.channel_dir(&key);
        match fs::remove_dir_all(&folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            removed => removed.with_context(|| format!("cannot delete {}", folder.display()))?,
        }
    } else {
        entry.switched_off()?.save()?;
    }
    if as_json {
        return print_json(&json!({"channel": key.app, "accountId": key.id, "deleted": delete}));
    }
    print(match (delete, app) {
        (false, _) => format!("Switched {key} off. Its settings are kept; --delete takes them away."),
        (true, App::Whatsapp) => format!("Deleted {key}."),
        (true, _) => format!("Deleted {key}. Its token still works until you revoke it on {app}."),
    })?;
    Ok(ExitCode::SUCCESS)
}
