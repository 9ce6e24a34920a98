//! An account's credentials, from flags or from the person at the terminal.

use std::io;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use dialoguer::{Input, Password};
use moltbot_config::{AccountKey, Config};
use serde_json::{Value, json};

use super::apps::App;
use crate::terminal::{self, ask};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Credentials (a secret given as - is read from standard input)")]
pub struct Flags {
    /// The bot's token, or Matrix's access token
    #[arg(long, visible_aliases = ["bot-token", "access-token"])]
    token: Option<String>,
    /// Telegram: a file that holds the token
    #[arg(long, value_name = "PATH", conflicts_with = "token")]
    token_file: Option<PathBuf>,
    /// Slack: the app-level token, xapp-…
    #[arg(long, value_name = "TOKEN")]
    app_token: Option<String>,
    /// Matrix: the server's address
    #[arg(long, value_name = "URL")]
    homeserver: Option<String>,
    /// Matrix: the assistant's account, as @name:example.org
    #[arg(long, value_name = "ID")]
    user_id: Option<String>,
    /// Matrix: that account's password, which is not kept
    #[arg(long, conflicts_with = "token")]
    password: Option<String>,
    /// Save no token, and take it from TELEGRAM_BOT_TOKEN or the like
    #[arg(long, conflicts_with_all = ["token", "token_file", "app_token", "password"])]
    use_env: bool,
}

impl Flags {
    /// The account's keys as a merge patch, in which `null` takes away credentials that would get in the way.
    pub async fn gather(self, app: App, key: &AccountKey, config: &Config) -> anyhow::Result<Value> {
        self.check_fit(app)?;
        let mut interview = Interview { guide: Some(app.guide()) };
        let mut token = |prompt, flag, given| {
            if self.use_env {
                Ok(None)
            } else {
                interview.secret(prompt, flag, given).map(|token| Some(token.trim().to_owned()))
            }
        };
        Ok(match (app, &self.token_file) {
            (App::Telegram, Some(file)) => {
                json!({"tokenFile": config.paths.absolute(file)?, "botToken": null})
            }
            (App::Telegram, None) => {
                json!({"botToken": token("Bot token", "--token", self.token)?, "tokenFile": null})
            }
            (App::Discord, _) => json!({"token": token("Bot token", "--token", self.token)?}),
            (App::Slack, _) => json!({
                "botToken": token("Bot token (xoxb-…)", "--bot-token", self.token)?,
                "appToken": token("App-level token (xapp-…)", "--app-token", self.app_token)?,
            }),
            (App::Matrix, _) => self.matrix(interview, key, config).await?,
            (App::Whatsapp, _) => json!({}),
        })
    }

    async fn matrix(
        self,
        mut interview: Interview,
        key: &AccountKey,
        config: &Config,
    ) -> anyhow::Result<Value> {
        let saved = |name: &str| Some(config.channels.account(key)?.json()[name].as_str()?.to_owned());
        let homeserver = self.homeserver.or_else(|| saved("homeserver"));
        let mut homeserver =
            interview.text("Homeserver (as https://matrix.org)", "--homeserver", homeserver)?;
        if !homeserver.contains("://") {
            homeserver.insert_str(0, "https://");
        }
        let (user_id, token) = if self.use_env {
            (self.user_id, None)
        } else if self.token.is_some() {
            (self.user_id, Some(interview.secret("Access token", "--access-token", self.token)?))
        } else {
            let user = self.user_id.or_else(|| saved("userId"));
            let user = interview.text("The assistant's user id", "--user-id (or --access-token)", user)?;
            let password = interview.secret("Its password", "--password", self.password)?;
            let login = moltbot_channels::matrix::log_in(&homeserver, &user, &password).await;
            let login = login.context("cannot sign in, so nothing was saved")?;
            (Some(login.user_id), Some(login.access_token))
        };
        Ok(json!({"homeserver": homeserver, "userId": user_id, "accessToken": token, "password": null}))
    }

    fn check_fit(&self, app: App) -> anyhow::Result<()> {
        for (flag, is_given, fits) in [
            ("--token", self.token.is_some(), app != App::Whatsapp),
            ("--use-env", self.use_env, app != App::Whatsapp),
            ("--token-file", self.token_file.is_some(), app == App::Telegram),
            ("--app-token", self.app_token.is_some(), app == App::Slack),
            ("--homeserver", self.homeserver.is_some(), app == App::Matrix),
            ("--user-id", self.user_id.is_some(), app == App::Matrix),
            ("--password", self.password.is_some(), app == App::Matrix),
        ] {
            ensure!(fits || !is_given, "{app} takes no {flag}");
        }
        Ok(())
    }
}

/// Asks for what the flags left out, and shows the guide before the first question.
struct Interview {
    guide: Option<String>,
}

impl Interview {
    fn text(&mut self, prompt: &str, flag: &str, given: Option<String>) -> anyhow::Result<String> {
        let text = match given {
            Some(text) => text,
            None => {
                self.begin(flag)?;
                Input::new().with_prompt(prompt).interact_text()?
            }
        };
        Ok(text.trim().into())
    }

    fn secret(&mut self, prompt: &str, flag: &str, given: Option<String>) -> anyhow::Result<String> {
        let secret = match given {
            Some(secret) if secret != "-" => secret,
            Some(_) if !ask::is_possible() => io::stdin().lines().next().transpose()?.unwrap_or_default(),
            _ => {
                self.begin(flag)?;
                Password::new().with_prompt(prompt).interact()?
            }
        };
        ensure!(!secret.trim().is_empty(), "{flag} is empty");
        Ok(secret.trim_start_matches('\u{feff}').into())
    }

    fn begin(&mut self, flag: &str) -> anyhow::Result<()> {
        if let Some(guide) = self.guide.take() {
            terminal::tell(format_args!("{guide}\n"));
        }
        if !ask::is_possible() {
            bail!("there is no terminal to ask at; give {flag}");
        }
        Ok(())
    }
}
