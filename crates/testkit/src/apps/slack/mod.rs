//! Slack's Web API and Socket Mode, after `@slack/types`, `@slack/web-api` and `@slack/socket-mode`.

mod content;
mod ids;
mod socket;
mod web;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::Router;
use axum::routing::{get, post};
use serde_json::{Value, json};

use self::socket::Hub;
use super::{Attachment, Chat, FakeApp, FileKind, Said, Server, Shown, Stage, User};
use crate::wait_until;

pub struct FakeSlack {
    workspace: Arc<Workspace>,
    server: Server,
}

#[derive(Default)]
struct Workspace {
    stage: Arc<Stage>,
    hub: Hub,
    records: Mutex<Records>,
}

#[derive(Default)]
struct Records {
    url: String,
    serial: u32,
    users: HashMap<String, User>,
    /// People's messages, by `ts`.
    messages: HashMap<String, Value>,
    files: HashMap<String, StoredFile>,
    /// Files that the bot has announced and not yet shared.
    uploads: HashMap<String, web::Upload>,
}

struct StoredFile {
    url: String,
    bytes: Vec<u8>,
}

impl FakeSlack {
    pub const BOT_TOKEN: &str = "xoxb-fake-bot-token";
    pub const APP_TOKEN: &str = "xapp-fake-app-token";

    /// Runs the app's own slash command, `/moltbot TEXT`.
    pub fn run_command(&self, user: User, chat: Chat, text: &str) {
        let payload = json!({
            "team_id": ids::TEAM,
            "channel_id": ids::channel(chat),
            "user_id": self.workspace.meet(user),
            "command": "/moltbot",
            "text": content::escape(text),
            "trigger_id": self.workspace.records().timestamp(),
        });
        self.workspace.hub.deliver("slash_commands", payload);
    }

    /// Delivers an event of the Events API as it is.
    pub fn emit(&self, event: Value) {
        let payload = json!({"type": "event_callback", "team_id": ids::TEAM, "event": event});
        self.workspace.hub.deliver("events_api", payload);
    }

    /// Sends a `disconnect` frame with this reason.
    pub fn disconnect(&self, reason: &str) {
        self.workspace.hub.disconnect(reason);
    }

    /// Keeps the sockets open, but neither reads nor writes them.
    pub fn fall_silent(&self) {
        self.workspace.hub.fall_silent();
    }

    pub fn unacknowledged(&self) -> usize {
        self.workspace.hub.unacknowledged()
    }

    #[track_caller]
    pub fn wait_for_acknowledgements(&self) {
        wait_until("every envelope is acknowledged", || self.unacknowledged() == 0);
    }

    /// Makes every file so far live at `url`, as one from another service does.
    pub fn move_files_to(&self, url: &str) {
        self.workspace.records().files.values_mut().for_each(|file| file.url = url.into());
    }

    /// Slack sends a mention outside direct chats twice, the second time without `channel_type`.
    fn announce(&self, mut message: Value) {
        self.emit(message.clone());
        let names_bot = message["text"].as_str().unwrap().contains(&format!("<@{}>", ids::BOT));
        if message.as_object_mut().unwrap().remove("channel_type") != Some(json!("im")) && names_bot {
            message["type"] = json!("app_mention");
            self.emit(message);
        }
    }
}

impl FakeApp for FakeSlack {
    const NAME: &'static str = "slack";
    const TEXT_LIMIT: usize = content::SECTION_LIMIT;

    fn start() -> Self {
        let workspace = Arc::<Workspace>::default();
        let server = Server::start(workspace.stage.clone(), |url| {
            workspace.records().url = url.into();
            Router::new()
                .route("/api/{method}", post(web::call))
                .route("/upload/{id}", post(web::upload))
                .route("/files-pri/{id}", get(web::download))
                .route("/link/{ticket}", get(socket::open))
                .with_state(workspace.clone())
        });
        Self { workspace, server }
    }

    fn stage(&self) -> &Stage {
        self.server.stage()
    }

    fn account(&self) -> Value {
        let root = format!("{}/api", self.server.url());
        json!({"botToken": Self::BOT_TOKEN, "appToken": Self::APP_TOKEN, "apiRoot": root})
    }

    fn user_id(&self, user: User) -> String {
        ids::user(user.number)
    }

    fn chat_id(&self, chat: Chat) -> String {
        ids::channel(chat)
    }

    fn say(&self, said: Said) -> String {
        let ts = self.workspace.records().timestamp();
        let mention = if said.mentions_bot { format!("<@{}> ", ids::BOT) } else { String::new() };
        let mut message = json!({
            "type": "message",
            "channel": ids::channel(said.chat),
            "channel_type": if matches!(said.chat, Chat::Direct(_)) { "im" } else { "channel" },
            "user": self.workspace.meet(said.from),
            "text": mention + &content::escape(&said.text),
            "ts": ts,
            "event_ts": ts,
        });
        if said.from.is_bot {
            message["bot_id"] = json!("B0OTHER");
        }
        // Slack's only kind of reply is a thread.
        if let Some(thread) = ids::thread(said.chat).or(said.reply_to) {
            if let Some(parent) = self.workspace.message(&thread) {
                message["parent_user_id"] = parent["user"].clone();
            }
            message["thread_ts"] = json!(thread);
        }
        if let Some(file) = said.file {
            message["subtype"] = json!("file_share");
            message["files"] = json!([self.workspace.records().store(file)]);
        }
        self.workspace.records().messages.insert(ts.clone(), message.clone());
        self.announce(message);
        ts
    }

    fn press(&self, user: User, message: &Shown, label: &str) {
        let thread = ids::thread(message.chat).or(message.reply_to.clone());
        let action_ts = self.workspace.records().timestamp();
        let payload = json!({
            "type": "block_actions",
            "team": {"id": ids::TEAM},
            "user": {"id": self.workspace.meet(user)},
            "channel": {"id": ids::channel(message.chat)},
            "message": {"type": "message", "user": ids::BOT, "ts": message.id, "thread_ts": thread},
            "trigger_id": format!("trigger.{action_ts}"),
            "actions": [{"type": "button", "value": message.button(label).data, "action_ts": action_ts}],
        });
        self.workspace.hub.deliver("interactive", payload);
    }

    fn redeliver(&self, id: &str) {
        self.announce(self.workspace.message(id).expect("the message was said"));
    }

    fn drop_connections(&self) {
        self.workspace.hub.cut();
    }
}

impl Workspace {
    fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Remembers a user for `users.info`, and returns the id.
    fn meet(&self, user: User) -> String {
        self.records().users.insert(ids::user(user.number), user);
        ids::user(user.number)
    }

    /// Anybody's message.
    fn message(&self, ts: &str) -> Option<Value> {
        let own = |shown: Shown| json!({"user": ids::BOT, "bot_id": "B0BOT", "text": shown.markup, "ts": ts});
        self.stage.find(ts).map(own).or_else(|| self.records().messages.get(ts).cloned())
    }
}

impl Records {
    fn timestamp(&mut self) -> String {
        self.serial += 1;
        format!("1700000000.{:06}", self.serial)
    }

    fn file_id(&mut self) -> String {
        self.serial += 1;
        format!("F{:08}", self.serial)
    }

    /// Returns the file as a message describes it.
    fn store(&mut self, Attachment { kind, name, mime_type, bytes }: Attachment) -> Value {
        let id = self.file_id();
        let mut file = json!({"id": id, "name": name, "mimetype": mime_type, "size": bytes.len()});
        if kind == FileKind::Voice {
            file["subtype"] = json!("slack_audio");
        }
        let url = format!("{}/files-pri/{id}", self.url);
        self.files.insert(id, StoredFile { url, bytes });
        file
    }
}
