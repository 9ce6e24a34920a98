//! Whether a message is heard, and as whose. Rights belong to an id in one kind of chat, and never carry over.

use moltbot_channels::{ChatKind, Incoming};
use moltbot_config::{AccountKey, Channels, ChatRules, DmPolicy, GroupPolicy};

use super::people::{self, Known};
use crate::lanes::Inbound;
use crate::{Shared, commands};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Hear(Speaker),
    /// Talk in a group by somebody who would have been heard with a mention.
    Overhear,
    /// A stranger, who gets a code and nothing else.
    Pair,
    /// With the reason, for the log.
    Ignore(&'static str),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Speaker {
    /// The owner, in a direct chat.
    Owner,
    /// A guest whose conversation this is: anybody else in a direct chat, and the owner in a group, where
    /// others read the replies.
    Host,
    /// Anybody else in a group.
    Member,
}

pub fn judge(channels: &Channels, account: &AccountKey, known: Known, message: &Incoming) -> Verdict {
    let Some(rules) = channels.account(account).map(|account| &account.rules) else {
        return Verdict::Ignore("the account is no longer configured");
    };
    if message.sender.is_bot && !rules.allows_bots {
        return Verdict::Ignore("the sender is a bot, and allowBots is off");
    }
    if message.kind == ChatKind::Direct {
        return in_direct_chat(rules, &account.app, known, &message.sender.id);
    }
    let is_addressed = message.mentions_us
        || channels.mention_patterns.iter().any(|pattern| pattern.0.is_match(&message.text))
        || (known == Known::Owner && commands::is_command(&message.text));
    in_group(rules, &account.app, known, is_addressed, message)
}

/// Whether a direct message has waited in its lane until its sender is no longer what they were.
pub async fn has_lost_rights(shared: &Shared, message: &Inbound) -> moltbot_store::Result<bool> {
    let (Some(chat), Some(sender)) = (&message.destination, &message.origin.sender) else { return Ok(false) };
    if chat.kind != ChatKind::Direct || chat.account.app != message.origin.channel {
        return Ok(false);
    }
    let (known, config) = (people::look_up(shared, &chat.account, sender).await?, shared.config());
    // A mistake in the config must not cost the messages that were accepted before it.
    let account = config.channels.account(&chat.account).filter(|account| account.problem.is_none());
    let verdict = account.map(|account| in_direct_chat(&account.rules, &chat.account.app, known, sender));
    Ok((chat.is_owners && known != Known::Owner)
        || matches!(verdict, Some(Verdict::Pair | Verdict::Ignore(_))))
}

fn in_direct_chat(rules: &ChatRules, app: &str, known: Known, sender: &str) -> Verdict {
    match (rules.dm_policy, known) {
        (DmPolicy::Disabled, _) => Verdict::Ignore("dmPolicy is disabled"),
        (_, Known::Owner) => Verdict::Hear(Speaker::Owner),
        _ if rules.allow_from.includes(app, sender) => Verdict::Hear(Speaker::Host),
        (DmPolicy::Open, _) if rules.allow_from.is_empty() => Verdict::Hear(Speaker::Host),
        (DmPolicy::Pairing, Known::Paired) => Verdict::Hear(Speaker::Host),
        (DmPolicy::Pairing, Known::Not) => Verdict::Pair,
        (DmPolicy::Allowlist | DmPolicy::Open, _) => Verdict::Ignore("the sender is not in allowFrom"),
    }
}

fn in_group(rules: &ChatRules, app: &str, known: Known, is_addressed: bool, message: &Incoming) -> Verdict {
    let Incoming { from, space, sender, roles, .. } = message;
    let Some(group) = rules.group(space.as_deref(), &from.chat, from.thread.as_deref()) else {
        return Verdict::Ignore("the group is disabled, or is not among those listed");
    };
    let is_allowed = match (group.senders, group.roles) {
        (None, None) => group.is_named || rules.group_policy == GroupPolicy::Open,
        (senders, listed) => {
            senders.is_some_and(|senders| senders.includes(app, &sender.id))
                || listed.is_some_and(|listed| roles.iter().any(|role| listed.includes(app, role)))
        }
    };
    // Two bots that answer everything would talk to each other for ever.
    let needs_mention = group.require_mention.unwrap_or(true) || sender.is_bot;
    if known != Known::Owner && !is_allowed {
        Verdict::Ignore("no list of groups, senders or roles covers it")
    } else if needs_mention && !is_addressed {
        Verdict::Overhear
    } else {
        Verdict::Hear(if known == Known::Owner { Speaker::Host } else { Speaker::Member })
    }
}

#[cfg(test)]
mod tests;
