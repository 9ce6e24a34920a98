//! Whether each account on a chat app can start, is accepted by its app, and has an owner.

use futures_util::future::join_all;
use moltbot_agent::plugins::Plugin;
use moltbot_config::{ChannelAccount, Config};
use moltbot_gateway::{Audience, Welcome};
use moltbot_store::Database;
use moltbot_store::pairings::{self, Pairing};

use crate::commands::channels::{identify, open};
use crate::commands::findings::Finding;

/// `live` has the problems of a running gateway.
pub async fn check(
    config: &Config,
    live: Option<&[String]>,
    should_ask: bool,
    may_open_database: bool,
) -> Vec<Finding> {
    let accounts: Vec<_> = config.channels.accounts.iter().filter(|account| account.is_enabled).collect();
    let mut found =
        join_all(accounts.iter().map(|account| condition(config, account, live, should_ask))).await;
    if !accounts.is_empty()
        && may_open_database
        && let Ok(pairings) = stored_pairings(config).await
    {
        let sound = accounts.iter().filter(|account| account.problem.is_none());
        found.extend(sound.filter_map(|account| lack_of_owner(config, account, &pairings)));
    }
    found
}

async fn condition(
    config: &Config,
    account: &ChannelAccount,
    live: Option<&[String]>,
    should_ask: bool,
) -> Finding {
    let (key, app) = (&account.key, &account.key.app);
    let state = match live {
        // A second connection could push the gateway's aside, and the gateway knows already.
        Some(problems) => match problems.iter().find_map(|it| it.strip_prefix(&format!("{key}: "))) {
            Some(problem) => Err(problem.to_owned()),
            None => Ok("has no complaint from the gateway".to_owned()),
        },
        None if account.problem.is_none()
            && !moltbot_channels::APPS.contains(&app.as_str())
            && Plugin::is_installed(config, app) =>
        {
            Plugin::load(config, app).map(|_| "is served by a plugin, and was not asked".to_owned())
        }
        None if should_ask => (identify(config, account).await)
            .map(|identity| format!("signs in as {}", identity.name))
            .map_err(|error| format!("{error:#}")),
        None => (open(config, account))
            .map(|_| "is set up; its app was not asked".to_owned())
            .map_err(|error| format!("{error:#}")),
    };
    match state {
        Ok(state) => Finding::ok("channel.works", format_args!("The account {key} {state}.")),
        Err(why) => Finding::problem(
            "channel.fails",
            format_args!("The account {key} does not work: {why}"),
            format_args!(
                "Mend that, set it up again with `moltbot channels add {app}`, or switch it off with \
                 `moltbot channels remove {app}`."
            ),
        ),
    }
}

async fn stored_pairings(config: &Config) -> moltbot_store::Result<Vec<Pairing>> {
    let path = config.paths.database();
    if path.exists() { pairings::list(&Database::open(&path)?).await } else { Ok(Vec::new()) }
}

fn lack_of_owner(config: &Config, account: &ChannelAccount, pairings: &[Pairing]) -> Option<Finding> {
    let (key, app) = (&account.key, &account.key.app);
    let audience = Audience::of(&config.channels, account, pairings);
    let remedy = match audience.strangers {
        Welcome::PairingCode => format!("Write to it, and run `moltbot pairing approve {app} CODE --owner`."),
        _ => format!("Add \"{app}:ID\" to commands.ownerAllowFrom, and leave direct chats on."),
    };
    let message = format!("Nobody is heard as the owner on {key}, so you are at most a guest there.");
    audience.owners.is_empty().then(|| Finding::warning("channel.ownerless", message, remedy))
}
