//! Who a sender is: the owner, somebody who was paired, or a stranger. It is looked up for each message, so a
//! change by another process holds at once.

use moltbot_config::AccountKey;
use moltbot_store::pairings::{self, Person};

use crate::{Shared, lanes};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Known {
    Owner,
    Paired,
    Not,
}

pub async fn look_up(shared: &Shared, account: &AccountKey, sender: &str) -> moltbot_store::Result<Known> {
    if shared.config().channels.owners_on(&account.app).any(|owner| owner == sender) {
        return Ok(Known::Owner);
    }
    Ok(match pairings::paired(&lanes::database(shared), person(account, sender)).await? {
        Some(pairing) if pairing.is_owner => Known::Owner,
        Some(_) => Known::Paired,
        None => Known::Not,
    })
}

/// The owner's ids on every enabled account.
pub async fn owners(shared: &Shared) -> moltbot_store::Result<Vec<(AccountKey, String)>> {
    let pairings = pairings::list(&lanes::database(shared)).await?;
    let (config, mut owners) = (shared.config(), Vec::new());
    for account in config.channels.accounts.iter().filter(|account| account.is_enabled) {
        let key = &account.key;
        let paired = pairings.iter().filter(|it| it.is_owner).map(|it| &it.person);
        let paired = paired.filter(|it| it.app == key.app && it.account == key.id).map(|it| &*it.sender);
        let ids = config.channels.owners_on(&key.app).chain(paired);
        owners.extend(ids.map(|id| (key.clone(), id.to_owned())));
    }
    owners.sort();
    owners.dedup();
    Ok(owners)
}

pub(super) fn person(account: &AccountKey, sender: &str) -> Person {
    Person { app: account.app.clone(), account: account.id.clone(), sender: sender.to_owned() }
}
