//! Who is heard on the chat apps, and as whom.

use moltbot_config::{AccountKey, Config, GroupPlace};
use moltbot_gateway::{Audience, GroupAudience, Welcome};
use moltbot_store::{Database, pairings};

use super::Audit;

pub async fn describe(audit: &mut Audit, config: &Config, database: &Database) -> anyhow::Result<()> {
    let pairings = pairings::list(database).await?;
    let running = config.channels.accounts.iter().filter(|it| it.is_enabled && it.problem.is_none());
    let accounts: Vec<_> =
        running.map(|it| (&it.key, Audience::of(&config.channels, it, &pairings))).collect();

    audit.begin("owner", "The owner: has all that the agent has, and answers its questions");
    audit.say("Whoever can run `moltbot` as you, or has the gateway's secret.");
    accounts.iter().for_each(|(key, audience)| audit.list(&format!("On {key}"), &audience.owners));

    audit.begin("senders", "Paired and allow-listed senders: guests, each in a session of their own");
    accounts.iter().for_each(|(key, audience)| audit.list(&format!("On {key}"), &audience.guests));
    audit.or_else("There are none.");

    audit.begin("groups", "Groups: everybody is a guest there, you too");
    for (key, audience) in &accounts {
        audience.groups.iter().for_each(|audience| group(audit, key, audience));
    }
    audit.or_else("Nobody but the owner is heard in any group.");

    audit.begin("strangers", "Strangers");
    accounts.iter().for_each(|(key, audience)| strangers(audit, key, audience.strangers));
    audit.or_else("No chat app is in use.");
    Ok(())
}

fn group(audit: &mut Audit, key: &AccountKey, audience: &GroupAudience) {
    let GroupAudience { place: GroupPlace { guild, chat, topic }, hears_anybody, senders, roles, .. } =
        audience;
    let mut place =
        chat.as_ref().map_or("any group that it is added to".to_owned(), |id| format!("the group {id}"));
    place.extend(guild.as_ref().map(|id| format!(" on the server {id}")));
    place.extend(topic.as_ref().map(|id| format!(", topic {id}")));
    let heard = match hears_anybody {
        true => vec!["anybody".to_owned()],
        false => senders.iter().cloned().chain(roles.iter().map(|role| format!("the role {role}"))).collect(),
    };
    let when = if audience.needs_mention { "when mentioned" } else { "at every message" };
    audit.list(&format!("On {key}, in {place}, {when}"), heard);
    if *hears_anybody && guild.is_none() && chat.is_none() {
        audit.warn(
            "groups.open",
            format_args!("Anybody who adds {key} to a group can use it as a guest, at your expense."),
            format_args!(
                "Set channels.{}.groupPolicy to \"allowlist\", and list the groups or senders.",
                key.app
            ),
        );
    }
}

fn strangers(audit: &mut Audit, key: &AccountKey, welcome: Welcome) {
    let treatment = match welcome {
        Welcome::Heard => "are heard as guests",
        Welcome::PairingCode => "get a pairing code, and do not reach the model",
        Welcome::Ignored => "are ignored",
    };
    audit.say(format_args!("On {key}, they {treatment}."));
    if welcome == Welcome::Heard {
        audit.warn(
            "strangers.heard",
            format_args!("Anybody who finds {key} can use it as a guest, at your expense."),
            format_args!(
                "Set channels.{}.dmPolicy to \"pairing\", and take \"*\" out of allowFrom.",
                key.app
            ),
        );
    }
}
