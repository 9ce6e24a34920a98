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
