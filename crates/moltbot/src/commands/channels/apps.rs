//! What a newcomer needs to be told about each app.

use std::fmt;

use moltbot_config::AccountKey;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum App {
    Telegram,
    Whatsapp,
    Discord,
    Slack,
    Matrix,
}

impl App {
    /// Its key under `channels`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Telegram => "telegram",
            Self::Whatsapp => "whatsapp",
            Self::Discord => "discord",
            Self::Slack => "slack",
            Self::Matrix => "matrix",
        }
    }

    pub fn account(self, id: Option<&str>) -> AccountKey {
        AccountKey::new(self.name(), id)
    }

    /// How to get the credentials.
    pub fn guide(self) -> String {
        match self {
            Self::Telegram => "\
1. In Telegram, write /newbot to @BotFather (https://t.me/BotFather).
2. Choose a name, and a username that ends in \"bot\".
3. Copy the token from its answer. It looks like 123456789:AAE…"
                .into(),
            Self::Discord => "\
1. At https://discord.com/developers/applications, choose New Application.
2. Under Bot, switch on Message Content Intent, and save.
3. On the same page, choose Reset Token, and copy the token."
                .into(),
            Self::Slack => format!(
                "\
1. At https://api.slack.com/apps, choose Create New App, then From a manifest, and paste this:

{}
2. Under Install App, install it in your workspace. That gives the bot token, xoxb-…
3. Under Basic Information, generate an app-level token with the scope connections:write, xapp-…",
                moltbot_channels::slack::MANIFEST
            ),
            Self::Matrix => "\
1. Register an account for the assistant, apart from your own, on any homeserver.
2. Sign in with it here. The password is traded for an access token, and is not kept."
                .into(),
            Self::Whatsapp => {
                "On the phone, open WhatsApp, then Linked devices, then Link a device, and scan the code."
                    .into()
            }
        }
    }

    /// How the owner first reaches the account with this id and name.
    pub fn first_contact(self, id: &str, name: &str) -> String {
        /// View channels, send messages, also in threads, attach files and read the history.
        const DISCORD_PERMISSIONS: u64 = 1 << 10 | 1 << 11 | 1 << 38 | 1 << 15 | 1 << 16;
        match self {
            Self::Telegram | Self::Slack => format!("Send {name} a direct message on {self}."),
            Self::Discord => format!(
                "Add the bot to a server of yours, and then send it a direct message:\n     \
                 https://discord.com/oauth2/authorize?client_id={id}&scope=bot&permissions={DISCORD_PERMISSIONS}"
            ),
            Self::Matrix => format!("Invite {id} to a direct chat that is not encrypted, and write to it."),
            Self::Whatsapp => format!("Write to {id} from your own number."),
        }
    }
}

impl fmt::Display for App {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(moltbot_channels::label(self.name()))
    }
}
