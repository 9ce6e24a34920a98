//! `web_fetch` and `web_search`, against loopback stand-ins.

use moltbot_testkit::{
    Home, Page, PublicWeb, Reply, ScriptedModel, Site, Value, Visit, assert_has_all, home, json,
};

const KEY: &str = "BSA-0123456789abcdef";

/// What a model in `session` is told for each of these calls. It must never see [`KEY`].
fn results<const N: usize>(home: &Home, session: &str, tool: &str, calls: [Value; N]) -> [String; N] {
    let replies = calls.map(|args| Reply::call(tool, args));
    let model = ScriptedModel::play(replies.into_iter().chain([Reply::text("Done.")]));
    home.use_model(&model);
    home.run(&["agent", "--session-key", session, "--message", "Go to site.example."]).success();
    assert!(!model.request(N).body.to_string().contains(KEY));
    model.request(N).tool_results().try_into().unwrap()
}

fn pages(visit: &Visit) -> Page {
    let typed = |kind, body: &[u8]| Page::ok(body).with_header("content-type", kind);
    let prose = "<p>Tea came west by ship, and the ships were slow, so it was dried hard. </p>"
        .replace(". ", &". More of it".repeat(40));
    let article = format!(
        "<title>On tea</title><nav><a href=/menu>Menu</a></nav><script>hidden()</script><article><h2>Origins</h2>\
         {prose}<p>It costs 3.50 (see <a href='../prices'>the prices</a>), which is a fair price for it.</p>{prose}</article>"
    );
    match visit.path.as_str() {
        "/moved" => Page::redirect(302, "/blog/2030/tea"),
        "/blog/2030/tea" => typed("text/html", article.as_bytes()),
        "/front" => typed("text/html", b"<ul><li><a href=one>One</a><li><a href=two>Two</a></ul>"),
        "/gbk-header" => typed("text/plain; charset=GBK", b"\xc4\xe3\xba\xc3"),
        "/gbk-meta" => typed(
            "text/html",
            b"<meta http-equiv=Content-Type content='text/html; charset=gb2312'><p>\xc4\xe3\xba\xc3",
        ),
        "/json" => typed("application/json", br#"{"a":"<b>"}"#),
        "/pdf" => typed("application/octet-stream", crate::skills::bundled::pdf("Annual report").as_bytes()),
        "/long" => typed("text/plain", "茶😀".repeat(15_000).as_bytes()),
        "/binary" => typed("application/zip", b"PK\x03\x04\0\0"),
        _ => typed("text/html", b"<p>No such page</p>").with_status(404),
    }
}

#[test]
fn a_page_becomes_markdown_with_whole_links() {
    let web = PublicWeb::play(&["site.example"], pages);
    let home = home!().with_web(&web);
    let [article, full, text, front] = results(
        &home,
        "main",
        "web_fetch",
        [
            json!({"url": "https://site.example/moved"}),
            json!({"url": "https://site.example/moved", "extractMode": "full"}),
            json!({"url": "https://site.example/moved", "extractMode": "text"}),
            json!({"url": "https://site.example/front"}),
        ],
    );
    let link = "It costs 3.50 (see [the prices](https://site.example/blog/prices))";
    assert_has_all(
        &article,
        &["Title: On tea\nURL: https://site.example/blog/2030/tea\n", "## Origins", link],
    );
    assert!(!article.contains("Menu") && !full.contains("hidden"), "{article}\n{full}");
    assert_has_all(&full, &["[Menu](https://site.example/menu)"]);
    assert_has_all(&text, &["(see the prices)"]);
    assert_has_all(&front, &["- [One](https://site.example/one)\n- [Two]"]);
    assert_has_all(
        &home.read(home.state().join("agents/main/sessions/sessions.json")),
        &["network:site.example"],
    );
}

#[test]
fn other_charsets_and_formats_are_read_or_refused_by_name() {
    let web = PublicWeb::play(&[], pages);
    let calls = ["gbk-header", "gbk-meta", "json", "pdf", "binary", "absent"]
        .map(|path| json!({"url": format!("http://site.example/{path}")}));
    let expected = [
        "\n你好",
        "\n你好",
        r#"{"a":"<b>"}"#,
        "Annual report",
        "not text (application/zip)",
        "404 Not Found.\nNo such page",
    ];
    for (result, part) in results(&home!().with_web(&web), "main", "web_fetch", calls).iter().zip(expected) {
        assert_has_all(result, &[part]);
    }
}

#[test]
fn a_long_page_comes_in_windows_and_a_program_gets_it_whole() {
    let (web, url) = (PublicWeb::play(&[], pages), "http://site.example/long");
    let home = home!().with_web(&web);
    let [first, last, past] = results(
        &home,
        "main",
        "web_fetch",
        [
            json!({"url": url, "maxChars": 3}),
            json!({"url": url, "offset": 29_997}),
            json!({"url": url, "offset": 30_000}),
        ],
    );
    assert_has_all(&first, &["\n\n茶😀茶\n\n[Characters 0-3 of 30000. Read on with offset=3.]"]);
    assert!(last.ends_with("\n\n😀茶😀"), "{last}");
    assert_has_all(&past, &["past the end"]);
    let program =
        home.write("whole.ts", format!("console.log([...await tools.web_fetch({{url: {url:?}}})].length)"));
    assert_eq!(home.run(&["run", program.to_str().unwrap()]).success(), "30000\n");
}

#[test]
fn both_tools_obey_the_network_policy() {
    let site = Site::start(pages);
    let home = home!()
        .with_env("SEARXNG_BASE_URL", site.url(""))
        .with_config(json!({"policy": {"otherwise": "deny"}}));
    let [fetched] = results(&home, "main", "web_fetch", [json!({"url": site.url("/json")})]);
    let [searched] = results(&home, "other", "web_search", [json!({"query": "tea"})]);
    assert_has_all(&fetched, &["a private address"]);
    assert_has_all(&searched, &["a private address", "policy.net.allow"]);
    assert!(site.visits().is_empty());
}

fn brave(visit: &Visit) -> Page {
    if visit.header("x-subscription-token") != Some(KEY) || visit.path.contains("q=quota") {
        let error =
            json!({"status": 429, "code": "RATE_LIMITED", "detail": format!("Limit reached for {KEY}")});
        return Page::ok(json!({"type": "ErrorResponse", "error": error}).to_string()).with_status(429);
    }
    let hit = json!({"title": "Tea", "url": "https://tea.example/", "description": "All\nabout it", "age": "2 days ago"});
    let mut answer = json!({"type": "search", "web": {"type": "search", "results": [hit]}});
    if visit.path.contains("q=nothing") {
        answer = json!({"type": "search"});
    }
    Page::ok(answer.to_string())
}

#[test]
fn brave_is_searched_with_a_key_that_is_never_shown_and_never_a_guests() {
    let web = PublicWeb::play(&["api.search.brave.com"], brave);
    let home = home!().with_web(&web).with_config(json!({"tools": {"web": {"search": {"apiKey": KEY}}}}));
    let [found, nothing, refused] = results(
        &home,
        "main",
        "web_search",
        [
            json!({"query": "茶 & cake", "count": 3, "country": "de", "freshness": "week"}),
            json!({"query": "nothing"}),
            json!({"query": "quota"}),
        ],
    );
    assert_eq!(found, "1. Tea\n   https://tea.example/\n   All about it\n   2 days ago");
    assert_eq!(nothing, "Nothing was found.");
    assert_has_all(&refused, &["429", "Limit reached for [secret:"]);
    assert_eq!(
        web.visits()[0].path,
        "/res/v1/web/search?q=%E8%8C%B6+%26+cake&count=3&text_decorations=false&country=DE&freshness=pw"
    );
    assert!(!home.run(&["audit", "--json"]).success().contains(KEY));

    let [guests] = results(&home, "telegram:group:42", "web_search", [json!({"query": "tea"})]);
    assert_has_all(&guests, &["not allowed to send the search key"]);
    assert_eq!(web.visits().len(), 3);
}

#[test]
fn brave_gets_only_the_languages_and_countries_that_it_knows() {
    let cases = [
        ("zh", "cn", "country=CN&search_lang=zh-hans"),
        ("zh_TW", "TW", "country=TW&search_lang=zh-hant"),
        ("ja", "JP", "country=JP&search_lang=jp"),
        ("de-AT", "AT", "country=AT&search_lang=de"),
        ("en-GB", "IE", "country=ALL&search_lang=en-gb"),
        ("sw", "KE", "country=ALL"),
    ];
    let web = PublicWeb::play(&["api.search.brave.com"], brave);
    let home = home!().with_web(&web).with_config(json!({"tools": {"web": {"search": {"apiKey": KEY}}}}));
    let calls =
        cases.map(|(language, country, _)| json!({"query": "tea", "language": language, "country": country}));
    results(&home, "main", "web_search", calls);
    let visits = web.visits();
    let sent: Vec<_> = visits.iter().map(|visit| visit.path.split_once("=false&").unwrap().1).collect();
    assert_eq!(sent, cases.map(|(.., sent)| sent));
}

#[test]
fn searxng_is_searched_at_the_owners_address() {
    let site = Site::start(|visit| match visit.path.as_str() {
        "/searx/search?q=tea&format=json&time_range=day" => {
            let hit = |n| json!({"title": format!("Hit {n}"), "url": format!("https://{n}.example/"), "content": "Text", "publishedDate": null});
            Page::ok(
                json!({"query": "tea", "results": [hit(1), hit(2)], "unresponsive_engines": []}).to_string(),
            )
        }
        path if path.contains("language=") => Page::ok(r#"{"error": "Invalid language"}"#).with_status(400),
        _ => Page::ok("Forbidden").with_status(403),
    });
    let home = home!();
    let [unset] = results(&home, "first", "web_search", [json!({"query": "tea"})]);
    assert_has_all(&unset, &["BRAVE_API_KEY or SEARXNG_BASE_URL"]);

    home.configure(json!({
        "tools": {"web": {"search": {"provider": "searxng", "maxResults": 1, "searxng": {"baseUrl": site.url("/searx/")}}}},
        "policy": {"net": {"allow": [site.host()]}},
    }));
    let calls = [
        json!({"query": "tea", "freshness": "day"}),
        json!({"query": "cake"}),
        json!({"query": "tea", "language": "German"}),
    ];
    let [found, refused, invalid] = results(&home, "main", "web_search", calls);
    assert_eq!(found, "1. Hit 1\n   https://1.example/\n   Text");
    assert_has_all(&refused, &["search.formats"]);
    assert_has_all(&invalid, &["400", "Invalid language"]);
}
