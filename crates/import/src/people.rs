//! Who was let in on each chat app, and which of them is the owner.
//!
//! The others gave every sender who was let in the owner's conversation and tools. Here such a sender is a guest,
//! so the owner has to be named, or they would be a guest in their own assistant.

use std::collections::BTreeSet;

use moltbot_agent::plugins::Plugin;
use moltbot_config::{AccountKey, Channels, Config};
use moltbot_store::pairings::{self, Person};

use crate::error::Result;
use crate::settings::Settings;
use crate::source::{self, SENDERS_SUFFIX, Source};
use crate::target::Target;
use crate::{Error, Kind, Options, disk, json};

pub fn paired_senders(source: &Source, target: &mut Target) -> Vec<Person> {
    let report = &mut target.report;
    let mut written = Vec::new();
    for row in source.rows("channel_pairing_allow_entries", report) {
        let app = json::text(&row["channel_key"]).unwrap_or_default();
        written
            .push((AccountKey::new(&app, json::text(&row["account_id"]).as_deref()), row["entry"].clone()));
    }
    for file in source::list(&source.folder.join("credentials"), report) {
        let name = disk::name(&file);
        let Some(stem) = name.strip_suffix(SENDERS_SUFFIX) else { continue };
        let (app, account) = stem.split_once('-').map_or((stem, None), |(app, account)| (app, Some(account)));
        let stored = source::read_json(&file, report);
        written
            .extend(json::items(&stored["allowFrom"]).map(|id| (AccountKey::new(app, account), id.clone())));
    }

    let mut senders = Vec::new();
    for (AccountKey { app, id: account }, id) in written {
        let id = json::text(&id).unwrap_or_default();
        let Some((app, sender)) = Channels::parse_sender(&format!("{app}:{id}")) else {
            report.lose(format_args!("sender {id:?} on {app}"), "that is not an id, and names prove nothing");
            continue;
        };
        let person = Person { app, account, sender };
        if !senders.contains(&person) {
            senders.push(person);
        }
    }
    senders
}

pub fn carry(senders: &[Person], target: &mut Target) -> Result<()> {
    let present = target.read(pairings::list)?;
    for person in senders {
        let is_here = present.iter().any(|pairing| pairing.person == *person && pairing.code.is_none());
        let name = format!("sender {}/{}:{}", person.app, person.account, person.sender);
        target.bring_once(Kind::Senders, name, is_here, |target| {
            target.store(|database| pairings::admit(database, person.clone()).wait())
        })?;
    }
    Ok(())
}

pub fn establish_owners(
    source: &Source,
    senders: &[Person],
    options: &Options<'_>,
    settings: &mut Settings,
    target: &mut Target,
) -> Result<()> {
    for written in options.owners {
        let (app, id) = Channels::parse_sender(written).ok_or_else(|| Error::Owner(written.clone()))?;
        // The owner's word holds whatever came and went before.
        if !is_named(settings.config(), &app, &id) {
            settings.add_owner(&format!("{app}:{id}"), &mut target.report)?;
            target.report.count(Kind::Owners, true);
        }
        target.ledger.add(ledger_name(&app, &id));
    }
    let named = json::items(&source.config()["commands"]["ownerAllowFrom"]).filter_map(json::text);
    let named: Vec<_> = named.filter_map(|written| Channels::parse_sender(&written)).collect();
    named.iter().try_for_each(|(app, id)| add_once(app, id, settings, target))?;

    let pairings = target.read(pairings::list)?;
    let accounts = settings.config().channels.accounts.iter().filter(|account| account.is_enabled);
    for app in accounts.map(|account| account.key.app.clone()).collect::<BTreeSet<_>>() {
        if !has_app(settings.config(), &app) {
            target.report.lose(format_args!("channels.{app}"), "Moltbot does not have this chat app");
            continue;
        }
        let has_owner = settings.config().channels.owners_on(&app).next().is_some()
            || pairings.iter().any(|pairing| pairing.is_owner && pairing.person.app == app);
        if has_owner {
            continue;
        }
        let mut candidates = let_in(settings.config(), senders, &app);
        let everybody = candidates.len();
        candidates.retain(|id| !target.ledger.has(&ledger_name(&app, id)));
        let owner = match (candidates.as_slice(), options.ask_owner) {
            ([], _) => None,
            (ids, Some(ask)) => ask(&app, ids),
            // Where the source named its owners, it left this sender out on purpose.
            ([only], None)
                if everybody == 1 && named.is_empty() && settings.lets_in_only_their_equals(&app) =>
            {
                let reason = format!("{only} is the owner, as the only sender who was let in");
                target.report.note(
                    &app,
                    format_args!("{reason}; if that is not you, take it out of commands.ownerAllowFrom"),
                );
                Some(only.clone())
            }
            _ => None,
        };
        match owner {
            Some(id) => add_once(&app, &id, settings, target)?,
            None => {
                let ids =
                    if candidates.is_empty() { "/whoami shows it".into() } else { candidates.join(" or ") };
                let command = format!("moltbot import {} --owner {app}:ID", source.folder.display());
                let advice = format!(
                    "no owner is known, so you would be a guest there; run `{command}` with your id ({ids})"
                );
                target.report.note(&app, advice);
            }
        }
    }
    Ok(())
}

pub fn has_app(config: &Config, app: &str) -> bool {
    moltbot_channels::APPS.contains(&app.to_lowercase().as_str()) || Plugin::is_installed(config, app)
}

fn add_once(app: &str, id: &str, settings: &mut Settings, target: &mut Target) -> Result<()> {
    let is_here = is_named(settings.config(), app, id);
    target.bring_once(Kind::Owners, ledger_name(app, id), is_here, |target| {
        settings.add_owner(&format!("{app}:{id}"), &mut target.report)
    })
}

fn is_named(config: &Config, app: &str, id: &str) -> bool {
    config.channels.owners_on(app).any(|owner| owner == id)
}

fn ledger_name(app: &str, id: &str) -> String {
    format!("owner {app}:{id}")
}

/// The ids that may write to `app` directly, by the config or by pairing.
fn let_in(config: &Config, senders: &[Person], app: &str) -> Vec<String> {
    let accounts = config.channels.accounts.iter().filter(|account| account.key.app == app);
    let lists =
        accounts.flat_map(|account| [&account.json()["allowFrom"], &account.json()["dm"]["allowFrom"]]);
    let listed = lists.flat_map(json::items).filter_map(json::text);
    let listed = listed.filter_map(|id| Some(Channels::parse_sender(&format!("{app}:{id}"))?.1));
    let paired = senders.iter().filter(|person| person.app == app).map(|person| person.sender.clone());
    listed.chain(paired).collect::<BTreeSet<_>>().into_iter().collect()
}
