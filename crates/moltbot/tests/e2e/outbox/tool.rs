//! The `message` tool, and whom it may write to.

use moltbot_testkit::apps::{ALICE, BOB, Chat, FakeApp, FakeTelegram, FileKind, OWNER};
use moltbot_testkit::{Gate, Value, json};

use super::{home_on, obedient};

fn sending(args: Value) -> String {
    format!("call message {args}")
}

#[test]
fn somebody_new_is_asked_about_once_and_always_lasts() {
    let (app, model) = (FakeTelegram::start(), obedient(&Gate::new()));
    let home = home_on(&app, &model);
    let mut gateway = home.gateway();
    let to_bob = |text| sending(json!({"action": "send", "target": app.user_id(BOB), "message": text}));
    app.say(OWNER.says(&to_bob("first")));
    let card = app.stage().wait_for_text(OWNER.chat(), "May Moltbot send messages to telegram:");
    assert!(card.text.contains("first") && app.stage().texts(BOB.chat()).is_empty(), "{card:?}");
    app.press(OWNER, &card, "Always allow");
    app.stage().wait_for(OWNER.chat(), |it| it.id == card.id && it.text.ends_with("Allowed from now on."));
    app.stage().wait_for_text(OWNER.chat(), "Result:");

    gateway.restart();
    assert!(gateway.connect().chat("main", &to_bob("second")).contains(r#""status":"sent""#));
    assert_eq!(app.stage().texts(BOB.chat()), ["first", "second"]);
    assert!(home.run(&["audit"]).success().contains("second"));
}

#[test]
fn rules_name_recipients_and_files_are_read_under_the_file_policy() {
    let (app, model) = (FakeTelegram::start(), obedient(&Gate::new()));
    let messages =
        json!({"allow": ["telegram:-*"], "deny": [format!("telegram:{}", app.chat_id(Chat::Group(2)))]});
    let home =
        home_on(&app, &model).with_config(json!({"policy": {"otherwise": "deny", "messages": messages}}));
    let outside = home.write(home.path().join("clawd2/taxes.txt"), "private");
    std::os::unix::fs::symlink(&outside, home.write("a.txt", "public").with_file_name("link.txt")).unwrap();
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let cases = [
        (json!({"media": "a.txt"}), r#""status":"sent""#),
        (json!({"media": outside}), "not allowed to read"),
        (json!({"media": "../clawd2/taxes.txt"}), "not allowed to read"),
        (json!({"media": "link.txt"}), "not allowed to read"),
        (json!({"media": home.config_path()}), "protected"),
        (json!({"message": "<think>so</think>HEARTBEAT_OK"}), "withheld"),
        (json!({"message": "hi", "target": app.chat_id(Chat::Group(1))}), r#""status":"sent""#),
        (json!({"message": "hi", "target": app.chat_id(Chat::Group(2))}), "policy.messages.deny has"),
        (json!({"message": "hi", "target": app.user_id(BOB)}), "to policy.messages.allow"),
        (json!({"action": "send"}), "needs `message`"),
    ];
    for (args, expected) in cases {
        let result = socket.chat("main", &sending(args.clone()));
        assert!(result.contains(expected), "{args}: {result}");
    }
    let shown = app.stage().shown();
    assert_eq!(Vec::from_iter(shown.iter().map(|it| it.chat)), [OWNER.chat(), Chat::Group(1)]);
    let file = shown[0].file.as_ref().unwrap();
    assert_eq!((file.kind, &*file.name, &*file.bytes), (FileKind::File, "a.txt", &b"public"[..]));
}

#[test]
fn a_guest_writes_only_to_its_own_chat() {
    let (app, model) = (FakeTelegram::start(), obedient(&Gate::new()));
    let home = home_on(&app, &model).with_config(json!({"policy": {"messages": {"allow": ["*"]}}}));
    let _gateway = home.gateway();
    let elsewhere =
        [("target", "owner".to_owned()), ("target", app.user_id(BOB)), ("channel", "slack".to_owned())];
    for (index, (key, value)) in elsewhere.into_iter().enumerate() {
        app.say(ALICE.says(&sending(json!({"message": format!("try {index}"), key: value}))));
        let answer = app.stage().wait_for_text(ALICE.chat(), &format!("try {index}"));
        assert!(answer.text.contains("a guest may only send to its own chat"), "{answer:?}");
    }
    app.say(ALICE.says(&sending(json!({"message": "to myself"}))));
    app.stage().wait_for(ALICE.chat(), |message| message.text == "to myself");
    assert!(app.stage().shown().iter().all(|message| message.chat == ALICE.chat()));
}

#[test]
fn a_dry_run_sends_nothing() {
    let (app, model) = (FakeTelegram::start(), obedient(&Gate::new()));
    let home = home_on(&app, &model);
    let program = home.write("send.ts", "await tools.message({ message: 'hi' });");
    let error = home.run(&["run", program.to_str().unwrap(), "--dry-run"]).failure();
    assert!(error.contains("this is a dry run"), "{error}");
}
