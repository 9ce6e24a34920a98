//! A launchd agent.

use std::path::{Path, PathBuf};

use super::{Control, Launch, MARK, Manager};

pub(super) struct Launchd {
    launchctl: Control,
    label: String,
    /// The owner's desktop session.
    domain: String,
    file: PathBuf,
}

impl Launchd {
    pub fn new(launchctl: Control, distinction: &str, home: &Path) -> Self {
        #[cfg(unix)]
        let user = rustix::process::getuid().as_raw();
        #[cfg(not(unix))]
        let user = 0;
        let label = format!("moltbot.gateway{distinction}");
        let file = home.join("Library/LaunchAgents").join(format!("{label}.plist"));
        Self { launchctl, label, domain: format!("gui/{user}"), file }
    }

    fn target(&self) -> String {
        format!("{}/{}", self.domain, self.label)
    }
}

impl Manager for Launchd {
    fn file(&self) -> &Path {
        &self.file
    }

    fn definition(&self, Launch { program, folder, variables }: &Launch) -> anyhow::Result<String> {
        let entry = |(name, value): (&String, &String)| {
            format!("    <key>{name}</key><string>{}</string>\n", escaped(value))
        };
        let environment: String = variables.iter().map(entry).collect();
        let (label, program, folder) = (&self.label, escaped(program), escaped(folder));
        Ok(format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- {MARK} -->
<plist version="1.0">
<dict>
  <key>Label</key><string>{label}</string>
  <key>ProgramArguments</key><array><string>{program}</string><string>gateway</string></array>
  <key>WorkingDirectory</key><string>{folder}</string>
  <key>EnvironmentVariables</key>
  <dict>
{environment}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
  <key>ExitTimeOut</key><integer>30</integer>
</dict>
</plist>
"#
        ))
    }

    fn register(&self) -> anyhow::Result<()> {
        self.launchctl.run(&["enable", &self.target()])
    }

    /// launchd knows an agent only by its file.
    fn unregister(&self) -> anyhow::Result<()> {
        Ok(())
    }

    fn is_active(&self) -> anyhow::Result<bool> {
        self.launchctl.succeeds(&["print", &self.target()])
    }

    fn start(&self) -> anyhow::Result<()> {
        self.launchctl.run(&["bootstrap", &self.domain, &self.file.to_string_lossy()])
    }

    /// An agent that is kept alive can be stopped only by unloading it.
    fn stop(&self) -> anyhow::Result<()> {
        if self.is_active()? { self.launchctl.run(&["bootout", &self.target()]) } else { Ok(()) }
    }

    fn lifetime(&self) -> &'static str {
        "It runs while you are logged in at this Mac."
    }
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
