//! Codes for strangers, and the commands and methods that answer them.

use moltbot_store::Database;
use moltbot_testkit::apps::{ALICE, BOB, FakeApp, FakeTelegram, OWNER, User};
use moltbot_testkit::{Gate, Reply, ScriptedModel, Socket, TOKEN, home, json, wait_until};

use super::{code_for, echo, heard, pairings, reached_the_model};

#[test]
fn a_sender_is_paired_with_no_gateway_running_and_is_a_stranger_again_once_revoked() {
    let (model, app) = (echo(), FakeTelegram::start());
    let home = home!().with_model(&model).with_app(&app);
    home.write("MEMORY.md", "private-memory");
    let mut gateway = home.gateway();
    let early = app.say(ALICE.says("too-early"));
    let code = code_for(&app, ALICE, 1);
    gateway.terminate();

    assert!(home.run(&["pairing", "list", "telegram"]).success().contains(&code));
    assert!(home.run(&["pairing", "approve", "slack", &code]).failure().contains("nobody waits"));
    assert!(home.run(&["pairing", "list", "telegarm"]).failure().contains("the chat apps are"));
    let typed = code.to_lowercase();
    assert!(home.run(&["pairing", "approve", "Telegram", &typed, "--owner"]).success().contains("the owner"));
    assert!(home.run(&["pairing", "approve", "telegram", &code]).failure().contains("nobody waits"));

    gateway.restart();
    app.redeliver(&early);
    assert!(heard(&app, &model, ALICE.says("paired")).system().contains("private-memory"));
    assert!(!reached_the_model(&model, "too-early"));

    home.run(&["pairing", "revoke", "telegram", &app.user_id(ALICE)]).success();
    app.say(ALICE.says("too-late"));
    assert_ne!(code_for(&app, ALICE, 2), code);
    assert!(!reached_the_model(&model, "too-late"));
}

#[test]
fn a_message_that_waits_in_its_lane_is_dropped_once_its_sender_is_revoked() {
    let (gate, app) = (Gate::new(), FakeTelegram::start());
    let model = ScriptedModel::play([Reply::stall(&gate).and_text("first"), Reply::text("last")]);
    let home = home!().with_model(&model).with_app(&app);
    let _gateway = home.gateway();
    app.say(ALICE.says("hello"));
    home.run(&["pairing", "approve", "telegram", &code_for(&app, ALICE, 1), "--owner"]).success();
    app.say(OWNER.says("take your time"));
    gate.wait_until_reached();
    app.say(ALICE.says("too-late"));
    app.say(ALICE.says("/status"));
    wait_until("the message waits", || app.stage().texts(ALICE.chat()).len() == 2);

    home.run(&["pairing", "revoke", "telegram", &app.user_id(ALICE)]).success();
    gate.release();
    heard(&app, &model, OWNER.says("and then"));
    assert!(!reached_the_model(&model, "too-late"));
}

#[test]
fn three_codes_wait_at_most_each_is_sent_once_and_they_expire() {
    let (model, app) = (echo(), FakeTelegram::start());
    let home = home!().with_model(&model).with_app(&app);
    let _gateway = home.gateway();
    let [third, fourth] = [4, 5].map(|number| User { number, ..BOB });
    let codes = [ALICE, BOB, third].map(|user| {
        app.say(user.says("let me in"));
        code_for(&app, user, 1)
    });
    app.say(ALICE.says("please"));
    app.say(fourth.says("me too"));
    app.say(OWNER.says("done"));
    app.stage().wait_for_text(OWNER.chat(), "re done");
    assert_eq!(pairings(&home)["requests"].as_array().unwrap().len(), 3);
    assert_eq!([ALICE, fourth].map(|user| app.stage().texts(user.chat()).len()), [1, 0]);

    let database = Database::open(&home.state().join("moltbot.db")).unwrap();
    let an_hour_passes = "UPDATE pairings SET expires_at = expires_at - 3600000";
    database.write(move |connection| Ok(connection.execute(an_hour_passes, [])?)).wait().unwrap();
    assert!(home.run(&["pairing", "approve", "telegram", &codes[0]]).failure().contains("an hour"));
    assert_eq!(pairings(&home)["requests"], json!([]));
    app.say(fourth.says("now?"));
    code_for(&app, fourth, 1);
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn only_an_admin_makes_an_owner() {
    let app = FakeTelegram::start();
    let home = home!().with_app(&app);
    let gateway = home.gateway();
    app.say(ALICE.says("hello"));
    let code = code_for(&app, ALICE, 1);

    let (mut socket, mut connect) = (Socket::open(gateway.port()), Socket::connect_params(TOKEN));
    connect["scopes"] = json!(["operator.pairing"]);
    socket.call("connect", connect);
    let mut approve = |owner: bool| {
        socket.try_call(
            "channels.pairing.approve",
            json!({"channel": "telegram", "code": code, "owner": owner}),
        )
    };
    assert_eq!(approve(true).unwrap_err()["message"], "missing scope: operator.admin");
    let paired = approve(false).unwrap();
    assert_eq!((&paired["id"], &paired["owner"]), (&json!(app.user_id(ALICE)), &json!(false)));
}
