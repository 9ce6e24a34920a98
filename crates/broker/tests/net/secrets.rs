//! Secrets are used, and not seen.

use std::fs;

use base64::prelude::*;
use moltbot_broker::Run;
use moltbot_broker::net::placeholder;
use moltbot_policy::Principal;
use moltbot_store::audit;
use moltbot_testkit::{Page, PublicWeb, Site, Value, json};

use crate::{Scratch, assert_fails, get, request};

const VALUE: &str = "s3cr3t+v&lue=";
const IN_URL: &str = "s3cr3t%2Bv%26lue%3D";

fn rules(host: &str) -> Value {
    json!({"net": {"allow": ["127.0.0.1"]}, "secrets": {"KEY": {"hosts": [host]}}})
}

async fn keyed(site: &Site) -> (Scratch, Run, String) {
    let scratch = Scratch::new(&[("KEY", VALUE)]).await;
    let run = scratch.begin(rules(&site.host()));
    let key = run.variables()["KEY"].clone();
    (scratch, run, key)
}

#[tokio::test]
async fn the_value_goes_into_headers_and_the_url_but_not_the_body_and_its_echo_is_masked() {
    let site = Site::start(|visit| {
        let echo = visit.header("x-key").unwrap();
        Page::ok(format!("{echo} {}", visit.path)).with_header("x-echo", echo)
    });
    let (_scratch, run, key) = keyed(&site).await;
    let url = site.url(&format!("/bot{key}/?k={key}"));
    let response = run.fetch(request("POST", &url, &[("x-key", &key)], &key)).await.unwrap();

    let visit = &site.visits()[0];
    assert_eq!(visit.path, format!("/bot{IN_URL}/?k={IN_URL}"));
    assert_eq!((visit.header("x-key"), &visit.body[..]), (Some(VALUE), key.as_bytes()));
    assert_eq!(response.body, b"[secret:KEY] /bot[secret:KEY]/?k=[secret:KEY]");
    assert!(response.headers.contains(&("x-echo".into(), "[secret:KEY]".into())));
    assert_eq!((response.url, run.sent()), (url.clone(), vec![format!("POST {url}")]));
}

#[tokio::test]
async fn basic_authentication_is_filled_in() {
    let site = Site::start(|visit| Page::ok(visit.header("authorization").unwrap()));
    let (_scratch, run, key) = keyed(&site).await;
    let basic = |password: &str| format!("Basic {}", BASE64_STANDARD.encode(format!("user:{password}")));
    let in_header = request("GET", &site.url("/"), &[("Authorization", &basic(&key))], "");
    let in_url = request("GET", &format!("http://user:{key}@{}/", site.host()), &[], "");
    for request in [in_header, in_url] {
        let echo = String::from_utf8(run.fetch(request).await.unwrap().body).unwrap();
        assert!(echo.contains("[secret:KEY]"), "{echo}");
        assert_eq!(site.visits().last().unwrap().header("authorization"), Some(&*basic(VALUE)));
    }
}

#[tokio::test]
async fn another_host_gets_no_secret_directly_or_by_redirect_and_nor_does_the_audit_log() {
    let other = Site::start(|_| Page::ok(""));
    let elsewhere = other.url("");
    let site = Site::start(move |visit| Page::redirect(307, &format!("{elsewhere}{}", visit.path)));
    let (scratch, run, key) = keyed(&site).await;
    let refusal = format!("not allowed to send the secret KEY to {}", other.host());

    assert_fails(
        run.fetch(request("GET", &other.url("/"), &[("x-key", &key)], "")).await,
        "EACCES",
        &refusal,
    );
    assert_fails(get(&run, &site.url(&format!("/?k={key}"))).await, "EACCES", &refusal);
    let headers = [("x-key", &*key), ("authorization", "mine"), ("cookie", "a=1"), ("x-plain", "kept")];
    run.fetch(request("GET", &site.url("/"), &headers, "")).await.unwrap();

    let [visit] = &other.visits()[..] else { panic!("{:?}", other.visits()) };
    assert_eq!(headers.map(|(name, _)| visit.header(name)), [None, None, None, Some("kept")]);
    drop(run);
    scratch.broker.flush().await.unwrap();
    let log = format!("{:?}", audit::list(scratch.broker.database(), Default::default(), 100).await.unwrap());
    assert!(log.contains("send the secret") && !log.contains("s3cr3t"), "{log}");
}

#[tokio::test]
async fn a_server_cannot_spend_a_secret_by_redirecting_to_its_placeholder() {
    let site = Site::start(|_| Page::ok(""));
    let bait = site.url(&format!("/{}", placeholder("KEY")));
    let other = Site::start(move |_| Page::redirect(302, &bait));
    let (_scratch, run, key) = keyed(&site).await;
    get(&run, &other.url("/")).await.unwrap();
    assert_eq!(site.visits()[0].path, format!("/{key}"));
}

#[tokio::test]
async fn a_secret_does_not_cross_the_internet_in_plain_http() {
    let web = PublicWeb::play(&[], |_| Page::ok(""));
    let scratch = Scratch::new(&[("KEY", VALUE), ("HTTP_PROXY", &web.proxy.url(""))]).await;
    let url = format!("http://api.test/?k={}", placeholder("KEY"));
    assert_fails(get(&scratch.begin(rules("api.test")), &url).await, "EACCES", "use https");
    assert!(web.visits().is_empty());
}

#[tokio::test]
async fn an_unset_secret_is_named_and_a_file_sets_it() {
    let site = Site::start(|_| Page::ok(""));
    let scratch = Scratch::new(&[]).await;
    let run = scratch.begin(rules(&site.host()));
    let url = site.url(&format!("/{}", placeholder("KEY")));
    assert_fails(get(&run, &url).await, "ENOKEY", "the secret KEY is not set");
    fs::write(scratch.folder.path().join("KEY"), "\u{feff}123:abc\r\n").unwrap();
    get(&run, &url).await.unwrap();
    assert_eq!(site.visits()[0].path, "/123:abc");
}

#[tokio::test]
async fn programs_see_what_the_rules_list_and_guests_nothing() {
    let scratch = Scratch::new(&[("KEY", VALUE), ("TZ", "UTC"), ("OTHER", "1")]).await;
    let rules = json!({"env": {"allow": ["TZ", "KEY", "UNSET"]}, "secrets": {"KEY": {"hosts": []}}});
    let owner = scratch.begin(rules.clone());
    let listed = ["KEY", "OTHER", "UNSET"].map(String::from);
    assert_eq!(json!(owner.variables()), json!({"KEY": placeholder("KEY"), "TZ": "UTC"}));
    assert_eq!(json!(owner.real_variables(&listed).unwrap()), json!({"KEY": VALUE, "OTHER": "1"}));
    let guest = scratch.broker.begin(scratch.caller(Principal::Guest, rules));
    assert!(guest.variables().is_empty() && guest.real_variables(&listed).unwrap().is_empty());
}
