//! `system.run`, `system.which` and `system.notify`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use moltbot_broker::Run;
use moltbot_broker::native::{self, Command, Pipeline};
use moltbot_config::Config;
use moltbot_policy::node::RUN;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::group::{Call, Failure, Group, Offer, output_of};

const WHICH: &str = "system.which";
const NOTIFY: &str = "system.notify";
const IS_MACOS: bool = cfg!(target_os = "macos");
const MAX_BINS: usize = 256;

pub struct System(pub Arc<Config>);

/// Other fields are ignored, and so is a gateway's word that the call is `approved`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RunParams {
    command: Vec<String>,
    cwd: Option<PathBuf>,
    env: Option<BTreeMap<String, String>>,
    timeout_ms: Option<u64>,
}

#[derive(Deserialize)]
struct Which {
    bins: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Notice {
    title: String,
    body: String,
}

#[async_trait::async_trait]
impl Group for System {
    async fn offer(&self) -> Offer {
        let mut offer = Offer { caps: vec!["system"], commands: vec![RUN, WHICH], ..Offer::default() };
        if self.notifier().is_some() {
            offer.commands.push(NOTIFY);
            offer.permissions.push(("notifications", self.has_desktop()));
        }
        offer
    }

    async fn invoke(&self, call: Call) -> Result<Value, Failure> {
        match call.command.as_str() {
            RUN => execute(&call.run, call.params()?).await,
            WHICH => tokio::task::block_in_place(|| which(&call.run, call.params()?)),
            _ => self.notify(call.params()?).await,
        }
    }
}

async fn execute(
    run: &Run,
    RunParams { command, cwd, env, timeout_ms }: RunParams,
) -> Result<Value, Failure> {
    let (program, args) = command.split_first().ok_or_else(|| Failure::invalid("the command is empty"))?;
    let command = Command { cwd, env: env.into_iter().flatten().collect(), ..Command::new(program, args) };
    let limit = run.policy().limits().time;
    let timeout = timeout_ms.filter(|&ms| ms > 0).map_or(limit, |ms| Duration::from_millis(ms).min(limit));
    let output = run.execute(Pipeline { timeout: Some(timeout), ..Pipeline::from(command) }).await?;
    Ok(json!({
        "exitCode": output.code(),
        "timedOut": output.timed_out,
        "success": output.code() == Some(0) && !output.timed_out,
        "stdout": String::from_utf8_lossy(&output.stdout),
        "stderr": String::from_utf8_lossy(&output.stderr),
        "error": null,
        "truncated": output.truncated,
    }))
}

/// A path is not looked up, as that would tell what is in folders that the policy closes.
fn which(run: &Run, Which { bins }: Which) -> Result<Value, Failure> {
    if bins.len() > MAX_BINS {
        return Err(Failure::invalid(format!("{WHICH} takes at most {MAX_BINS} names")));
    }
    let found = bins.into_iter().filter(|name| !name.contains(['/', '\\'])).filter_map(|name| {
        let command = Command { program: name.trim().to_owned(), ..Command::default() };
        let program = native::explain(run.policy(), &command, &[]).ok()?.program;
        Some((name, Value::from(program.to_string_lossy())))
    });
    Ok(json!({ "bins": found.collect::<Map<_, _>>() }))
}

impl System {
    fn notifier(&self) -> Option<PathBuf> {
        self.0.installed(if IS_MACOS { "osascript" } else { "notify-send" })
    }

    /// Elsewhere than on macOS a notification goes over the session's bus, which a login by SSH may lack.
    fn has_desktop(&self) -> bool {
        let variable = |name| self.0.env.get(name);
        IS_MACOS
            || variable("DBUS_SESSION_BUS_ADDRESS").or_else(|| variable("DISPLAY")).is_some()
            || variable("XDG_RUNTIME_DIR").is_some_and(|folder| Path::new(folder).join("bus").exists())
    }

    async fn notify(&self, Notice { title, body }: Notice) -> Result<Value, Failure> {
        if title.trim().is_empty() && body.trim().is_empty() {
            return Err(Failure::invalid("a notification needs a title or a body"));
        }
        let notifier = self.notifier().filter(|_| self.has_desktop());
        let notifier =
            notifier.ok_or_else(|| Failure::permission_missing("there is no desktop to notify"))?;
        let title = if title.trim().is_empty() { "Moltbot" } else { &title };
        let mut command = tokio::process::Command::new(notifier);
        if IS_MACOS {
            let show = "display notification (item 2 of argv) with title (item 1 of argv)";
            command.args(["-e", "on run argv", "-e", show, "-e", "end run", "--", title, &body]);
        } else {
            // notify-send reads backslash escapes in a body, and the desktop then reads markup.
            let body =
                body.replace('\\', "\\\\").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            command.args(["--app-name=Moltbot", "--", title, &body]);
        }
        output_of(&mut command).await.map(|_| json!({ "ok": true }))
    }
}
