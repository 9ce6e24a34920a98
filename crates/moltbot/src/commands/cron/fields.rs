//! The flags that describe a job, for `add` and `edit`.

use std::time::Duration;

use serde_json::{Map, Value, json};

#[derive(clap::Args)]
pub struct Fields {
    /// A name to know it by
    #[arg(long)]
    name: Option<String>,
    /// More about it
    #[arg(long)]
    description: Option<String>,
    /// Whose job it is
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// Run once: at a time such as 2030-05-01T09:00, or after a wait such as 20m
    #[arg(long, value_name = "WHEN", group = "when")]
    at: Option<String>,
    /// Run at an interval, such as 10m or 1d
    #[arg(long, value_name = "INTERVAL", group = "when", value_parser = interval)]
    every: Option<Duration>,
    /// Run by a cron expression, such as "0 9 * * 1-5"
    #[arg(long, value_name = "EXPR", group = "when")]
    cron: Option<String>,
    /// The expression's time zone [default: the owner's]
    #[arg(long, value_name = "ZONE", requires = "cron", conflicts_with_all = ["at", "every"])]
    tz: Option<String>,
    /// Deliver this very text, with no model call
    #[arg(long, value_name = "TEXT", group = "what", conflicts_with_all = ["message", "model", "thinking", "timeout_seconds"])]
    remind: Option<String>,
    /// Tell the agent this in the main session
    #[arg(long, value_name = "TEXT", group = "what", conflicts_with_all = ["message", "model", "thinking", "timeout_seconds"])]
    system_event: Option<String>,
    /// Run this program of the workspace, and wake the agent only if it prints something
    #[arg(long, value_name = "FILE", group = "what", conflicts_with_all = ["model", "thinking", "timeout_seconds"])]
    program: Option<String>,
    /// Give the agent this task, or with --program, say what it is to do with the output
    #[arg(long, value_name = "TEXT")]
    message: Option<String>,
    /// The task's model
    #[arg(long)]
    model: Option<String>,
    /// The task's thinking level
    #[arg(long, value_name = "LEVEL")]
    thinking: Option<String>,
    /// The task's time limit
    #[arg(long, value_name = "SECONDS")]
    timeout_seconds: Option<u32>,
    /// Where the agent works
    #[arg(long, value_parser = ["main", "isolated"])]
    session: Option<String>,
    /// Accepted for OpenClaw's scripts; no job waits for a heartbeat
    #[arg(long, value_parser = ["now", "next-heartbeat"], hide = true)]
    wake: Option<String>,
    /// Deliver the result, as is the default
    #[arg(long, alias = "deliver", conflicts_with = "no_deliver")]
    announce: bool,
    /// Only log the result
    #[arg(long)]
    no_deliver: bool,
    /// The chat app to deliver on
    #[arg(long)]
    channel: Option<String>,
    /// The chat to deliver to [default: the owner]
    #[arg(long, value_name = "CHAT")]
    to: Option<String>,
    /// Delete a job that runs once when it has succeeded, as is the default
    #[arg(long, conflicts_with = "keep_after_run")]
    delete_after_run: bool,
    /// Keep a job that runs once
    #[arg(long)]
    keep_after_run: bool,
    /// Switch it off
    #[arg(long, alias = "disable")]
    disabled: bool,
    /// The program's arguments
    #[arg(last = true, requires = "program")]
    args: Vec<String>,
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    moltbot_config::parse_duration(text).ok_or("expected a length of time such as 10m, 2h or 1d")
}

impl Fields {
    /// The fields that were given, as the protocol has them. `is_program` says what a lone `--message` is for.
    pub fn into_json(self, is_program: bool) -> Map<String, Value> {
        let schedule = match (self.at, self.every, self.cron) {
            (Some(at), ..) => json!({ "kind": "at", "at": at }),
            (_, Some(every), _) => json!({ "kind": "every", "everyMs": every.as_millis() as u64 }),
            (.., Some(expr)) => json!({ "kind": "cron", "expr": expr, "tz": self.tz }),
            _ => Value::Null,
        };
        let payload = match (self.remind, self.system_event, self.program) {
            (Some(text), ..) => json!({ "kind": "reminder", "text": text }),
            (_, Some(text), _) => json!({ "kind": "systemEvent", "text": text }),
            (.., Some(path)) => {
                json!({ "kind": "program", "path": path, "args": self.args, "message": self.message })
            }
            _ => json!({
                "kind": self.message.as_ref().filter(|_| !is_program).map(|_| "agentTurn"),
                "message": self.message,
                "model": self.model,
                "thinking": self.thinking,
                "timeoutSeconds": self.timeout_seconds,
            }),
        };
        let mode = self.no_deliver.then_some("none").or(self.announce.then_some("announce"));
        given(json!({
            "name": self.name,
            "description": self.description,
            "agentId": self.agent,
            "enabled": self.disabled.then_some(false),
            "deleteAfterRun": (self.delete_after_run || self.keep_after_run).then_some(self.delete_after_run),
            "schedule": schedule,
            "sessionTarget": self.session,
            "wakeMode": self.wake,
            "payload": given(payload),
            "delivery": given(json!({ "mode": mode, "channel": self.channel, "to": self.to })),
        }))
    }
}

fn given(object: Value) -> Map<String, Value> {
    let Value::Object(mut fields) = object else { return Map::new() };
    fields.retain(|_, value| !value.is_null() && !value.as_object().is_some_and(Map::is_empty));
    fields
}
