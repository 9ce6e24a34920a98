//! `canvasHost`: the server for the pages that an agent writes.

use std::path::PathBuf;

use serde::Deserialize;

use crate::schema::NonBlank;
use crate::{AgentSettings, Config};

const PORT_OFFSET: u16 = 4;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CanvasHost {
    /// `MOLTBOT_SKIP_CANVAS_HOST=1` also turns it off. Read at the start. Default: `true`.
    enabled: Option<bool>,
    /// The folder of pages, from the agent's workspace. One elsewhere also needs `policy.fs.read`. Default:
    /// `canvas`.
    root: Option<NonBlank>,
    /// Read at the start. If it is taken, the gateway warns and goes on. Default: the gateway's plus 4.
    port: Option<u16>,
    /// A visible page asks each second whether a file has changed. Default: `true`.
    live_reload: Option<bool>,
}

impl Config {
    /// The host's port beside a gateway that was asked to take `gateway_port`, or `None` if it is off. 0 means any.
    pub fn canvas_port(&self, gateway_port: u16) -> Option<u16> {
        let CanvasHost { enabled, port, .. } = self.canvas_host;
        let is_skipped =
            self.env.get("MOLTBOT_SKIP_CANVAS_HOST").is_some_and(|value| !matches!(value, "0" | "false"));
        let beside = match gateway_port {
            0 => 0,
            port => port.checked_add(PORT_OFFSET).unwrap_or(0),
        };
        (enabled != Some(false) && !is_skipped).then(|| port.unwrap_or(beside))
    }

    /// The folder of `agent`'s pages. A relative `canvasHost.root` starts at its workspace.
    pub fn canvas_root(&self, agent: &AgentSettings) -> PathBuf {
        let usual = agent.workspace.join("canvas");
        match &self.canvas_host.root {
            Some(NonBlank(root)) => self.paths.beside(&usual, root),
            None => usual,
        }
    }

    pub fn canvas_reloads(&self) -> bool {
        self.canvas_host.live_reload != Some(false)
    }
}
