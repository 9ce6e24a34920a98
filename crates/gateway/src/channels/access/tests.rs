use moltbot_channels::{Address, Sender};
use moltbot_config::{Config, Env, Paths};
use serde_json::{Value, json};

use super::Speaker::{Host, Member, Owner};
use super::*;

/// From the sender 7. A group is `chat`, `chat/topic` or `guild>chat`.
fn message(group: Option<&str>, text: &str) -> Incoming {
    let place = group.unwrap_or("7");
    let (space, place) = place.split_once('>').map_or((None, place), |(space, rest)| (Some(space), rest));
    let (chat, thread) = place.split_once('/').map_or((place, None), |(chat, topic)| (chat, Some(topic)));
    Incoming {
        key: "1".into(),
        id: None,
        from: Address { chat: chat.into(), thread: thread.map(Into::into) },
        kind: if group.is_some() { ChatKind::Group } else { ChatKind::Direct },
        space: space.map(Into::into),
        chat_name: None,
        sender: Sender { id: "7".into(), name: "8".into(), is_bot: text.contains("beep") },
        roles: vec!["5".into()],
        text: text.into(),
        mentions_us: text.starts_with('@'),
        quoted: None,
        media: Vec::new(),
    }
}

fn verdict(app: &str, account: &Value, known: Known, message: &Incoming) -> Verdict {
    let home = tempfile::tempdir().unwrap();
    let paths = Paths::in_home(home.path());
    let config =
        json!({"channels": {app: account}, "messages": {"groupChat": {"mentionPatterns": ["\\bmolty\\b"]}}});
    paths.ensure_state_dir().unwrap();
    std::fs::write(paths.config_file(), config.to_string()).unwrap();
    let config = Config::load_with(paths, Env::from_iter([("UNUSED", "")]), None).unwrap();
    match judge(&config.channels, &AccountKey::new(app, None), known, message) {
        Verdict::Ignore(_) => IGNORE,
        verdict => verdict,
    }
}

const IGNORE: Verdict = Verdict::Ignore("");

#[test]
fn direct_chats_follow_the_policy_for_the_owner_the_paired_and_strangers() {
    let (owner, host) = (Verdict::Hear(Owner), Verdict::Hear(Host));
    let cases = [
        (json!({}), [owner, host, Verdict::Pair]),
        (json!({"allowFrom": [7]}), [owner, host, host]),
        (json!({"allowFrom": ["8"]}), [owner, host, Verdict::Pair]),
        (json!({"dmPolicy": "allowlist"}), [owner, IGNORE, IGNORE]),
        (json!({"dm": {"policy": "allowlist", "allowFrom": ["tg:7"]}}), [owner, host, host]),
        (json!({"dmPolicy": "open"}), [owner, host, host]),
        (json!({"dmPolicy": "open", "allowFrom": [8]}), [owner, IGNORE, IGNORE]),
        (json!({"dmPolicy": "disabled", "allowFrom": ["*"]}), [IGNORE; 3]),
        (json!({"dmPolicy": "open", "dm": {"enabled": false}}), [IGNORE; 3]),
        (json!({"groupPolicy": "open", "groupAllowFrom": [7]}), [owner, host, Verdict::Pair]),
        (json!({"dmPolicy": "opne"}), [IGNORE; 3]),
        (json!({"dmPolicy": "open", "allowFrom": ["${NOT_SET}"]}), [IGNORE; 3]),
    ];
    for (account, expected) in cases {
        let judged = [Known::Owner, Known::Paired, Known::Not]
            .map(|known| verdict("telegram", &account, known, &message(None, "hi")));
        assert_eq!(judged, expected, "{account}");
    }
}

#[test]
fn groups_need_a_list_and_a_mention_and_pairing_gives_nothing_there() {
    let (host, member) = (Verdict::Hear(Host), Verdict::Hear(Member));
    let topics = json!({"groups": {"*": {"requireMention": false}, "-1": {"topics": {
        "2": {"enabled": false}, "3": {"requireMention": true}}}}});
    let guilds = json!({"guilds": {"9": {"channels": {"1": {"allow": true}, "2": {"users": [8]}}}}});
    let cases = [
        (json!({}), "-1", "@", [host, IGNORE]),
        (json!({"groupPolicy": "disabled"}), "-1", "@", [IGNORE; 2]),
        (json!({"groupPolicy": "open"}), "-1", "@", [host, member]),
        (json!({"groupPolicy": "open"}), "-1", "hi", [Verdict::Overhear; 2]),
        (json!({}), "-1", "hi", [Verdict::Overhear, IGNORE]),
        (json!({"groupPolicy": "open"}), "-1", "hi Molty", [host, member]),
        (json!({"groupPolicy": "open"}), "-1", "/new", [host, Verdict::Overhear]),
        (json!({"groupPolicy": "open"}), "-1", "@ beep", [IGNORE; 2]),
        (json!({"groupPolicy": "open", "allowBots": true}), "-1", "@ beep", [host, member]),
        (
            json!({"groupPolicy": "open", "allowBots": true, "requireMention": false}),
            "-1",
            "beep",
            [Verdict::Overhear; 2],
        ),
        (json!({"groupPolicy": "open", "groupAllowFrom": []}), "-1", "@", [host, IGNORE]),
        (json!({"groupAllowFrom": [7]}), "-1", "@", [host, member]),
        (json!({"groups": {"*": {}}}), "-1", "@", [host, IGNORE]),
        (json!({"groups": {"-1": {}}}), "-1", "@", [host, member]),
        (json!({"groups": {"-1": {}}, "allowFrom": [8]}), "-1", "@", [host, IGNORE]),
        (json!({"groups": {"-1": {}}, "groupPolicy": "open"}), "-2", "@", [IGNORE; 2]),
        (json!({"groups": {"-1": {"allowFrom": 8}}}), "-1", "@", [IGNORE; 2]),
        (topics.clone(), "-1/1", "hi", [host, member]),
        (topics.clone(), "-1/2", "@", [IGNORE; 2]),
        (topics, "-1/3", "hi", [Verdict::Overhear; 2]),
        (guilds.clone(), "9>1/5", "@", [host, member]),
        (guilds.clone(), "9>2", "@", [host, IGNORE]),
        (guilds.clone(), "9>3", "@", [IGNORE; 2]),
        (guilds, "8>1", "@", [IGNORE; 2]),
        (json!({"guilds": {"9": {"roles": [1]}}}), "9>1", "@", [host, IGNORE]),
        (json!({"guilds": {"9": {"roles": [5], "users": [8]}}}), "9>1", "@", [host, member]),
        (json!({"guilds": {"9": {"roles": [1], "users": [7]}}}), "9>1", "@", [host, member]),
        (
            json!({"guilds": {"9": {"users": ["*"], "channels": {"1": {"roles": [1]}}}}}),
            "9>1",
            "@",
            [host, IGNORE],
        ),
    ];
    for (account, group, text, expected) in cases {
        let app = if group.contains('>') { "discord" } else { "telegram" };
        let judged = [Known::Owner, Known::Paired, Known::Not]
            .map(|known| verdict(app, &account, known, &message(Some(group), text)));
        assert_eq!(judged, [expected[0], expected[1], expected[1]], "{account} in {group}: {text}");
    }
}
