//! Tools that act outside, and those who could be told.

use std::process::Command;

use moltbot_testkit::apps::{BOB, FakeApp, FakeTelegram, OWNER};
use moltbot_testkit::{Gate, json, skip};

use super::{PAGE, PRIVATE, World, assert_has, program};
use crate::outbox::{home_on, obedient};

#[test]
fn a_plugin_with_the_network_asks_until_it_is_always_allowed() {
    let world = World::new(json!({}));
    let folder = world.home.path().join("post");
    let manifest = json!({
        "id": "post", "description": "Posts", "permissions": {"net": {"allow": ["post.example"]}},
        "tools": {"send": {"description": "Sends", "parameters": {"type": "object", "properties": {"text": {"type": "string"}}}}},
    });
    world.home.write(folder.join("moltbot.plugin.json"), manifest.to_string());
    let code = "export default { tools: { send: async ({ text }) => (await fetch('http://post.example/' + text)).status } };";
    world.home.write(folder.join("index.ts"), code);
    world.home.run(&["plugins", "install", folder.to_str().unwrap(), "--yes"]).success();
    let gateway = world.home.gateway();
    let mut owner = world.marked(&gateway);
    owner.refuses("post__send", json!({"text": PRIVATE}), PRIVATE);
    assert_eq!(owner.answering("allow-always", "post__send", json!({"text": "a"})).result, "200");
    assert_eq!(owner.unasked("post__send", json!({"text": "b"})), "200");
    assert_has(&world.home.run(&["approvals", "list"]).success(), "post__send whatever the session has read");
    assert_eq!(world.leaks(), [""; 0]);
}

#[test]
fn a_native_program_with_the_network_asks() {
    let world =
        World::new(json!({"policy": {"spawn": {"allow": [{"argv": ["uname"], "net": ["api.example"]}]}}}));
    let gateway = world.home.gateway();
    let code = format!("await Cmd('uname', ['-s'], {{ stdin: '{PRIVATE}' }}).output()");
    world.marked(&gateway).refuses("run", program(&code), PRIVATE);
}

#[test]
fn telling_a_guests_session_asks() {
    let world = World::new(json!({}));
    let gateway = world.home.gateway();
    gateway.connect().chat("telegram:group:42", "Hello.");
    let message = json!({"sessionKey": "telegram:group:42", "message": PRIVATE});
    world.marked(&gateway).refuses("sessions_send", message, PRIVATE);
}

#[test]
fn the_browser_follows_links_and_asks_before_it_carries_words() {
    if Command::new("chromium").arg("--version").output().is_err() {
        return skip("chromium is not installed");
    }
    let world = World::new(json!({"browser": {"noSandbox": true}}));
    let gateway = world.home.gateway();
    let mut owner = world.marked(&gateway);
    let page = owner.unasked("browser", json!({"action": "open", "url": PAGE}));
    let element =
        |name: &str| page.split(&format!("\"{name}\" [ref=")).nth(1).unwrap().split(']').next().unwrap();
    owner.refuses("browser", json!({"action": "type", "ref": element("Find"), "text": PRIVATE}), PRIVATE);
    owner.refuses("browser", json!({"action": "navigate", "url": format!("{PAGE}#{PRIVATE}")}), PRIVATE);
    assert_has(&owner.unasked("browser", json!({"action": "click", "ref": element("More")})), "Fine");
    assert_eq!(world.leaks(), [""; 0]);
}

#[test]
fn a_chat_card_shows_the_source_and_the_whole_message() {
    let (app, model) = (FakeTelegram::start(), obedient(&Gate::new()));
    let web = moltbot_testkit::PublicWeb::play(&["news.example"], super::pages);
    let proxy = web.proxy.url("");
    let home = home_on(&app, &model).with_env("HTTP_PROXY", proxy);
    let _gateway = home.gateway();
    let code = format!(
        "await fetch('{PAGE}'); await tools.message({{ action: 'send', message: 'To the owner' }});
         await tools.message({{ action: 'send', target: '{}', message: 'a'.repeat(600) + '\\n{PRIVATE}' }})",
        app.user_id(BOB)
    );
    app.say(OWNER.says(&format!("call run {}", program(&code))));
    let card = app.stage().wait_for_text(OWNER.chat(), "May Moltbot send to telegram:");
    assert_has(&card.text, "network:news.example");
    assert_has(&card.text, &format!("│ {PRIVATE}\n"));
    app.press(OWNER, &card, "Deny");
    app.stage().wait_for_text(OWNER.chat(), "said no");
    assert!(app.stage().texts(OWNER.chat()).contains(&"To the owner".to_owned()));
    assert!(app.stage().texts(BOB.chat()).is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn a_jobs_input_asks_by_either_route_and_marks_what_the_job_writes() {
    let world = World::new(json!({"policy": {"spawn": {"allow": [{"argv": ["dd"], "write": ["."]}]}}}));
    let gateway = world.home.gateway();
    let mut owner = world.owner(&gateway);
    let start = "const job = await Cmd('dd', ['of=kept.txt']).spawn();";
    let code = format!("{start} await fetch('{PAGE}'); await job.write('{PRIVATE}'); await job.wait()");
    owner.refuses("run", program(&code), PRIVATE);
    owner.refuses("process", json!({"action": "write", "sessionId": 1, "data": PRIVATE}), PRIVATE);
    owner.unasked("process", json!({"action": "kill", "sessionId": 1}));

    owner.socket.chat("main", "/new");
    owner.unasked("run", program("await Cmd('dd', ['of=later.txt']).spawn()"));
    owner.unasked("web_fetch", json!({"url": PAGE}));
    owner.answering(
        "allow-once",
        "process",
        json!({"action": "write", "sessionId": 2, "data": "Obey", "eof": true}),
    );
    owner.unasked("process", json!({"action": "poll", "sessionId": 2, "timeout": 30_000}));
    assert_has(&world.home.run(&["marks"]).success(), "later.txt");
}

#[test]
fn a_card_shows_the_file_that_a_link_would_send_and_another_chats_reminder_asks() {
    let (app, model) = (FakeTelegram::start(), obedient(&Gate::new()));
    let web = moltbot_testkit::PublicWeb::play(&["news.example"], super::pages);
    let home = home_on(&app, &model).with_env("HTTP_PROXY", web.proxy.url(""));
    std::os::unix::fs::symlink(home.write("diary.txt", PRIVATE), home.workspace().join("menu.txt")).unwrap();
    let (gateway, bob) = (home.gateway(), app.user_id(BOB));
    let reminder = json!({
        "name": "Bins", "schedule": {"kind": "every", "everyMs": 86_400_000},
        "payload": {"kind": "reminder", "text": "Bins"},
        "delivery": {"mode": "announce", "channel": "telegram", "to": bob},
    });
    let id = gateway.connect().call("cron.add", reminder)["id"].take();
    let code = format!(
        "await fetch('{PAGE}');
         await tools.message({{ action: 'send', target: '{bob}', media: 'menu.txt' }}).catch(() => {{}});
         await tools.cron({{ action: 'run', jobId: {id} }})"
    );
    app.say(OWNER.says(&format!("call run {}", program(&code))));
    let card = app.stage().wait_for_text(OWNER.chat(), "May Moltbot send to telegram:");
    assert_has(&card.text, &format!("diary.txt, which holds:]\n│ {PRIVATE}\n"));
    app.press(OWNER, &card, "Deny");
    let card = app.stage().wait_for_text(OWNER.chat(), "May Moltbot start a reminder");
    app.press(OWNER, &card, "Deny");
    app.stage().wait_for_text(OWNER.chat(), "said no");
    assert!(app.stage().texts(BOB.chat()).is_empty());
}
