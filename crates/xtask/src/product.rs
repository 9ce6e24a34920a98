//! How each product is set up, started and spoken to. Each keeps its defaults, but for limits on the rate of
//! requests, and for whatever would call out.

use std::path::{Path, PathBuf};
use std::process::Command;

use moltbot_testkit::{Home, ScriptedModel, TOKEN};
use serde_json::{Value, json};

use crate::model;

#[derive(Clone)]
pub enum Product {
    Moltbot(PathBuf),
    ZeroClaw(PathBuf),
    OpenClaw { node: PathBuf, entry: PathBuf },
}

impl Product {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Moltbot(_) => "Moltbot",
            Self::ZeroClaw(_) => "ZeroClaw",
            Self::OpenClaw { .. } => "OpenClaw",
        }
    }

    pub fn home(&self, model: &ScriptedModel, port: u16) -> Home {
        let gateway = json!({
            "port": port,
            "auth": {"mode": "token", "token": TOKEN},
            "http": {"endpoints": {"chatCompletions": {"enabled": true}}},
        });
        match self {
            Self::Moltbot(binary) => Home::new(binary)
                .with_model(model)
                .with_config(json!({"gateway": gateway}))
                .with_env("MOLTBOT_GATEWAY_PORT", port.to_string()),
            Self::ZeroClaw(binary) => {
                let home = Home::new(binary);
                home.write(home.path().join(".zeroclaw/config.toml"), zeroclaw_config(&model.url(), port));
                home
            }
            Self::OpenClaw { node, .. } => {
                let home = Home::new(node).with_env("OPENCLAW_DISABLE_BONJOUR", "1");
                home.write(home.path().join(".openclaw/openclaw.json"), openclaw_config(model, gateway));
                home
            }
        }
    }

    /// The product's own command line, before any argument.
    pub fn command(&self, home: &Home) -> Command {
        let mut command = home.command();
        if let Self::OpenClaw { entry, .. } = self {
            command.arg(entry);
        }
        command
    }

    pub fn gateway_arguments(&self) -> &'static [&'static str] {
        match self {
            Self::ZeroClaw(_) => &["gateway", "start"],
            Self::Moltbot(_) | Self::OpenClaw { .. } => &["gateway"],
        }
    }

    /// The path and body of a request for one turn in a new session, and where the response has the reply.
    pub fn turn(&self, message: &str) -> (&'static str, Value, &'static str) {
        if let Self::ZeroClaw(_) = self {
            return ("/webhook?agent=default", json!({"message": message}), "/response");
        }
        let body = json!({"model": "openclaw", "messages": [{"role": "user", "content": message}]});
        ("/v1/chat/completions", body, "/choices/0/message/content")
    }

    /// A message whose turn starts one native process, which prints `word`.
    pub fn echo_message(&self, word: &str) -> String {
        let (tool, program) = match self {
            // A bare `echo` would be served inside the worker.
            Self::Moltbot(_) => ("exec", "/bin/echo"),
            Self::ZeroClaw(_) => ("shell", "echo"),
            Self::OpenClaw { .. } => ("exec", "echo"),
        };
        model::order(tool, &json!({"command": format!("{program} {word}")}))
    }

    pub fn moltbot(binary: &Path) -> Self {
        Self::Moltbot(binary.to_owned())
    }
}

fn zeroclaw_config(model_url: &str, port: u16) -> String {
    format!(
        r#"schema_version = 3
providers.models.openai.mock = {{ api_key = "x", uri = "{model_url}/v1", model = "mock", wire_api = "chat_completions" }}
risk_profiles.default = {{ auto_approve = ["shell"] }}
runtime_profiles.default = {{ max_actions_per_hour = 1000000 }}
agents.default = {{ model_provider = "openai.mock", risk_profile = "default", runtime_profile = "default" }}
gateway = {{ port = {port}, require_pairing = false, check_updates = false, webhook_rate_limit_per_minute = 1000000 }}
"#
    )
}

fn openclaw_config(model: &ScriptedModel, mut gateway: Value) -> String {
    gateway["mode"] = "local".into();
    gateway["bind"] = "loopback".into();
    let mut provider = model.provider();
    provider["models"][0]["name"] = "Scripted".into();
    let config = json!({
        "gateway": gateway,
        "update": {"checkOnStart": false},
        "discovery": {"mdns": {"mode": "off"}},
        "telemetry": {"enabled": false},
        "models": {"catalogRefresh": {"enabled": false}, "providers": {"scripted": provider}},
        "agents": {"defaults": {"model": {"primary": "scripted/model"}}},
    });
    config.to_string()
}
