//! Strict stand-ins for chat apps, written from their published specs.
//!
//! A fake is only its app's wire format. What the bot has shown, the scripted faults and the breaches of the
//! spec are kept by a [`Stage`], in terms that all apps share, so that one test can run on every app.

mod discord;
mod people;
mod server;
mod slack;
mod stage;
mod telegram;

use serde_json::{Value, json};

pub use self::discord::FakeDiscord;
pub use self::people::{ALICE, Attachment, BOB, Chat, FileKind, OWNER, Said, User};
pub use self::server::{Server, spoil};
pub use self::slack::FakeSlack;
pub use self::stage::{Button, Call, Fault, Shown, Stage};
pub use self::telegram::FakeTelegram;
use crate::Home;

/// One bot account on one app. A breach of the app's spec fails the test when the fake is dropped.
pub trait FakeApp: Sized + Send + Sync {
    /// Its key under `channels`.
    const NAME: &'static str;
    /// The longest text that it takes, in UTF-16 units.
    const TEXT_LIMIT: usize;

    fn start() -> Self;

    fn stage(&self) -> &Stage;

    /// The account's credentials and `apiRoot`, and nothing about access.
    fn account(&self) -> Value;

    /// What an allow-list calls `user`.
    fn user_id(&self, user: User) -> String;

    /// What the config and the `message` tool call `chat`. For a thread, that is its group.
    fn chat_id(&self, chat: Chat) -> String;

    /// Returns the message's id at once. The app keeps it for a bot that is away, as far as the real one does.
    fn say(&self, said: Said) -> String;

    /// Presses the button with this label.
    fn press(&self, user: User, message: &Shown, label: &str);

    /// Delivers a message from [`FakeApp::say`] once more, as the app does when it missed the acknowledgement.
    fn redeliver(&self, id: &str);

    /// Cuts the bot's socket or long poll without a word.
    fn drop_connections(&self);
}

impl Home {
    /// Adds `app` as its channel's default account, with [`OWNER`] as the only owner.
    pub fn with_app<A: FakeApp>(self, app: &A) -> Self {
        let owner = format!("{}:{}", A::NAME, app.user_id(OWNER));
        self.with_config(
            json!({"channels": {A::NAME: app.account()}, "commands": {"ownerAllowFrom": [owner]}}),
        )
    }
}
