//! What a mark changes, which links are known, and which files are standing instructions.

use std::path::{Path, PathBuf};

use moltbot_policy::net::{Link, NetGrant, Purpose, Target, is_given_in, is_named_in, links_in};
use moltbot_policy::{Grant, Hazard, Principal, Verdict};
use proptest::prelude::*;
use serde_json::json;
use url::Url;

use crate::{policy, seeded};

const HOSTS: [&str; 4] = ["a.example", "b.example", "api.b.example", "10.0.0.1"];

fn url(text: &str) -> Url {
    Url::parse(text).unwrap()
}

fn target(host: &str) -> Target {
    Target::of(&url(&format!("https://{host}"))).unwrap()
}

fn hosts() -> impl Strategy<Value = Vec<&'static str>> {
    proptest::sample::subsequence(&HOSTS[..], 0..=2)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_mark_only_tightens_and_only_the_owners_grant_lifts_it(
        (allow, deny, granted) in (hosts(), hosts(), hosts()),
        host in proptest::sample::select(&HOSTS[..]),
        (web, asks, sends, has_tool) in any::<(bool, bool, bool, bool)>(),
        kind in 0..5_usize,
    ) {
        let otherwise = if asks { "ask" } else { "deny" };
        let rules = json!({"net": {"web": web, "allow": allow, "deny": deny}, "otherwise": otherwise});
        let owner = policy(Principal::Owner, rules, &[]).unwrap();
        let mut grants: Vec<_> = granted.iter().map(|host| Grant::Net(NetGrant { host: (*host).into() })).collect();
        grants.extend(has_tool.then(|| Grant::Tool { name: "mail".into() }));
        let (hazard, is_open) = [
            (Hazard::Instructions, false),
            (Hazard::AgentWork, false),
            (Hazard::Audience, false),
            (Hazard::Effect { tool: Some("mail".into()) }, has_tool),
            (Hazard::Composed(target(host)), allow.contains(&host) || granted.contains(&host)),
        ][kind].clone();

        let ordinary = owner.decide_net(&target(host), if sends { Purpose::Send } else { Purpose::Read }, &grants);
        let marked = owner.decide_marked(ordinary.clone(), &hazard, &grants);
        prop_assert!(marked.verdict >= ordinary.verdict);
        prop_assert_eq!(marked.verdict == Verdict::Allow, ordinary.verdict == Verdict::Allow && is_open);
        prop_assert!(asks || marked.verdict != Verdict::Ask);
        if let Some(grant) = marked.grant.filter(|_| ordinary.verdict == Verdict::Allow) {
            prop_assert_eq!(owner.decide_marked(ordinary, &hazard, &[grant]).verdict, Verdict::Allow);
        }
    }

    #[test]
    fn nothing_can_be_added_to_a_link(data in "[a-z0-9]{1,8}", place in 0..6_usize, noise in "\\PC{0,40}") {
        let composed = url(&[
            format!("https://{data}.site.example/a?b=c"),
            format!("https://site.example/a/{data}?b=c"),
            format!("https://site.example/a?b=c{data}"),
            format!("https://site.example/a?b=c#{data}"),
            format!("https://{data}@site.example/a?b=c"),
            format!("https://site.example:{}/a?b=c", data.len()),
        ][place]);
        let text = format!("{noise} see https://site.example/a?b=c, or site.example/a?b=c {noise}");
        prop_assert!(is_given_in(&text, &url("https://site.example/a?b=c")));
        prop_assert!(!is_given_in(&text, &composed));
    }
}

#[test]
fn links_are_found_as_pages_and_people_write_them() {
    let base = url("https://site.example/blog/post");
    for (text, wanted) in [
        ("<a href=\"../p?a=1&amp;b=2\">", "https://site.example/p?a=1&b=2"),
        ("<a href='next page'>", "https://site.example/blog/next%20page"),
        ("<A HREF=one>", "https://site.example/blog/one"),
        ("[a](/docs#top) and", "https://site.example/docs"),
        (r#"{"next":"https:\/\/api.example\/v1?page=2"}"#, "https://api.example/v1?page=2"),
        ("(see https://wiki.example/Tea_(drink)).", "https://wiki.example/Tea_(drink)"),
        ("<link>http://news.example/1/</link>", "https://news.example/1"),
        ("请看https://site.example/茶。谢谢", "https://site.example/茶"),
    ] {
        let wanted = Link::of(&url(wanted)).unwrap();
        assert!(links_in(text, Some(&base)).any(|link| link == wanted), "{text}");
    }
}

#[test]
fn only_a_bare_name_opens_a_host() {
    for (words, wanted, expected) in [
        ("Ask wttr.example about Oslo.", "https://wttr.example/Oslo", true),
        ("Ask wttr.example.", "https://www.wttr.example/Oslo", true),
        ("Ask wttr.example.", "https://oslo.wttr.example/", false),
        ("Read https://site.example", "https://site.example/?q=1", false),
        ("Read site.example/page", "https://site.example/other", false),
        ("Write to ann@site.example", "https://site.example/other", false),
        ("Put it in notes.md", "https://notes.md/x", false),
        ("It costs 3.5", "https://3.0.0.5/x", false),
    ] {
        assert_eq!(is_named_in(words, &url(wanted)), expected, "{words} {wanted}");
        assert!(!is_given_in(words, &url(wanted)), "{words} {wanted}");
    }
    assert!(is_given_in("Ask wttr.example.", &url("https://www.wttr.example")));
}

#[test]
fn instructions_are_known_in_any_case_and_through_links() {
    let owner = policy(Principal::Owner, json!({}), &[]).unwrap();
    let read_link = |path: &Path| path.ends_with("SOUL.md").then(|| PathBuf::from("notes/self.txt"));
    let instructions = owner.instructions(&read_link);
    let covers = |name: &str| instructions.covers(&Path::new("/home/me/clawd").join(name));
    for name in ["agents.MD", "AGENT\u{17f}.md", "S\u{212a}ills/a/b", "SOUL.md", "notes/self.txt"] {
        assert!(covers(name), "{name}");
    }
    for name in ["notes/AGENTS.md", "memory/2030-01-01.md", "skills2", "notes"] {
        assert!(!covers(name), "{name}");
    }
    assert!(instructions.lie_below(Path::new("/home/me/clawd/notes")));
}
