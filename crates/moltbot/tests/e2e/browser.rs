//! The `browser` tool, with a real Chromium and sites on loopback.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use moltbot_testkit::{
    Home, Page, Process, PublicWeb, Reply, ScriptedModel, Site, Value, assert_has_all, home, json,
    message_text, skip, wait_until,
};

/// `use` gives a result or the error's message; `on` finds the ref of a name in the last snapshot.
const HELPERS: &str = r#"let last = "";
    const use = async (args) => console.log(last = await tools.browser(args).catch((error) => `${error.code} ${error.message}`));
    const on = (name) => last.match(new RegExp(`"${name}" \\[ref=(e\\d+)`))[1];"#;

const FORM: &str = r#"<title>Order</title><h1>Order 茶</h1><div><div><p hidden>unseen</p></div></div>
    <form method=post action=/order><label>Name <input name=name value=old></label>
    <label>Size <select name=size><option>Small<option value=l>Large</select></label>
    <label><input type=checkbox name=gift> Gift</label><label>Day <input type=date name=day></label>
    <button>Send</button></form>"#;

fn html(body: &str) -> Page {
    Page::ok(body).with_header("content-type", "text/html; charset=utf-8")
}

/// A home that may send anything to `allowed`, or `None` without Chromium.
fn browsing(allowed: &[&Site]) -> Option<Home> {
    if Command::new("chromium").arg("--version").output().is_err() {
        skip("chromium is not installed");
        return None;
    }
    let allow: Vec<_> = allowed.iter().map(|site| site.host()).collect();
    Some(home!().with_config(json!({"browser": {"noSandbox": true}, "policy": {"net": {"allow": allow}}})))
}

/// Chromium does not read `SSL_CERT_FILE`, so a wrapper has it accept the certificate of `web`.
fn trusting(home: Home, web: &PublicWeb) -> Home {
    let wrapper = home
        .write(home.path().join("wrapper"), "#!/bin/sh\nexec chromium --ignore-certificate-errors \"$@\"");
    fs::set_permissions(wrapper, fs::Permissions::from_mode(0o755)).unwrap();
    home.with_web(web).with_config(json!({"browser": {"executablePath": "~/wrapper"}}))
}

fn run(home: &Home, flags: &[&str], code: &str) -> String {
    let program = home.write("main.ts", format!("{HELPERS}\n{code}"));
    home.run(&[&["run", program.to_str().unwrap()], flags].concat()).success()
}

fn open(url: &str) -> String {
    format!("await use({{ action: 'open', url: {url:?} }});")
}

#[test]
fn it_fills_in_a_form() {
    let site = Site::start(|visit| html(if visit.method == "POST" { "<h1>Thanks</h1>" } else { FORM }));
    let Some(home) = browsing(&[&site]) else { return };
    let steps = "await use({ action: 'type', ref: on('Name'), text: '李 \"Ann\"' });
        await use({ action: 'select', ref: on('Size'), values: ['Large'] });
        await use({ action: 'type', ref: on('Day'), text: '2030-01-09' });
        await use({ action: 'act', request: { kind: 'click', ref: on('Gift') } });
        const send = on('Send');
        await use({ action: 'click', ref: send });
        await use({ action: 'click', ref: send });";
    let shown = run(&home, &[], &(open(&site.url("/")) + steps));
    assert_has_all(
        &shown,
        &["heading \"Order 茶\"", "[checked]", "heading \"Thanks\"", "take a new snapshot"],
    );
    assert!(!shown.contains("unseen") && !shown.contains("generic"), "{shown}");
    let posts: Vec<_> =
        site.visits().into_iter().filter(|visit| visit.method == "POST").map(|visit| visit.body).collect();
    assert_eq!(posts, [b"name=%E6%9D%8E+%22Ann%22&size=l&gift=on&day=2030-01-09"]);
    let audit = home.run(&["audit", "--json"]).success();
    assert_has_all(&audit, &[&format!("POST {}", site.url("/order")), "type into e", "network:127.0.0.1"]);
    assert!(!audit.contains("Ann"), "{audit}");
}

#[test]
fn a_private_page_waits_for_the_owners_answer() {
    let site = Site::start(|_| html(FORM));
    let call = json!({"action": "open", "url": site.url("/")});
    let model = ScriptedModel::answer(move |request| match request.last_tool_result() {
        None => Reply::call("browser", call.clone()),
        Some(result) => Reply::text(result),
    });
    let Some(home) = browsing(&[]).map(|home| home.with_model(&model)) else { return };
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    for (decision, told) in [("deny", "the owner said no"), ("allow-always", "heading \"Order")] {
        let run = socket.start_chat("main", "Open it.");
        let question = socket.event("exec.approval.requested");
        assert_has_all(&question.to_string(), &[&site.host()]);
        assert!(site.visits().is_empty());
        socket.call("exec.approval.resolve", json!({"id": question["id"], "decision": decision}));
        assert_has_all(&message_text(&socket.chat_end(&run)["message"]), &[told]);
    }
}

#[test]
fn a_public_page_is_read_but_not_posted_to_and_chromium_calls_nobody_else() {
    let web = PublicWeb::play(&["shop.test"], |_| html(FORM));
    let Some(home) = browsing(&[]) else { return };
    let steps = "await use({ action: 'type', ref: on('Name'), text: 'Ann', submit: true });";
    let shown = run(&trusting(home, &web), &[], &(open("https://shop.test/") + steps));
    assert_has_all(
        &shown,
        &["value=\"Ann\"", "POST https://shop.test/order", r#"add "shop.test:443" to policy.net.allow"#],
    );
    assert!(
        web.visits().iter().all(|visit| visit.method == "GET" && visit.host == "shop.test"),
        "{:?}",
        web.visits()
    );
}

/// A page that tries every way of reaching `other`, and says "all tried" once each has ended.
fn reaching(other: &Site) -> Site {
    let (url, host) = (other.url(""), other.host());
    Site::start(move |visit| {
        let script = |code: String| Page::ok(code).with_header("content-type", "text/javascript");
        match visit.path.as_str() {
            "/away" => Page::redirect(302, &format!("{url}/redirect")),
            "/worker.js" => script(format!("fetch('{url}/worker').catch(() => {{}}).then(() => postMessage(1))")),
            "/service.js" => script(format!("oninstall = (e) => e.waitUntil(fetch('{url}/service').catch(() => {{}}))")),
            _ => html(&format!(
                "<img src={url}/image><iframe src={url}/frame></iframe><a href={url}/popup target=_blank rel=opener>Pop</a>
                 <script>Promise.all([
                   fetch('/away').catch(() => {{}}),
                   new Promise((done) => new Worker('/worker.js').onmessage = done),
                   location.hash || navigator.serviceWorker.register('/service.js').then(() => navigator.serviceWorker.ready),
                   location.hash || new Promise((done) => new WebSocket('ws://{host}/socket').onerror = done),
                 ]).then(() => document.body.append('all tried'))</script>"
            )),
        }
    })
}

const UNTIL_TRIED: &str =
    "while (!last.includes('all tried') && last.startsWith('Tab')) await use({ action: 'snapshot' });";

#[test]
fn every_kind_of_request_obeys_the_policy() {
    let other = Site::start(|_| html("other"));
    let site = reaching(&other);
    let Some(home) = browsing(&[&site]) else { return };
    let code = open(&site.url("/")) + UNTIL_TRIED + "await use({ action: 'click', ref: on('Pop') });";
    let refused = run(&home, &[], &(code.clone() + &open(&site.url("/away"))));
    assert_has_all(
        &refused,
        &["/image", "/frame", "/worker", "/service", "/popup", "WebSocket", "EACCES cannot open"],
    );
    assert!(other.visits().is_empty(), "{:?}", other.visits());

    let home = browsing(&[&site, &other]).unwrap();
    assert_has_all(&run(&home, &[], &code), &["The page opened the tab t2"]);
    let paths: Vec<_> = other.visits().into_iter().map(|visit| visit.path).collect();
    assert_has_all(&paths.join(" "), &["/image", "/frame", "/redirect", "/worker", "/service", "/popup"]);
}

#[test]
fn a_websocket_needs_more_than_reading() {
    let page = "<body><script>new WebSocket('wss://chat.test/').onerror = () => document.body.append('all tried')</script>";
    let web = PublicWeb::play(&["chat.test"], move |_| html(page));
    let Some(home) = browsing(&[]) else { return };
    let shown = run(&trusting(home, &web), &[], &(open("https://chat.test/") + UNTIL_TRIED));
    assert_has_all(&shown, &["not allowed to open a WebSocket to chat.test:443"]);
}

#[test]
fn dialogs_are_answered_downloads_refused_and_cookies_kept() {
    let site = Site::start(|visit| {
        match visit.path.as_str() {
        "/file" => Page::ok("x").with_header("content-disposition", "attachment; filename=got.bin"),
        _ => html(
            r#"<body><button onclick="document.body.append('Hi ' + prompt('Who?'))">Ask</button><a href=/file>Get</a>
               <script>document.body.append('😀'.slice(0, 1), document.cookie)</script>"#,
        )
        .with_header("set-cookie", if visit.path == "/in" { "login=yes; Max-Age=9999" } else { "a=b" }),
    }
    });
    let Some(home) = browsing(&[&site]) else { return };
    let steps = "const [ask, get] = [on('Ask'), on('Get')];
        await use({ action: 'click', ref: ask });
        await use({ action: 'dialog', accept: true, text: 'Ann' });
        await use({ action: 'click', ref: ask });
        await use({ action: 'click', ref: get });
        await use({ action: 'close' });";
    let shown = run(&home, &[], &(open(&site.url("/in")) + steps));
    assert_has_all(&shown, &["was dismissed", "Hi null", "Hi Ann", "Blocked: a download", "No tab is open"]);
    assert!(!home.path().join("Downloads/got.bin").exists());
    assert_has_all(&run(&home, &[], &open(&site.url("/"))), &["login=yes"]);
}

#[test]
fn a_screenshot_reaches_the_model() {
    let site = Site::start(|_| html(FORM));
    let Some(home) = browsing(&[&site]) else { return };
    let model = ScriptedModel::play([
        Reply::call("browser", json!({"action": "open", "targetUrl": site.url("/")})),
        Reply::call("browser", json!({"action": "screenshot"})),
        Reply::text("Done."),
    ]);
    home.with_model(&model).ask("Look.").success();
    assert!(model.request(2).body.to_string().contains("data:image/jpeg;base64,/9j/"));
}

#[test]
fn other_schemes_dry_runs_and_guests_start_no_browser() {
    let home = home!();
    let file = format!("file://{}", home.write("a.txt", "a").display());
    for url in [&file, "chrome://version", "javascript:1", "data:text/html,a", "view-source:http://a.test/"] {
        assert_has_all(&run(&home, &[], &open(url)), &["EACCES", "only http and https"]);
    }
    assert_has_all(&run(&home, &["--dry-run"], &open("http://a.test/")), &["dry run"]);
    let model = ScriptedModel::play([Reply::call("browser", json!({"action": "tabs"})), Reply::text("No.")]);
    let home = home.with_model(&model);
    home.gateway().connect().chat("telegram:group:1", "Browse.");
    assert_has_all(&model.request(1).last_tool_result().unwrap(), &["not allowed", "a guest"]);
    assert!(!home.state().join("browser").exists());
}

#[test]
fn attached_it_touches_only_its_own_tabs() {
    let other = Site::start(|_| html("other"));
    let site = reaching(&other);
    let Some(home) = browsing(&[&site]) else { return };
    let profile = home.path().join("chrome");
    let owners = Process::spawn(
        Command::new("chromium")
            .args([
                "--headless=new",
                "--no-sandbox",
                "--remote-debugging-port=0",
                "--disable-background-networking",
            ])
            .args(["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"])
            .args([
                &format!("--user-data-dir={}", profile.display()),
                "data:text/html,<title>Private</title>",
            ])
            .env("HOME", home.path()),
    );
    let port =
        || fs::read_to_string(profile.join("DevToolsActivePort")).ok()?.lines().next()?.parse::<u16>().ok();
    wait_until("Chromium listens", || port().is_some());
    let address = format!("127.0.0.1:{}", port().unwrap());
    home.configure(json!({"browser": {"cdpUrl": format!("http://{address}")}}));

    let shown =
        run(&home, &[], &(open(&site.url("/#plain")) + UNTIL_TRIED + "await use({ action: 'tabs' });"));
    assert_has_all(&shown, &["all tried", "/image", "/frame", "/worker", "/redirect"]);
    assert!(!shown.contains("Private") && other.visits().is_empty(), "{shown}");
    wait_until("only the owner's tab is left", || {
        let pages = targets(&address).into_iter().filter(|target| target["type"] == "page");
        pages.map(|page| page["title"].clone()).eq(["Private"])
    });
    assert_has_all(&home.run(&["audit"]).stderr, &["cannot be enforced on WebSockets"]);
    owners.signal("TERM");
}

fn targets(address: &str) -> Vec<Value> {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(format!("GET /json/list HTTP/1.1\r\nHost: {address}\r\n\r\n").as_bytes()).unwrap();
    let mut body = std::io::BufReader::new(stream);
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.push(body.by_ref().bytes().next().unwrap().unwrap());
    }
    serde_json::Deserializer::from_reader(body).into_iter().next().unwrap().unwrap()
}
