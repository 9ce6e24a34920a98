//! How a service starts the gateway. None of it is secret, since other programs can ask a service manager for it.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, ensure};
use moltbot_config::{Config, Env};

/// What a service takes from the shell that installs it.
const INHERITED: [&str; 6] = ["PATH", "LANG", "TZ", "SSL_CERT_FILE", "SSL_CERT_DIR", "MOLTBOT_GATEWAY_PORT"];
const PROXIES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];

pub struct Launch {
    pub(super) program: String,
    /// The state folder, where no `.env` but the profile's own can be.
    pub(super) folder: String,
    pub(super) variables: BTreeMap<String, String>,
}

impl Launch {
    pub fn new(config: &Config, port: Option<u16>) -> anyhow::Result<Self> {
        let is_inherited = |(name, value): &(&str, &str)| {
            let has_login = value.contains('@');
            INHERITED.contains(name) || (PROXIES.contains(&name.to_uppercase().as_str()) && !has_login)
        };
        let own = Env::of_process();
        let mut variables: BTreeMap<String, String> =
            own.iter().filter(is_inherited).map(|(name, value)| (name.into(), value.into())).collect();
        // These are spelt out, since a service manager's idea of the home folder may differ.
        let paths = &config.paths;
        variables.insert("HOME".into(), text_of(paths.home())?);
        variables.insert("MOLTBOT_PROFILE".into(), paths.profile().unwrap_or("default").into());
        variables.insert("MOLTBOT_STATE_DIR".into(), text_of(paths.state_dir())?);
        if own.get("MOLTBOT_CONFIG_PATH").is_some() {
            variables.insert("MOLTBOT_CONFIG_PATH".into(), text_of(paths.config_file())?);
        }
        variables.extend(port.map(|port| ("MOLTBOT_GATEWAY_PORT".into(), port.to_string())));

        // A package manager's link outlives the versioned file that it leads to.
        let running =
            env::current_exe().and_then(fs::canonicalize).context("cannot find this program's file")?;
        let link =
            config.installed("moltbot").filter(|link| fs::canonicalize(link).is_ok_and(|it| it == running));
        let program = text_of(&link.unwrap_or(running))?;
        for (name, value) in variables.iter().chain([(&"this program's path".to_owned(), &program)]) {
            ensure!(
                !value.contains(char::is_control),
                "{name} has a control character, which a service file cannot hold"
            );
        }
        Ok(Self { program, folder: text_of(paths.state_dir())?, variables })
    }

    /// The variables that the service starts with.
    pub fn env(&self) -> Env {
        self.variables.clone().into_iter().collect()
    }
}

fn text_of(path: &Path) -> anyhow::Result<String> {
    let text = path
        .to_str()
        .with_context(|| format!("a service file cannot name {}: it is not Unicode", path.display()));
    text.map(str::to_owned)
}
