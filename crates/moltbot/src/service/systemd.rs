//! A systemd user unit.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::{Control, Launch, MARK, Manager};

pub(super) struct Systemd {
    systemctl: Control,
    unit: String,
    file: PathBuf,
}

impl Systemd {
    pub fn new(systemctl: Control, distinction: &str, home: &Path) -> Self {
        let unit = format!("moltbot-gateway{distinction}.service");
        let settings =
            env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        let file = settings.unwrap_or_else(|| home.join(".config")).join("systemd/user").join(&unit);
        Self { systemctl, unit, file }
    }

    fn tell(&self, verb: &str) -> anyhow::Result<()> {
        self.systemctl.run(&["--user", verb, &self.unit])
    }
}

impl Manager for Systemd {
    fn file(&self) -> &Path {
        &self.file
    }

    fn definition(&self, Launch { program, folder, variables }: &Launch) -> anyhow::Result<String> {
        ensure!(
            !program.contains(['"', '\'', '\\']),
            "systemd runs no program whose path has a quote or a backslash; move {program}"
        );
        let environment: String = variables
            .iter()
            .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))))
            .collect();
        // `WorkingDirectory` takes no quotes. The slash keeps a last space or backslash from being read as syntax.
        let (program, folder) = (quoted(program), folder.replace('%', "%%"));
        Ok(format!(
            "# {MARK}
[Unit]
Description=Moltbot gateway
StartLimitIntervalSec=0

[Service]
ExecStart={program} gateway
WorkingDirectory={folder}/
{environment}Restart=always
RestartSec=10
# The gateway lets its turns finish and ends its own children. One that runs out of memory costs only its run.
KillMode=mixed
TimeoutStopSec=30
OOMPolicy=continue

[Install]
WantedBy=default.target
"
        ))
    }

    fn register(&self) -> anyhow::Result<()> {
        self.systemctl.run(&["--user", "daemon-reload"]).context(
            "systemd manages no services for this login, as is usual in a container and after su or sudo",
        )?;
        self.tell("enable")
    }

    fn unregister(&self) -> anyhow::Result<()> {
        self.tell("disable")
    }

    fn is_active(&self) -> anyhow::Result<bool> {
        self.systemctl.succeeds(&["--user", "is-active", &self.unit])
    }

    fn start(&self) -> anyhow::Result<()> {
        self.tell("start")
    }

    fn stop(&self) -> anyhow::Result<()> {
        self.tell("stop")
    }

    fn lifetime(&self) -> &'static str {
        "It runs while you are logged in. To have it run from boot on, as on a server: loginctl enable-linger"
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%"))
}
