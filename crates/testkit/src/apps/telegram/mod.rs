//! Telegram's Bot API, with privacy mode off: the bot hears everything in its groups.

mod html;
mod methods;
mod objects;
mod polling;
mod routes;

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};
use tokio::sync::watch;

use super::{Chat, FakeApp, Said, Server, Shown, Stage, User};

pub struct FakeTelegram {
    bot: Arc<Bot>,
    server: Server,
}

struct Bot {
    id: u64,
    stage: Arc<Stage>,
    state: Mutex<State>,
    /// Wakes a waiting poll.
    changes: watch::Sender<()>,
}

#[derive(Default)]
struct State {
    last_message: i64,
    last_update: i64,
    /// Those that no offset has confirmed.
    updates: Vec<Value>,
    messages: HashMap<i64, Value>,
    files: HashMap<String, Vec<u8>>,
    unanswered_presses: HashSet<String>,
    migrations: HashMap<i64, i64>,
    has_webhook: bool,
    is_listening: bool,
    polls: u64,
    /// A cut that falls between two polls strikes the second.
    must_cut: bool,
}

impl FakeApp for FakeTelegram {
    const NAME: &'static str = "telegram";
    const TEXT_LIMIT: usize = 4096;

    fn start() -> Self {
        static NEXT_BOT: AtomicU64 = AtomicU64::new(7_000_000_000);
        let id = NEXT_BOT.fetch_add(1, Ordering::Relaxed);
        let bot = Arc::new(Bot {
            id,
            stage: Arc::default(),
            state: Mutex::default(),
            changes: watch::Sender::new(()),
        });
        Self { server: Server::start(bot.stage.clone(), |_| routes::routes(bot.clone())), bot }
    }

    fn stage(&self) -> &Stage {
        self.server.stage()
    }

    /// The short poll keeps the wait after a conflict short.
    fn account(&self) -> Value {
        json!({"botToken": self.bot.token(), "apiRoot": self.server.url(), "pollTimeoutSeconds": 2})
    }

    fn user_id(&self, user: User) -> String {
        objects::user_id(user.number).to_string()
    }

    fn chat_id(&self, chat: Chat) -> String {
        objects::chat_id(chat).to_string()
    }

    fn say(&self, said: Said) -> String {
        self.say_with(said, json!({}))
    }

    fn press(&self, user: User, message: &Shown, label: &str) {
        let data = &message.button(label).data;
        let mut state = self.bot.state();
        let id = state.next_id().to_string();
        state.unanswered_presses.insert(id.clone());
        let message = state.messages[&message.id.parse().unwrap()].clone();
        drop(state);
        let query = json!({"id": id, "from": objects::user(user), "message": message, "chat_instance": "1", "data": data});
        self.push("callback_query", query);
    }

    fn redeliver(&self, id: &str) {
        let message = self.bot.state().messages[&id.parse().unwrap()].clone();
        self.push("message", message);
    }

    fn drop_connections(&self) {
        self.bot.state().must_cut = true;
        self.bot.changes.send_replace(());
    }
}

/// What only Telegram does.
impl FakeTelegram {
    pub const BOT_NAME: &'static str = objects::BOT_NAME;

    /// What a reader sees of a message in Telegram's HTML, or why it cannot be parsed.
    pub fn read_html(markup: &str) -> Result<String, String> {
        html::read(markup)
    }

    /// As [`FakeApp::say`], with `fields` set on the Message object.
    pub fn say_with(&self, said: Said, fields: Value) -> String {
        let mut state = self.bot.state();
        let id = state.next_id();
        let mut message = objects::message(id, &said, self.bot.id);
        if let Some(replied) = &said.reply_to {
            message["reply_to_message"] = state.messages[&replied.parse().unwrap()].clone();
        }
        message.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        state.files.extend(said.file.map(|file| (id.to_string(), file.bytes)));
        state.messages.insert(id, message.clone());
        drop(state);
        self.push("message", message);
        id.to_string()
    }

    /// Queues an update of any kind.
    pub fn push(&self, kind: &str, content: Value) {
        let state = &mut *self.bot.state();
        state.last_update += 1;
        state.updates.push(json!({"update_id": state.last_update, kind: content}));
        self.bot.changes.send_replace(());
    }

    pub fn unconfirmed_updates(&self) -> usize {
        self.bot.state().updates.len()
    }

    pub fn unanswered_presses(&self) -> usize {
        self.bot.state().unanswered_presses.len()
    }

    /// Numbers the next update lower than the last, as can happen after a quiet week.
    pub fn restart_update_ids(&self) {
        self.bot.state().last_update = 0;
    }

    pub fn set_webhook(&self) {
        self.bot.state().has_webhook = true;
    }

    /// Makes `to` the supergroup that the basic group `old` has become.
    pub fn migrate(&self, old: i64, to: Chat) {
        self.bot.state().migrations.insert(old, objects::chat_id(to));
    }
}

impl Bot {
    fn token(&self) -> String {
        format!("{}:fake-token_of-the-test-bot", self.id)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn next_id(&mut self) -> i64 {
        self.last_message += 1;
        self.last_message
    }
}
