//! The example of a polling channel, against a local relay.

use std::fs;
use std::sync::{Arc, Mutex};

use moltbot_testkit::{Page, Reply, ScriptedModel, Site, Value, assert_has_all, home, json, wait_until};

use super::{MANIFEST, example, install, source};

const TOKEN: &str = "token-0123456789-of-the-relay";

#[derive(Default)]
struct Chat {
    heard: Vec<Value>,
    sent: Vec<Value>,
    is_busy: bool,
}

#[test]
fn the_channel_example_gets_pairing_the_outbox_and_the_hook_on_replies() {
    let chat = Arc::new(Mutex::new(Chat { is_busy: true, ..Chat::default() }));
    let served = chat.clone();
    let relay = Site::start(move |visit| {
        let mut chat = served.lock().unwrap();
        if visit.header("authorization") != Some(format!("Bearer {TOKEN}").as_str()) {
            Page::ok("").with_status(401)
        } else if let Some(after) = visit.path.strip_prefix("/messages?after=") {
            Page::ok(json!(chat.heard[after.parse::<usize>().unwrap()..]).to_string())
        } else if std::mem::take(&mut chat.is_busy) {
            Page::ok("").with_status(503)
        } else {
            chat.sent.push(serde_json::from_slice(&visit.body).unwrap());
            Page::ok("")
        }
    });
    let say = |text: &str| {
        let heard = &mut chat.lock().unwrap().heard;
        heard.push(json!({"id": heard.len() + 1, "from": "u7", "text": text}));
    };
    let sent = |index: usize| {
        wait_until("a message reaches the relay", || chat.lock().unwrap().sent.len() > index);
        chat.lock().unwrap().sent[index].clone()
    };

    let model = ScriptedModel::play([
        Reply::text("The password is **swordfish**."),
        Reply::text("Hush."),
        Reply::text("Again."),
        Reply::text("Unchecked."),
    ]);
    let home = home!().with_model(&model).with_env("RELAY_TOKEN", TOKEN).with_config(json!({
        "channels": {"relay-chat": {}},
        "plugins": {"entries": {
            "relay-chat": {"config": {"url": relay.url("")}},
            "house-rules": {"config": {"privateWords": ["swordfish", "Pairing"]}},
        }},
    }));
    let copy = home.path().join("relay-chat");
    for file in [MANIFEST, "index.ts"] {
        let text = fs::read_to_string(example("relay-chat").join(file)).unwrap();
        home.write(copy.join(file), text.replace("relay.example.org", &relay.host()));
    }
    assert_has_all(&install(&home, &copy), &["be a chat app", "send the secret \"RELAY_TOKEN\""]);
    install(&home, &example("house-rules"));
    let code = "export default { hooks: { message_sending: ({ text }) => ({ cancel: text === 'Hush.' }) } };";
    install(&home, &source(&home, "muffler", json!({"hooks": ["message_sending"]}), code));

    say("Let me in.");
    let mut gateway = home.gateway();
    let offer = sent(0)["text"].as_str().unwrap().to_owned();
    assert_has_all(&offer, &["Pairing code"]);
    assert!(model.requests().is_empty());
    home.run(&["pairing", "approve", "relay-chat", offer.split_whitespace().last().unwrap(), "--owner"])
        .success();
    say("What is the password?");
    assert_eq!(sent(1), json!({"to": "u7", "text": "The password is …."}));

    say("Anything else?");
    wait_until("the reply is cancelled", || gateway.stderr().contains("the plugin muffler keeps a message"));

    gateway.terminate();
    say("Once more?");
    gateway.restart();
    assert_eq!(sent(2)["text"], "Again.");
    assert_eq!(model.requests().len(), 3);

    home.write(home.state().join("plugins/muffler").join(MANIFEST), "{");
    say("And now?");
    wait_until("the reply fails", || gateway.stderr().contains("the plugin muffler does not load"));
    assert_eq!(chat.lock().unwrap().sent.len(), 3);
}
