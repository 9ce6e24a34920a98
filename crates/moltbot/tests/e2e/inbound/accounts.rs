//! Accounts that start, stop and fail while the gateway goes on.

use moltbot_testkit::apps::{ALICE, FakeApp, FakeTelegram, OWNER};
use moltbot_testkit::{Socket, Value, home, json, wait_until};

use super::{echo, heard, telegram};

fn accounts(socket: &mut Socket) -> Value {
    socket.call("channels.status", json!({}))["channelAccounts"]["telegram"].take()
}

#[test]
fn an_unreadable_rule_or_a_shared_token_stops_that_account_alone_until_a_reload_mends_it() {
    let (model, good, bad) = (echo(), FakeTelegram::start(), FakeTelegram::start());
    let mut unreadable = bad.account();
    unreadable["dmPolicy"] = "opne".into();
    let others = telegram(json!({"accounts": {"bad": unreadable, "twin": good.account()}}));
    let home = home!().with_model(&model).with_app(&good).with_config(others);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    bad.say(ALICE.says("waited"));
    heard(&good, &model, OWNER.says("hello"));

    let health = home.run(&["health", "--json"]);
    let problems = serde_json::from_str::<Value>(&health.stdout).unwrap()["problems"].take();
    assert!(problems[0].as_str().unwrap().contains("accounts.bad.dmPolicy: expected one of"), "{problems}");
    assert_eq!(problems[1], "telegram/twin: it has the same token as telegram");
    assert!(home.run(&["status"]).success().contains("Chat app: telegram: connected as"));
    assert_eq!(bad.stage().connections(), 0);

    home.configure(telegram(json!({"accounts": {"bad": {"dmPolicy": "open"}}})));
    bad.stage().wait_for_text(ALICE.chat(), "re waited");
    assert_eq!(good.stage().connections(), 1);
    assert_eq!(socket.history(&format!("telegram:bad:direct:{}", bad.user_id(ALICE))).len(), 2);
}

#[test]
fn logging_out_removes_one_accounts_credentials_and_leaves_the_other_running() {
    let (model, first, second) = (echo(), FakeTelegram::start(), FakeTelegram::start());
    let other = telegram(json!({"accounts": {"Work": second.account()}}));
    let home = home!().with_model(&model).with_app(&first).with_config(other);
    let keys = home.write(home.state().join("credentials/telegram/work/keys"), "kept by the adapter");
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    wait_until("both are connected", || {
        let accounts = accounts(&mut socket);
        accounts[0]["connected"] == true && accounts[1]["connected"] == true
    });
    assert!(socket.try_call("channels.logout", json!({"channel": "telegram", "accountId": ".."})).is_err());

    socket.call("channels.logout", json!({"channel": "telegram", "accountId": "work"}));
    let work = accounts(&mut socket)[1].take();
    assert_eq!((&work["enabled"], &work["running"]), (&json!(false), &json!(false)));
    assert_eq!(home.read(home.config_path()).matches("botToken").count(), 1);
    assert!(!keys.exists());
    heard(&first, &model, OWNER.says("still here"));

    socket.call("channels.logout", json!({"channel": "telegram"}));
    assert!(!home.read(home.config_path()).contains("botToken"));
}
