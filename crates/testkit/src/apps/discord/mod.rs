//! Discord's API and gateway, version 10, for one bot in one server.
//!
//! It is kinder than Discord in one way: what people say before the bot's very first session is kept for it.

mod gateway;
mod markdown;
mod objects;
mod rest;
mod rules;

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use self::gateway::{Order, Sessions};
use self::objects::{GUILD, IS_VOICE_MESSAGE};
use super::{Chat, FakeApp, FileKind, Said, Server, Shown, Stage, User};

pub struct FakeDiscord {
    discord: Arc<Discord>,
    server: Server,
}

struct Discord {
    url: String,
    bot_id: String,
    token: String,
    stage: Arc<Stage>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    sessions: Sessions,
    last_id: u64,
    /// Everybody's, oldest first.
    messages: Vec<Value>,
    files: HashMap<String, Vec<u8>>,
    nonces: HashMap<String, Value>,
    unanswered_presses: HashSet<String>,
    buckets: rest::Buckets,
}

impl FakeApp for FakeDiscord {
    const NAME: &'static str = "discord";
    const TEXT_LIMIT: usize = 2000;

    fn start() -> Self {
        static BOTS: AtomicU64 = AtomicU64::new(900_000_000_000_000_000);
        let bot_id = BOTS.fetch_add(1, Ordering::Relaxed).to_string();
        let stage = Arc::<Stage>::default();
        let mut made = None;
        let server = Server::start(stage.clone(), |url| {
            let token = format!("fake-discord-token.{bot_id}");
            let discord = Discord { url: url.into(), bot_id, token, stage, state: Mutex::default() };
            rest::routes(made.insert(Arc::new(discord)).clone())
        });
        Self { discord: made.unwrap(), server }
    }

    fn stage(&self) -> &Stage {
        self.server.stage()
    }

    fn account(&self) -> Value {
        json!({"token": self.discord.token, "apiRoot": format!("{}/api", self.server.url())})
    }

    fn user_id(&self, user: User) -> String {
        objects::user_id(user.number)
    }

    fn chat_id(&self, chat: Chat) -> String {
        match chat {
            Chat::Thread { group, .. } => objects::channel_id(Chat::Group(group)),
            _ => objects::channel_id(chat),
        }
    }

    fn say(&self, said: Said) -> String {
        self.say_with(said, |_| {})
    }

    fn press(&self, user: User, message: &Shown, label: &str) {
        let mut state = self.discord.state();
        let id = state.next_id();
        let mut press = json!({
            "id": id,
            "application_id": self.discord.bot_id,
            "type": 3,
            "token": format!("press-{id}"),
            "version": 1,
            "channel_id": objects::channel_id(message.chat),
            "data": {"component_type": 2, "custom_id": message.button(label).data},
            "message": state.message(&message.id),
        });
        if let Chat::Direct(_) = message.chat {
            press["user"] = objects::user(user);
        } else {
            press["guild_id"] = GUILD.into();
            press["member"] = json!({"user": objects::user(user), "nick": null, "roles": []});
        }
        state.unanswered_presses.insert(id);
        state.sessions.dispatch("INTERACTION_CREATE", press);
    }

    fn redeliver(&self, id: &str) {
        let mut state = self.discord.state();
        let message = state.message(id).expect("no such message was said");
        state.sessions.dispatch("MESSAGE_CREATE", message);
    }

    fn drop_connections(&self) {
        self.discord.state().sessions.order(Order::Cut);
    }
}

/// What only Discord does.
impl FakeDiscord {
    /// The role that Discord makes for a bot, which has the bot's name.
    pub const BOT_ROLE: &'static str = "700000000000000001";

    /// As [`FakeApp::say`], with a chance to change the message object.
    pub fn say_with(&self, said: Said, change: impl FnOnce(&mut Value)) -> String {
        let mut state = self.discord.state();
        let id = state.next_id();
        let mut message = objects::message(&id, said.chat, objects::user(said.from), &said.text);
        if said.mentions_bot {
            message["content"] = format!("<@{}> {}", self.discord.bot_id, said.text).into();
            message["mentions"] = json!([self.discord.bot()]);
        }
        if let Some(earlier) = said.reply_to {
            message["type"] = 19.into();
            message["message_reference"] = json!({"type": 0, "message_id": earlier});
            message["referenced_message"] = state.message(&earlier).into();
        }
        if let Some(file) = said.file {
            let url = format!("{}/attachments/{id}?ex=1&is=2&hm=signed", self.discord.url);
            message["attachments"] = json!([{
                "id": id, "filename": file.name, "content_type": file.mime_type, "size": file.bytes.len(),
                "url": url, "proxy_url": url,
            }]);
            if file.kind == FileKind::Voice {
                message["flags"] = IS_VOICE_MESSAGE.into();
            }
            state.files.insert(id.clone(), file.bytes);
        }
        change(&mut message);
        state.post(message);
        id
    }

    /// Closes the socket with this code, and forgets the session if the code says so.
    pub fn close(&self, code: u16) {
        let sessions = &mut self.discord.state().sessions;
        sessions.order(Order::Close(code));
        if matches!(code, 4007 | 4009) {
            sessions.current = None;
        }
    }

    /// Sends an opcode that has no sequence number, such as 7 for "reconnect".
    pub fn send_opcode(&self, op: u8, data: Value) {
        self.discord.state().sessions.order(Order::Send(json!({"op": op, "d": data, "s": null, "t": null})));
    }

    /// Leaves the socket open, and says nothing more on it.
    pub fn go_silent(&self) {
        self.discord.state().sessions.order(Order::FallSilent);
    }

    /// Cuts the socket and forgets the session, as if the bot had been away for some minutes.
    pub fn expire_session(&self) {
        let sessions = &mut self.discord.state().sessions;
        sessions.order(Order::Cut);
        sessions.current = None;
    }

    /// For later connections. Discord's own is 41,250.
    pub fn set_heartbeat_ms(&self, interval: u64) {
        self.discord.state().sessions.heartbeat_ms = interval;
    }

    /// Of the day's 1,000.
    pub fn set_identifies_left(&self, left: u32) {
        self.discord.state().sessions.identifies_left = left;
    }

    /// As for a bot whose owner has not switched on the Message Content intent.
    pub fn withhold_message_content(&self) {
        self.discord.state().sessions.grants_content = false;
    }

    /// Answers the next call with a global 429.
    pub fn limit_globally(&self, seconds: f64) {
        self.discord.state().buckets.next_global = Some(seconds);
    }

    /// How many sessions the bot has begun.
    pub fn identifies(&self) -> usize {
        self.discord.state().sessions.begun
    }

    /// How many calls ran into an empty bucket or a global limit.
    pub fn overruns(&self) -> usize {
        self.discord.state().buckets.overruns
    }

    pub fn unanswered_presses(&self) -> usize {
        self.discord.state().unanswered_presses.len()
    }
}

impl Discord {
    fn bot(&self) -> Value {
        json!({"id": self.bot_id, "username": "moltbot", "global_name": null, "discriminator": "0", "bot": true})
    }

    fn socket_url(&self, path: &str) -> String {
        self.url.replacen("http", "ws", 1) + path
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn next_id(&mut self) -> String {
        self.last_id += 1;
        (600_000_000_000_000_000 + self.last_id).to_string()
    }

    fn message(&self, id: &str) -> Option<Value> {
        self.messages.iter().find(|message| message["id"] == id).cloned()
    }

    /// The bot hears its own messages too.
    fn post(&mut self, message: Value) {
        self.messages.push(message.clone());
        self.sessions.dispatch("MESSAGE_CREATE", message);
    }
}
