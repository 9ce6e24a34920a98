//! Who is heard on an account, for its owner to review. Each answer is [`judge`]'s, on a made-up message.

use moltbot_channels::{Address, ChatKind, Incoming, Sender};
use moltbot_config::{ChannelAccount, Channels, GroupPlace, Senders};
use moltbot_store::pairings::Pairing;

use super::access::{Speaker, Verdict, judge};
use super::people::Known;

/// An id that no list names.
const STRANGER: &str = "a stranger";

#[derive(Debug)]
pub struct Audience {
    /// The senders who are heard as the owner in a direct chat.
    pub owners: Vec<String>,
    /// The paired and listed senders who are heard as guests there.
    pub guests: Vec<String>,
    pub strangers: Welcome,
    /// The groups in which somebody other than the owner is heard.
    pub groups: Vec<GroupAudience>,
}

/// What a stranger gets in a direct chat.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Welcome {
    Heard,
    PairingCode,
    Ignored,
}

#[derive(Debug)]
pub struct GroupAudience {
    pub place: GroupPlace,
    pub hears_anybody: bool,
    pub senders: Vec<String>,
    pub roles: Vec<String>,
    pub needs_mention: bool,
}

impl Audience {
    /// `pairings` may be those of all accounts, waiting or not.
    pub fn of(channels: &Channels, account: &ChannelAccount, pairings: &[Pairing]) -> Self {
        let key = &account.key;
        let verdict = |known, sender: &str| judge(channels, key, known, &direct_message(sender));
        let paired = pairings
            .iter()
            .filter(|it| it.code.is_none() && it.person.app == key.app && it.person.account == key.id)
            .map(|it| (if it.is_owner { Known::Owner } else { Known::Paired }, it.person.sender.clone()));
        let named = (channels.owners_on(&key.app).map(|id| (Known::Owner, id.to_owned())))
            .chain(paired)
            .chain(account.rules.allow_from.ids(&key.app).into_iter().map(|id| (Known::Not, id)));

        let (mut owners, mut guests) = (Vec::new(), Vec::new());
        for (known, id) in named {
            match verdict(known, &id) {
                _ if owners.contains(&id) || guests.contains(&id) => {}
                Verdict::Hear(Speaker::Owner) => owners.push(id),
                Verdict::Hear(_) => guests.push(id),
                _ => {}
            }
        }
        let strangers = match verdict(Known::Not, STRANGER) {
            Verdict::Hear(_) => Welcome::Heard,
            Verdict::Pair => Welcome::PairingCode,
            Verdict::Overhear | Verdict::Ignore(_) => Welcome::Ignored,
        };
        let places = account.rules.group_places().into_iter();
        let groups = places.filter_map(|place| in_group(channels, account, place)).collect();
        Self { owners, guests, strangers, groups }
    }
}

fn in_group(channels: &Channels, account: &ChannelAccount, place: GroupPlace) -> Option<GroupAudience> {
    let (key, chat) = (&account.key, place.chat.clone().unwrap_or_default());
    let space = place.guild.clone().unwrap_or_default();
    let rules = account.rules.group(Some(&space), &chat, place.topic.as_deref())?;
    let ids = |list: Option<&Senders>| list.map(|list| list.ids(&key.app)).unwrap_or_default();
    let (senders, roles) = (ids(rules.senders), ids(rules.roles));
    let verdict = |sender: &str, roles: &[String]| {
        let message = Incoming {
            from: Address { chat: chat.clone(), thread: place.topic.clone() },
            kind: ChatKind::Group,
            space: Some(space.clone()),
            roles: roles.to_vec(),
            ..direct_message(sender)
        };
        judge(channels, key, Known::Not, &message)
    };
    let hears_anybody = !matches!(verdict(STRANGER, &[STRANGER.to_owned()]), Verdict::Ignore(_));
    let listed = senders.first().map_or(STRANGER, String::as_str);
    let needs_mention = match verdict(listed, &[roles.as_slice(), &[STRANGER.to_owned()]].concat()) {
        Verdict::Hear(_) => false,
        Verdict::Overhear => true,
        Verdict::Pair | Verdict::Ignore(_) => return None,
    };
    Some(GroupAudience { place, hears_anybody, senders, roles, needs_mention })
}

fn direct_message(sender: &str) -> Incoming {
    Incoming {
        key: String::new(),
        id: None,
        from: Address { chat: String::new(), thread: None },
        kind: ChatKind::Direct,
        space: None,
        chat_name: None,
        sender: Sender { id: sender.to_owned(), name: String::new(), is_bot: false },
        roles: Vec::new(),
        text: String::new(),
        mentions_us: false,
        quoted: None,
        media: Vec::new(),
    }
}
