//! Whether the gateway answers or, if none is running, whether one could start.

use std::fs;
use std::io::ErrorKind;
use std::net::Ipv4Addr;

use moltbot_config::Config;
use moltbot_protocol::Health;
use tokio::net::TcpListener;

use crate::commands::findings::Finding;
use crate::commands::status::{self, Reached};
use crate::link::Target;
use crate::records::show_path;
use crate::service::Service;

const PATIENCE_MS: u64 = 20_000;

/// The findings, and the problems that the gateway reports if it has answered.
pub async fn check(config: &Config, config_loads: bool) -> (Vec<Finding>, Option<Vec<String>>) {
    let mut target = Target::default();
    target.timeout = Some(PATIENCE_MS);
    match status::ask(&target, config, &Health {}).await {
        Reached::Answered(health) => {
            let remedy = "`moltbot logs` has more. Restart the gateway once the cause is mended.";
            let own =
                health.problems.iter().filter(|problem| config_loads && !has_own_check(config, problem));
            let own =
                own.map(|it| Finding::problem("gateway.problem", format!("The gateway says: {it}"), remedy));
            let running = Finding::ok("gateway.running", "The gateway is running, and answers.");
            let found = [running].into_iter().chain(own).collect();
            (found, Some(health.problems))
        }
        // The config's own finding comes first, and its secret may be what is missing.
        Reached::Failed(_) if !config_loads => {
            let message = "A gateway is running with its last good config, and could not be asked.";
            (vec![Finding::warning("gateway.unreachable", message, "Mend the config.")], None)
        }
        Reached::Failed(reason) => {
            let remedy = "If its token or password has changed, or it is stuck, restart it.";
            let message = format!("The gateway does not answer: {reason}");
            (vec![Finding::problem("gateway.unreachable", message, remedy)], None)
        }
        Reached::NotRunning => {
            let mut found = vec![stopped(config)];
            if config_loads {
                found.extend(ports(config).await);
            }
            (found, None)
        }
    }
}

/// A crash or a full disk can leave the token's file empty, and then no gateway starts.
pub fn check_token(config: &Config, should_fix: bool) -> Option<Finding> {
    let file = config.paths.credentials_dir().join("gateway-token");
    fs::read_to_string(&file).ok().filter(|token| token.trim().is_empty())?;
    let message = format!("The gateway's token in {} is empty.", show_path(config, &file));
    let finding = Finding::problem("gateway.token", message, "Delete the file, and a new token is made.");
    Some(finding.mended_by(should_fix, || fs::remove_file(&file)))
}

fn has_own_check(config: &Config, problem: &str) -> bool {
    let is_about_an_account =
        config.channels.accounts.iter().any(|account| problem.starts_with(&format!("{}: ", account.key)));
    let is_about_the_model = config.default_model().is_err_and(|advice| advice.to_string() == problem);
    !config.gateway_is_remote() && (is_about_an_account || is_about_the_model)
}

fn stopped(config: &Config) -> Finding {
    if Service::of(config).is_ok_and(|service| service.is_installed()) {
        let remedy = "Start it with `moltbot gateway start`. `moltbot logs` says why it stopped.";
        Finding::problem("gateway.service", "The service is installed, but no gateway is running.", remedy)
    } else if config.channels.accounts.iter().any(|account| account.is_enabled) {
        let remedy = "Run `moltbot gateway`, or keep it running with `moltbot gateway install`.";
        Finding::warning("gateway.stopped", "No gateway is running, so the chat apps get no answer.", remedy)
    } else {
        Finding::ok("gateway.stopped", "No gateway is running.")
    }
}

async fn ports(config: &Config) -> Vec<Finding> {
    let port = match config.gateway_port() {
        Ok(port) => port,
        Err(error) => {
            return vec![Finding::problem("port.gateway", error, "Correct or unset that variable.")];
        }
    };
    let mut found = vec![match obstacle(port).await {
        None => Finding::ok("port.free", format_args!("The gateway's port, {port}, is free.")),
        Some(why) => Finding::problem(
            "port.gateway",
            format_args!("The gateway cannot have port {port}: {why}."),
            "Stop that program, which may be OpenClaw or another profile, or `moltbot config set gateway.port PORT`.",
        ),
    }];
    if let Some(port) = config.canvas_port(port)
        && let Some(why) = obstacle(port).await
    {
        let message = format!("The canvas host cannot have port {port}: {why}.");
        found.push(Finding::warning("port.canvas", message, "`moltbot config set canvasHost.port PORT`"));
    }
    found
}

async fn obstacle(port: u16) -> Option<String> {
    let error = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.err()?;
    Some(if error.kind() == ErrorKind::AddrInUse {
        "another program has it".into()
    } else {
        error.to_string()
    })
}
