//! Where an account is written in the config file, and edits there.
//!
//! An app's own keys are its default account, and also what its other accounts inherit.

use anyhow::Context;
use moltbot_config::{AccountKey, ChannelAccount, Config, ConfigFile, DEFAULT_ACCOUNT, Draft};
use serde_json::{Value, json};

/// The keys by which an app's own object counts as an account.
const CREDENTIALS: [&str; 8] =
    ["botToken", "token", "appToken", "accessToken", "password", "tokenFile", "userId", "authDir"];

pub struct Entry<'a> {
    config: &'a Config,
    file: ConfigFile<'a>,
    key: &'a AccountKey,
    /// The app's key and the account's, in the file's letter case. The account may have none.
    app: String,
    id: Option<String>,
    app_has_credentials: bool,
}

impl<'a> Entry<'a> {
    pub fn find(config: &'a Config, key: &'a AccountKey) -> anyhow::Result<Self> {
        let file = ConfigFile::read(config)?;
        let written = file.views().merged.unwrap_or_default();
        let app = spelling(&written["channels"], &key.app).unwrap_or_else(|| key.app.clone());
        let id = spelling(&written["channels"][&app]["accounts"], &key.id);
        let app_has_credentials =
            CREDENTIALS.iter().any(|name| written["channels"][&app].get(name).is_some());
        Ok(Self { config, file, key, app, id, app_has_credentials })
    }

    /// The config with the account switched on, and `keys` merged into it.
    pub fn with(&self, mut keys: Value) -> anyhow::Result<Draft> {
        keys["enabled"] = json!(true);
        if self.is_the_apps_own() {
            return self.patched(keys);
        }
        let mut app = json!({"accounts": {self.id(): keys}});
        if self.key.id == DEFAULT_ACCOUNT {
            CREDENTIALS
                .into_iter()
                .filter(|key| keys.get(key).is_some())
                .for_each(|key| app[key] = Value::Null);
        } else if !self.app_has_credentials
            && self.others().any(|other| other.key.id == DEFAULT_ACCOUNT && is_in_use(other))
        {
            // With no token in the file, it would stop counting as soon as another account is named.
            app = json!({"accounts": {DEFAULT_ACCOUNT: {}, self.id(): keys}});
        }
        self.patched(app)
    }

    pub fn switched_off(&self) -> anyhow::Result<Draft> {
        let off = json!({"enabled": false});
        self.patched(if self.is_the_apps_own() { off } else { json!({"accounts": {self.id(): off}}) })
    }

    pub fn deleted(&self) -> anyhow::Result<Draft> {
        let app = json!({"accounts": {self.id(): null}});
        self.patched(match (self.others().next(), self.key.id.as_str()) {
            (None, _) => Value::Null,
            (Some(_), DEFAULT_ACCOUNT) => without_credentials(app),
            (Some(_), _) => app,
        })
    }

    /// The account as `config` has it.
    pub fn account<'c>(&self, config: &'c Config) -> anyhow::Result<&'c ChannelAccount> {
        let account = config.channels.account(self.key);
        account
            .with_context(|| format!("there is no account {}; `moltbot channels list` shows them", self.key))
    }

    /// Whether the app's own keys can be changed without touching another account.
    fn is_the_apps_own(&self) -> bool {
        self.key.id == DEFAULT_ACCOUNT && self.id.is_none() && self.others().next().is_none()
    }

    fn others(&self) -> impl Iterator<Item = &ChannelAccount> {
        let accounts = self.config.channels.accounts.iter();
        accounts.filter(|other| other.key.app == self.key.app && other.key.id != self.key.id)
    }

    fn id(&self) -> &str {
        self.id.as_deref().unwrap_or(&self.key.id)
    }

    fn patched(&self, app: Value) -> anyhow::Result<Draft> {
        Ok(self.file.patched(&json!({"channels": {&self.app: app}}).to_string())?)
    }
}

fn is_in_use(account: &ChannelAccount) -> bool {
    account.key.app == "whatsapp" || account.secrets().next().is_some()
}

fn without_credentials(mut app: Value) -> Value {
    CREDENTIALS.into_iter().for_each(|key| app[key] = Value::Null);
    app
}

fn spelling(object: &Value, key: &str) -> Option<String> {
    object.as_object()?.keys().find(|written| written.eq_ignore_ascii_case(key)).cloned()
}
