//! Who may talk to an account. Each app has its own words for this in the config, and all end up as one shape.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Senders;

const DEFAULT_MEDIA_MB: f64 = 20.0;
/// An attachment is held in memory, and in the inbox until its turn ends.
const MAX_MEDIA_MB: f64 = 50.0;

#[derive(Debug, Clone)]
pub struct ChatRules {
    pub dm_policy: DmPolicy,
    pub allow_from: Senders,
    pub group_policy: GroupPolicy,
    pub allows_bots: bool,
    /// For all attachments of one message together.
    pub max_media_bytes: u64,
    pub(super) history_limit: Option<usize>,
    /// What holds in every group, and below it the groups by id.
    groups: Group,
    /// Discord's servers, each with its channels below it.
    guilds: Group,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DmPolicy {
    #[default]
    Pairing,
    Allowlist,
    Open,
    Disabled,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GroupPolicy {
    Open,
    #[default]
    Allowlist,
    Disabled,
}

/// A place that can have rules of its own. A `chat` or `guild` of `None` is any that the config does not name.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct GroupPlace {
    pub guild: Option<String>,
    pub chat: Option<String>,
    pub topic: Option<String>,
}

/// What holds in one group, or in one of its topics.
#[derive(Debug, Clone, Copy, Default)]
pub struct GroupRules<'a> {
    /// Whether the config names it, or its server, by id.
    pub is_named: bool,
    pub senders: Option<&'a Senders>,
    /// Whoever has one of these is heard, as well as the `senders`.
    pub roles: Option<&'a Senders>,
    pub require_mention: Option<bool>,
    pub system_prompt: Option<&'a str>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Group {
    /// With `false`, nobody is heard there.
    #[serde(alias = "allow")]
    enabled: Option<bool>,
    /// The senders who are heard there.
    #[serde(alias = "users")]
    allow_from: Option<Senders>,
    /// Overrides the setting around it.
    require_mention: Option<bool>,
    /// Further instructions for turns there.
    system_prompt: Option<String>,
    /// Discord: ids of roles whose holders are heard too.
    roles: Option<Senders>,
    /// Its topics, or a server's channels, by id and with these same keys.
    #[serde(rename = "channels", alias = "topics")]
    below: BTreeMap<String, Group>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Written {
    /// Default: `true`.
    pub enabled: Option<bool>,
    /// A file that holds the token.
    pub token_file: Option<String>,
    /// Who is heard in direct chats. Default: `pairing`.
    dm_policy: Option<DmPolicy>,
    /// The ids of senders who are let in. It makes nobody the owner.
    allow_from: Option<Senders>,
    /// Another place for the settings of direct chats.
    dm: Dm,
    /// Who is heard in groups. Default: `allowlist`.
    group_policy: GroupPolicy,
    /// The senders who are heard in groups.
    group_allow_from: Option<Senders>,
    /// Whether a message in a group must mention the bot. Default: `true`.
    require_mention: Option<bool>,
    /// By id, or `*`. Once any is listed, other groups are ignored.
    #[serde(alias = "channels", alias = "rooms")]
    groups: BTreeMap<String, Group>,
    /// Discord's servers, by id.
    guilds: BTreeMap<String, Group>,
    /// Whether other bots are heard. Default: `false`.
    allow_bots: bool,
    /// The size of one message's files together, up to 50. Default: 20.
    media_max_mb: Option<f64>,
    /// Overrides `messages.groupChat.historyLimit`.
    history_limit: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Dm {
    /// `false` is `dmPolicy: "disabled"`.
    enabled: Option<bool>,
    /// As `dmPolicy`.
    policy: Option<DmPolicy>,
    /// As `allowFrom`.
    allow_from: Option<Senders>,
}

impl Written {
    /// Whether a key that nothing reads where it stands asks for less access than these rules give.
    pub fn would_be_narrowed_by(&self, key: &str, value: &serde_json::Value) -> bool {
        match (key, value.as_str()) {
            (_, Some("open")) => false,
            ("groupPolicy", Some("allowlist")) => self.group_policy == GroupPolicy::Open,
            _ => matches!(key, "groupPolicy" | "dmPolicy" | "groupAllowFrom"),
        }
    }

    pub fn resolve(self, app: &str) -> ChatRules {
        let allow_from = self.allow_from.or(self.dm.allow_from).unwrap_or_default();
        // Configs for these two apps count on `allowFrom` standing in for `groupAllowFrom`.
        let stands_in = matches!(app, "telegram" | "whatsapp")
            && self.group_policy == GroupPolicy::Allowlist
            && !allow_from.is_empty();
        let everywhere = Group {
            allow_from: self.group_allow_from.or_else(|| stands_in.then(|| allow_from.clone())),
            require_mention: self.require_mention,
            ..Group::default()
        };
        let media_mb = self.media_max_mb.unwrap_or(DEFAULT_MEDIA_MB).clamp(0.0, MAX_MEDIA_MB);
        ChatRules {
            dm_policy: match self.dm.enabled {
                Some(false) => DmPolicy::Disabled,
                _ => self.dm_policy.or(self.dm.policy).unwrap_or_default(),
            },
            allow_from,
            group_policy: self.group_policy,
            allows_bots: self.allow_bots,
            max_media_bytes: (media_mb * f64::from(1 << 20)) as u64,
            history_limit: self.history_limit,
            groups: Group { below: self.groups, ..everywhere.clone() },
            guilds: Group { below: self.guilds, ..everywhere },
        }
    }
}

impl ChatRules {
    pub(super) fn closed() -> Self {
        let dm_policy = Some(DmPolicy::Disabled);
        Written { dm_policy, group_policy: GroupPolicy::Disabled, ..Written::default() }.resolve("")
    }

    /// The rules of a group, the narrowest setting winning. `None` if the config shuts it, or lists only others.
    pub fn group(&self, guild: Option<&str>, chat: &str, topic: Option<&str>) -> Option<GroupRules<'_>> {
        let (top, lists) = if self.guilds.below.is_empty() {
            (&self.groups, vec![chat])
        } else {
            (&self.guilds, vec![guild?, chat])
        };
        let (mut path, mut parent, mut is_named) = (vec![top], top, false);
        for id in lists {
            if parent.below.is_empty() {
                break;
            }
            let (any, own) = (parent.below.get("*"), parent.below.get(id));
            path.extend(any.into_iter().chain(own));
            is_named |= own.is_some();
            parent = own.or(any)?;
        }
        // Topics are listed to give them settings, which shuts out no other.
        path.extend(topic.and_then(|topic| parent.below.get(topic)));

        let narrowest_first = || path.iter().rev();
        // The two lists go together: a channel that is kept to a role is not opened by its server's `users`.
        let listing = narrowest_first().find(|group| group.allow_from.is_some() || group.roles.is_some());
        let is_enabled = narrowest_first().find_map(|group| group.enabled).unwrap_or(true);
        (is_enabled && self.group_policy != GroupPolicy::Disabled).then(|| GroupRules {
            is_named,
            senders: listing.and_then(|group| group.allow_from.as_ref()),
            roles: listing.and_then(|group| group.roles.as_ref()),
            require_mention: narrowest_first().find_map(|group| group.require_mention),
            system_prompt: narrowest_first().find_map(|group| group.system_prompt.as_deref()),
        })
    }

    /// Every place that the config tells apart, open or not.
    pub fn group_places(&self) -> Vec<GroupPlace> {
        let mut places = Vec::new();
        let has_guilds = !self.guilds.below.is_empty();
        let tops = if has_guilds { self.guilds.members() } else { vec![(None, Some(&self.groups))] };
        for (guild, top) in tops {
            for (chat, group) in top.map(Group::members).unwrap_or_default() {
                let topics = group.into_iter().flat_map(|group| group.below.keys().cloned().map(Some));
                let place = |topic| GroupPlace { guild: guild.clone(), chat: chat.clone(), topic };
                places.extend([None].into_iter().chain(topics).map(place));
            }
        }
        places
    }

    pub(super) fn names_somebody_by_name(&self, app: &str) -> bool {
        self.allow_from.has_a_name(app) || self.groups.has_a_name(app) || self.guilds.has_a_name(app)
    }
}

impl Group {
    /// The groups below it by id, and last what stands for all others.
    fn members(&self) -> Vec<(Option<String>, Option<&Self>)> {
        let named = self.below.iter().filter(|(id, _)| *id != "*");
        named
            .map(|(id, group)| (Some(id.clone()), Some(group)))
            .chain([(None, self.below.get("*"))])
            .collect()
    }

    fn has_a_name(&self, app: &str) -> bool {
        self.allow_from.iter().chain(&self.roles).any(|list| list.has_a_name(app))
            || self.below.values().any(|group| group.has_a_name(app))
    }
}
