//! Whether a message is heard, and as whose. Rights belong to an id in one kind of chat, and never carry over.

use moltbot_channels::{ChatKind, Incoming};
use moltbot_config::{AccountKey, Channels, ChatRules, DmPolicy, GroupPolicy};

use super::people::Known;
use crate::commands;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Hear(Speaker),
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
        return in_direct_chat(rules, &account.app, known, message);
    }
    let is_addressed = message.mentions_us
        || channels.mention_patterns.iter().any(|pattern| pattern.0.is_match(&message.text))
        || (known == Known::Owner && commands::is_command(&message.text));
    in_group(rules, &account.app, known, is_addressed, message)
}

fn in_direct_chat(rules: &ChatRules, app: &str, known: Known, message: &Incoming) -> Verdict {
    match (rules.dm_policy, known) {
        (DmPolicy::Disabled, _) => Verdict::Ignore("dmPolicy is disabled"),
        (_, Known::Owner) => Verdict::Hear(Speaker::Owner),
        _ if rules.allow_from.includes(app, &message.sender.id) => Verdict::Hear(Speaker::Host),
        (DmPolicy::Open, _) if rules.allow_from.is_empty() => Verdict::Hear(Speaker::Host),
        (DmPolicy::Pairing, Known::Paired) => Verdict::Hear(Speaker::Host),
        (DmPolicy::Pairing, Known::Not) => Verdict::Pair,
        (DmPolicy::Allowlist | DmPolicy::Open, _) => Verdict::Ignore("the sender is not in allowFrom"),
    }
}

fn in_group(rules: &ChatRules, app: &str, known: Known, is_addressed: bool, message: &Incoming) -> Verdict {
    let Incoming { from, space, sender, .. } = message;
    let Some(group) = rules.group(space.as_deref(), &from.chat, from.thread.as_deref()) else {
        return Verdict::Ignore("the group is disabled, or is not among those listed");
    };
    // Two bots that answer everything would talk to each other for ever.
    if !is_addressed && (group.require_mention.unwrap_or(true) || sender.is_bot) {
        return Verdict::Ignore("it does not mention the account");
    }
    let is_allowed = match group.senders {
        Some(senders) => senders.includes(app, &sender.id),
        None => group.is_named || rules.group_policy == GroupPolicy::Open,
    };
    match known {
        Known::Owner => Verdict::Hear(Speaker::Host),
        _ if is_allowed => Verdict::Hear(Speaker::Member),
        _ => Verdict::Ignore("no list of groups or of senders in groups covers it"),
    }
}

#[cfg(test)]
mod tests;
