//! Decisions about hosts, addresses and secrets. Nothing here opens a socket.
#![allow(clippy::unwrap_used)]

use std::net::{IpAddr, Ipv4Addr};

use moltbot_policy::Verdict::{Allow, Ask, Deny};
use moltbot_policy::net::Purpose::{Native, Read, Send};
use moltbot_policy::net::{Hosts, NetGrant, Purpose, Target};
use moltbot_policy::{Decision, Grant, Places, Policy, Principal, RuleError, Rules, Verdict};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

fn compile(principal: Principal, rules: Value) -> Result<Policy, RuleError> {
    let rules: Rules = serde_json::from_value(rules).unwrap();
    let places =
        Places { home: "/home/me".into(), workspace: "/home/me/clawd".into(), protected: Vec::new() };
    Policy::new(principal, places, &[&rules], &|_| None)
}

fn owner(net: Value) -> Policy {
    compile(Principal::Owner, json!({"net": net})).unwrap()
}

fn target(host: &str) -> Target {
    Target::of(&format!("https://{host}/").parse().unwrap()).unwrap()
}

fn resolved(policy: &Policy, host: &str, address: &str) -> Decision {
    policy.decide_address(&target(host), address.parse().unwrap(), Read, &[])
}

#[track_caller]
fn check(policy: &Policy, purpose: Purpose<'_>, expected: Verdict, hosts: &[&str]) {
    for host in hosts {
        assert_eq!(policy.decide_net(&target(host), purpose, &[]).verdict, expected, "{host}");
    }
}

#[test]
fn the_web_is_for_reading_public_hosts() {
    let public = ["example.org", "8.8.8.8", "[2606:4700::1]", "[64:ff9b::808:808]", "localhost.example.org"];
    check(&owner(json!({})), Read, Allow, &public);
    check(&owner(json!({})), Send, Ask, &public);
    check(&owner(json!({"web": false})), Read, Ask, &public);
}

#[test]
fn a_private_address_is_private_in_every_spelling() {
    let spellings = "127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 127.0.0.1. ①②⑦.0.0.1 0 10.1.2.3 172.31.0.1 \
        192.168.0.1 100.64.0.1 169.254.169.254 198.18.0.1 224.0.0.1 255.255.255.255 [::] [::1] [::ffff:127.0.0.1] \
        [::ffff:a9fe:a9fe] [::10.0.0.1] [64:ff9b::10.0.0.1] [2002:a00:1::] [2001::1] [fd00::1] [fe80::1] [ff02::1] \
        localhost LocalHost. app.localhost printer nas.local metadata.google.internal";
    let hosts: Vec<_> = spellings.split_whitespace().collect();
    check(&owner(json!({})), Read, Ask, &hosts);
    check(&owner(json!({"allow": ["*"]})), Read, Ask, &hosts);
}

#[test]
fn rules_are_read_as_people_write_them() {
    for (rule, inside, outside) in [
        ("API.Example.org.", "api.example.org:8443", "x.api.example.org"),
        (" https://api.example.org/ ", "API.EXAMPLE.ORG.", "api.example.org.evil.com"),
        ("*.example.org", "a.b.example.org", "example.org"),
        (".example.org", "a.example.org", "badexample.org"),
        ("bücher.example", "xn--bcher-kva.example", "bucher.example"),
        ("*.例子.中国", "www.例子.中国", "例子.中国"),
        ("http://127.0.0.1:8123", "localhost:8123", "127.0.0.1:8124"),
        ("localhost:*", "[::1]:9", "127.0.0.2:9"),
        ("fd00::1", "[fd00:0::1]:5", "[fd00::2]"),
        ("[fd00::1]:80", "[fd00::1]:80", "[fd00::1]:81"),
        ("192.168.1.0/24", "[::ffff:192.168.1.9]", "192.168.2.9"),
        ("*:443", "example.org", "example.org:22"),
    ] {
        let allowing = owner(json!({"allow": [rule]}));
        check(&allowing, Send, Allow, &[inside]);
        check(&allowing, Send, Ask, &[outside]);
        check(&owner(json!({"allow": [rule], "deny": [rule]})), Read, Deny, &[inside]);
    }
}

#[test]
fn a_rule_that_would_be_misread_is_an_error() {
    for (rules, problem) in [
        (json!({"net": {"allow": ["https://github.com/me/repo"]}}), "has a path"),
        (json!({"net": {"deny": ["example.org:http"]}}), "no valid port"),
        (json!({"net": {"deny": ["api.*.org"]}}), "is not a host"),
        (json!({"net": {"deny": ["a.org,b.org"]}}), "is not a host"),
        (json!({"net": {"allow": [""]}}), "is not a host"),
        (json!({"secrets": {"../moltbot.json": {"hosts": []}}}), "is not a variable's name"),
    ] {
        let message = compile(Principal::Owner, rules).unwrap_err().to_string();
        assert!(message.contains(problem), "{message}");
    }
}

#[test]
fn a_public_name_does_not_open_the_private_address_that_it_resolves_to() {
    let policy =
        owner(json!({"allow": ["a.example.org", "nas.local", "10.0.0.7:443"], "deny": ["8.8.4.0/24"]}));
    for (host, address, expected) in [
        ("a.example.org", "8.8.8.8", Allow),
        ("a.example.org", "8.8.4.4", Deny),
        ("a.example.org", "169.254.169.254", Ask),
        ("a.example.org", "::ffff:10.0.0.1", Ask),
        ("a.example.org", "10.0.0.7", Allow),
        ("a.example.org:80", "10.0.0.7", Ask),
        ("nas.local", "192.168.1.5", Allow),
    ] {
        assert_eq!(resolved(&policy, host, address).verdict, expected, "{host} at {address}");
    }
    let smallest = Grant::Net(NetGrant { host: "10.0.0.1:443".into() });
    assert_eq!(resolved(&policy, "a.example.org", "::ffff:10.0.0.1").grant, Some(smallest));
}

#[test]
fn a_fake_ip_proxy_is_explained_and_its_setting_opens_nothing_else() {
    let refusal = resolved(&owner(json!({})), "example.org", "198.19.0.9");
    assert_eq!(refusal.verdict, Deny);
    assert!(refusal.reason.to_string().contains("set policy.net.fakeIp to true"));

    let policy = owner(json!({"fakeIp": true}));
    assert_eq!(resolved(&policy, "example.org", "198.19.0.9").verdict, Allow);
    assert_eq!(resolved(&policy, "example.org", "192.168.0.9").verdict, Ask);
    check(&policy, Read, Ask, &["198.19.0.9"]);
    let hosts = Hosts::parse("net", &["example.org".into()]).unwrap();
    let native = policy.decide_address(&target("example.org"), [198, 18, 0, 1].into(), Native(&hosts), &[]);
    assert_eq!(native.verdict, Allow);
}

#[test]
fn a_guest_has_the_web_and_the_denials_only() {
    let rules = json!({
        "net": {"allow": ["a.org", "10.0.0.1"], "deny": ["b.org"]},
        "env": {"allow": ["TZ"]},
        "secrets": {"KEY": {"hosts": ["a.org"]}},
    });
    let guest = compile(Principal::Guest, rules).unwrap();
    check(&guest, Read, Allow, &["a.org"]);
    check(&guest, Read, Deny, &["b.org", "10.0.0.1"]);
    let grants = [Grant::Net(NetGrant { host: "a.org:443".into() })];
    assert_eq!(guest.decide_net(&target("a.org"), Send, &grants).verdict, Deny);
    assert_eq!(guest.decide_secret("KEY", &target("a.org"), true).verdict, Deny);
    assert_eq!(guest.visible_variables().chain(guest.secret_names()).count(), 0);
}

#[test]
fn a_native_program_has_its_own_hosts_only() {
    let policy = owner(json!({"allow": ["a.org"], "deny": ["bad.b.org"]}));
    let hosts = Hosts::parse("net", &["*.b.org".into()]).unwrap();
    check(&policy, Native(&hosts), Allow, &["www.b.org"]);
    check(&policy, Native(&hosts), Deny, &["a.org", "bad.b.org", "c.org", "localhost"]);
}

#[test]
fn a_secret_needs_its_host_and_shelter() {
    let rules = json!({"env": {"allow": ["KEY", "TZ"]}, "secrets": {"KEY": {"hosts": ["a.org"]}}});
    let policy = compile(Principal::Owner, rules).unwrap();
    let verdict = |host, sheltered| policy.decide_secret("KEY", &target(host), sheltered).verdict;
    assert_eq!(
        [verdict("a.org", true), verdict("a.org", false), verdict("b.org", true)],
        [Allow, Deny, Deny]
    );
    assert_eq!(["TZ", "KEY", "PATH"].map(|name| policy.decide_variable(name).verdict), [Allow, Deny, Deny]);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_wildcard_covers_whole_labels_only(name in "([ab]{1,2}\\.){1,3}org", domain in "[ab]{1,2}\\.org") {
        let (labels, tail): (Vec<_>, Vec<_>) = (name.split('.').collect(), domain.split('.').collect());
        let expected = if labels.len() > tail.len() && labels.ends_with(&tail) { Allow } else { Ask };
        let policy = owner(json!({"allow": [format!("*.{domain}")]}));
        check(&policy, Send, expected, &[&name, &format!("{}.", name.to_uppercase())]);
    }

    #[test]
    fn a_denied_address_is_denied_in_every_spelling(bits: u32) {
        let address = Ipv4Addr::from_bits(bits);
        let policy = owner(json!({"allow": ["0.0.0.0/0", "::/0"], "deny": [address.to_string()]}));
        let spellings = [format!("{bits}"), format!("{bits:#x}"), format!("[::ffff:{address}]"), format!("[64:ff9b::{address}]")];
        check(&policy, Read, Deny, &spellings.each_ref().map(String::as_str));
        prop_assert_eq!(resolved(&policy, "example.org", &address.to_ipv6_mapped().to_string()).verdict, Deny);
    }

    #[test]
    fn the_grant_on_offer_allows_the_request_and_no_other_port(address: IpAddr, port in 1..u16::MAX) {
        let at = |port| target(&std::net::SocketAddr::new(address, port).to_string());
        let policy = owner(json!({}));
        let grants = [policy.decide_net(&at(port), Send, &[]).grant.unwrap()];
        prop_assert_eq!(policy.decide_net(&at(port), Send, &grants).verdict, Allow);
        prop_assert_eq!(policy.decide_net(&at(port + 1), Send, &grants).verdict, Ask);
    }
}
