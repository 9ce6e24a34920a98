//! Where a fetch may go.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use moltbot_broker::{Answer, Approver, Question, TextOrigin, Unanswered};
use moltbot_policy::Principal;
use moltbot_testkit::{Page, PublicWeb, Site, json};

use crate::{Scratch, assert_fails, get, request};

#[tokio::test]
async fn no_url_redirect_or_dns_answer_reaches_a_private_address() {
    let private = Site::start(|_| Page::ok("private"));
    let open = Site::start(|visit| Page::redirect(302, visit.header("x-to").unwrap()));
    let scratch = Scratch::new(&[]).await;
    let run = scratch.begin(json!({"net": {"allow": [open.host(), "named.test"]}}));
    for host in ["127.0.0.1", "2130706433", "[::ffff:127.0.0.1]", "LOCALHOST.", "rebound.test", "named.test"]
    {
        let url = format!("http://{host}:{}/", private.port);
        assert_fails(get(&run, &url).await, "EACCES", "it is a private address");
        let redirected = run.fetch(request("GET", &open.url("/"), &[("x-to", &url)], "")).await;
        assert_fails(redirected, "EACCES", "it is a private address");
    }
    assert_eq!((open.visits().len(), private.visits().len()), (6, 0));
}

#[tokio::test]
async fn the_connection_goes_to_the_address_that_was_checked() {
    let site = Site::start(|visit| Page::ok(visit.host.clone()));
    let scratch = Scratch::new(&[]).await;
    let run = scratch.begin(json!({"net": {"allow": [site.host()]}}));
    let response = get(&run, &format!("http://Only-Faked.test.:{}/", site.port)).await.unwrap();
    assert_eq!(response.body, format!("only-faked.test:{}", site.port).as_bytes());
    assert_eq!(scratch.lookups(), ["only-faked.test"]);
    assert_eq!(run.origins(), [TextOrigin::network("only-faked.test")].into());
}

#[tokio::test]
async fn a_refused_name_is_not_looked_up() {
    let site = Site::start(|_| Page::ok(""));
    let scratch = Scratch::new(&[]).await;
    let run = scratch.begin(json!({"net": {"web": false}}));
    let url = format!("http://private-data.leak.test:{}/", site.port);
    assert_fails(get(&run, &url).await, "EACCES", "policy.net.web is off");
    assert!(scratch.lookups().is_empty());
}

#[tokio::test]
async fn a_proxy_gets_public_names_unresolved_and_no_private_ones() {
    let web = PublicWeb::play(&[], |_| Page::ok("public"));
    let direct = Site::start(|_| Page::ok("direct"));
    let proxy = format!("http://me:pw@{}", web.proxy.host());
    let scratch = Scratch::new(&[("http_proxy", &proxy), ("NO_PROXY", "direct.test")]).await;
    let run = scratch.begin(json!({"net": {"allow": [direct.host()]}}));

    assert_eq!(get(&run, "http://news.test/").await.unwrap().body, b"public");
    assert_fails(get(&run, &web.proxy.url("/")).await, "EACCES", "private address");
    assert_fails(
        get(&run, &format!("http://a.localhost:{}/", web.proxy.port)).await,
        "EACCES",
        "private address",
    );
    assert_eq!(get(&run, &direct.url("/")).await.unwrap().body, b"direct");
    assert_eq!(get(&run, &format!("http://direct.test:{}/", direct.port)).await.unwrap().body, b"direct");

    assert_eq!(scratch.lookups(), ["direct.test"]);
    let [visit] = &web.visits()[..] else { panic!("{:?}", web.visits()) };
    assert_eq!(visit.header("proxy-authorization"), Some("Basic bWU6cHc="));
}

#[tokio::test]
async fn the_web_and_a_dry_run_send_nothing() {
    let web = PublicWeb::play(&[], |_| Page::ok(""));
    let scratch = Scratch::new(&[("HTTP_PROXY", &web.proxy.url(""))]).await;
    let rules = json!({"net": {"allow": ["a.test"]}});
    for (run, why) in [
        (scratch.begin(json!({})), r#"add "a.test:80" to policy.net.allow"#),
        (scratch.broker.begin(scratch.caller(Principal::Guest, rules.clone())), "a guest"),
        (scratch.broker.begin_dry(scratch.caller(Principal::Owner, rules)), "dry run"),
    ] {
        get(&run, "http://a.test/").await.unwrap();
        assert_fails(run.fetch(request("post", "http://a.test/", &[], "x")).await, "EACCES", why);
        let disguised = request("GET", "http://a.test/", &[("X-HTTP-Method-Override", "DELETE")], "");
        assert_fails(run.fetch(disguised).await, "EACCES", why);
        assert!(run.sent().is_empty());
    }
    assert_eq!(web.visits().len(), 3);
}

#[tokio::test]
async fn always_is_asked_once() {
    struct Always(AtomicUsize);
    #[async_trait::async_trait]
    impl Approver for Always {
        async fn ask(&self, _: Question) -> Result<Answer, Unanswered> {
            self.0.fetch_add(1, Ordering::Relaxed);
            Ok(Answer::Always)
        }
    }
    let site = Site::start(|_| Page::ok(""));
    let scratch = Scratch::new(&[]).await;
    let owner = Arc::new(Always(AtomicUsize::new(0)));
    scratch.broker.set_approver(owner.clone());
    for method in ["GET", "POST"] {
        let url = format!("http://nas.local:{}/", site.port);
        scratch.begin(json!({})).fetch(request(method, &url, &[], "")).await.unwrap();
    }
    assert_eq!((owner.0.load(Ordering::Relaxed), site.visits().len()), (1, 2));
}
