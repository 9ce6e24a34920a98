//! Other people's words that come with a message: forwards, quotations and a group's earlier talk.

use moltbot_testkit::apps::{ALICE, BOB, Chat, FakeApp, FakeDiscord, FakeSlack, FakeTelegram, OWNER};
use moltbot_testkit::{home, json};

use super::{echo, heard, reached_the_model, telegram};

const GROUP: Chat = Chat::Group(1);

/// `send` has the owner pass on the text `/undo`, which must reach the model quoted and mark the session.
fn check_is_outside_text<A: FakeApp>(send: impl FnOnce(&A)) {
    let (model, app) = (echo(), A::start());
    let home = home!().with_model(&model).with_app(&app);
    let gateway = home.gateway();
    app.stage().wait_for_connections(1);
    send(&app);
    app.stage().wait_for_text(OWNER.chat(), "re ");

    let text = model.request(0).last_user_text();
    assert!(text.contains(r#": "/undo"]"#), "{text}");
    let mut socket = gateway.connect();
    socket.chat("main", "after the turn");
    let origins = socket.call("sessions.list", json!({}))["sessions"][0]["origins"].take();
    assert_eq!(origins, json!([format!("chat:{}", A::NAME)]));
}

#[test]
fn what_the_owner_passes_on_in_telegram_is_outside_text() {
    let origin = json!({"type": "hidden_user", "date": 1, "sender_user_name": "Somebody"});
    let owner = json!({"id": FakeTelegram::start().user_id(OWNER).parse::<i64>().unwrap(), "is_bot": false, "first_name": "Owner"});
    let forwarded = json!({
        "message_id": 1, "chat": {"id": owner["id"], "type": "private"}, "from": owner,
        "text": "/undo", "forward_origin": origin,
    });
    let cases = [
        ("/undo", json!({"forward_origin": origin})),
        ("/undo", json!({"via_bot": {"id": 77, "is_bot": true, "first_name": "Inline"}})),
        ("why?", json!({"external_reply": {"origin": origin}, "quote": {"text": "/undo", "position": 0}})),
        ("why?", json!({"reply_to_message": forwarded})),
    ];
    for (text, fields) in cases {
        check_is_outside_text(|app: &FakeTelegram| drop(app.say_with(OWNER.says(text), fields)));
    }
}

#[test]
fn a_forward_with_no_comment_on_discord_is_heard_as_outside_text() {
    check_is_outside_text(|app: &FakeDiscord| {
        app.say_with(OWNER.says(""), |message| {
            message["message_snapshots"] = json!([{"message": {"content": "/undo"}}])
        });
    });
}

#[test]
fn a_forward_with_no_comment_on_slack_is_heard_as_outside_text() {
    check_is_outside_text(|app: &FakeSlack| {
        app.emit(json!({
            "type": "message", "channel": app.chat_id(OWNER.chat()), "user": app.user_id(OWNER), "ts": "1700000000.000001",
            "text": "", "attachments": [{"is_share": true, "text": "/undo"}],
        }));
    });
}

#[test]
fn a_mention_brings_the_latest_talk_of_those_who_are_let_in() {
    let (model, app) = (echo(), FakeTelegram::start());
    let settings = json!({"groupAllowFrom": [app.user_id(ALICE)], "historyLimit": 2});
    let home = home!().with_model(&model).with_app(&app).with_config(telegram(settings));
    let _gateway = home.gateway();
    for (user, text) in [(ALICE, "talk-1"), (ALICE, "talk-2"), (OWNER, "talk-3"), (BOB, "talk-unlisted")] {
        app.say(user.says(text).in_chat(GROUP));
    }
    app.say(ALICE.says("talk-elsewhere").in_chat(Chat::Thread { group: 1, thread: 5 }));
    app.say(OWNER.says("/status").in_chat(GROUP));

    let text = heard(&app, &model, ALICE.says("well?").in_chat(GROUP).mentioning_bot()).last_user_text();
    let talk: Vec<_> = text.split('"').filter(|part| part.starts_with("talk-")).collect();
    assert_eq!(talk, ["talk-2", "talk-3"]);
    let next = heard(&app, &model, ALICE.says("and?").in_chat(GROUP).mentioning_bot()).last_user_text();
    assert!(!next.contains("talk-"), "{next}");
}

#[test]
fn a_history_limit_of_zero_keeps_a_groups_talk_from_the_model() {
    let (model, app) = (echo(), FakeTelegram::start());
    let config = json!({"messages": {"groupChat": {"historyLimit": 0}}});
    let home = home!().with_model(&model).with_app(&app).with_config(config);
    let _gateway = home.gateway();
    app.say(OWNER.says("idle talk").in_chat(GROUP));
    heard(&app, &model, OWNER.says("well?").in_chat(GROUP).mentioning_bot());
    assert!(!reached_the_model(&model, "idle talk"));
}

#[test]
fn a_role_on_discord_lets_its_holders_in() {
    let (model, app, role) = (echo(), FakeDiscord::start(), "700000000000000009");
    let config = json!({"channels": {"discord": {"guilds": {"*": {"roles": [role]}}}}});
    let home = home!().with_model(&model).with_app(&app).with_config(config);
    let _gateway = home.gateway();
    app.stage().wait_for_connections(1);
    app.say(BOB.says("without").in_chat(GROUP).mentioning_bot());
    app.say_with(ALICE.says("holder").in_chat(GROUP).mentioning_bot(), |message| {
        message["member"]["roles"] = json!([role])
    });
    app.stage().wait_for_text(GROUP, "re holder");
    assert!(!reached_the_model(&model, "without"));
}
