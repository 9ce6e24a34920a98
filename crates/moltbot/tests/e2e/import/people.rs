//! Owners, paired senders and paired devices.

use std::path::PathBuf;

use moltbot_protocol::Identity;
use moltbot_testkit::apps::{ALICE, FakeApp, FakeTelegram, OWNER, User};
use moltbot_testkit::{Home, Socket, Value, home, json, wait_until};
use serde_json::from_value;

use super::{agreeable, carried, import, json_of, mentions};

/// A folder in which `users` were paired on Telegram, and whose bot's token is in a file.
fn paired(home: &Home, app: &FakeTelegram, users: &[User]) -> PathBuf {
    let (folder, mut account) = (home.path().join(".clawdbot"), app.account());
    let token = account.as_object_mut().unwrap().remove("botToken").unwrap();
    home.write(folder.join("credentials/bot"), token.as_str().unwrap());
    account["tokenFile"] = "~/.clawdbot/credentials/bot".into();
    let config = json!({"channels": {"telegram": account, "nostr": {}}});
    home.write(folder.join("clawdbot.json"), config.to_string());
    let ids: Vec<_> = users.iter().map(|&user| app.user_id(user)).collect();
    home.write(folder.join("credentials/telegram-allowFrom.json"), json!({"allowFrom": ids}).to_string());
    folder
}

#[test]
fn the_only_sender_who_was_let_in_is_the_owner_until_that_is_taken_back() {
    let (home, app) = (home!(), FakeTelegram::start());
    let folder = paired(&home, &app, &[OWNER]);
    let report = import(&home, &folder, &[]);
    mentions(&report["notes"], "telegram", "is the owner");
    mentions(&report["notCarried"], "channels.nostr", "does not have");
    let owners = || {
        serde_json::from_str::<Value>(&home.read(home.config_path())).unwrap()["commands"]["ownerAllowFrom"]
            .take()
    };
    assert_eq!(owners(), json!([format!("telegram:{}", app.user_id(OWNER))]));

    home.configure(json!({"commands": {"ownerAllowFrom": []}}));
    home.run(&["pairing", "revoke", "telegram", &app.user_id(OWNER)]).success();
    assert_eq!(carried(&import(&home, &folder, &[])), json!({}));
    assert_eq!(owners(), json!([]));
}

#[test]
fn a_lone_guest_does_not_become_the_owner() {
    let account = json!({"telegram": {"botToken": "1:a", "allowFrom": [7]}});
    let bindings = json!([{"agentId": "family", "match": {"channel": "telegram"}}]);
    let agents = json!({"list": [{"id": "main"}, {"id": "family"}]});
    for (ours, theirs) in [
        (json!({"channels": account}), json!({})),
        (json!({}), json!({"channels": account, "bindings": bindings, "agents": agents})),
    ] {
        let home = home!().with_config(ours);
        let folder = home.path().join(".clawdbot");
        home.write(folder.join("clawdbot.json"), theirs.to_string());
        mentions(&import(&home, &folder, &[])["notes"], "telegram", "--owner telegram:ID");
        assert!(!home.read(home.config_path()).contains("ownerAllowFrom"));
    }
}

#[test]
fn among_several_senders_the_owner_is_named_and_the_others_are_guests() {
    let (model, app) = (agreeable(), FakeTelegram::start());
    let home = home!().with_model(&model);
    let folder = paired(&home, &app, &[OWNER, ALICE]);
    let report = import(&home, &folder, &[]);
    mentions(&report["notes"], "telegram", "--owner telegram:ID");
    assert_eq!((&carried(&report)["senders"], &carried(&report)["owners"]), (&json!(2), &Value::Null));
    assert!(
        home.run(&["import", "~/.clawdbot", "--owner", "telegram:@ada"]).failure().contains("names no owner")
    );

    let owner = format!("telegram:{}", app.user_id(OWNER));
    assert_eq!(carried(&import(&home, &folder, &["--owner", &owner])), json!({"owners": 1}));
    std::fs::remove_dir_all(&folder).unwrap();
    let _gateway = home.gateway();
    for user in [OWNER, ALICE] {
        app.say(user.says("Hello."));
        wait_until("the reply comes", || app.stage().texts(user.chat()) == ["Yes."]);
    }
    let sessions = json_of(&home, &["sessions"]);
    let keys: Vec<_> = sessions["sessions"].as_array().unwrap().iter().map(|it| it["key"].clone()).collect();
    assert_eq!(keys.len(), 2);
    assert!(keys.contains(&json!("agent:main:main")));
    assert!(keys.contains(&json!(format!("agent:main:telegram:direct:{}", app.user_id(ALICE)))));
}

#[test]
fn a_job_still_reports_to_its_chat() {
    let (model, app) = (agreeable(), FakeTelegram::start());
    let home = home!().with_model(&model);
    let folder = paired(&home, &app, &[ALICE, OWNER]);
    let payload = json!({"kind": "agentTurn", "message": "Any news?", "deliver": true, "channel": "telegram", "to": app.user_id(ALICE)});
    let job = json!({"id": "news", "schedule": {"kind": "every", "everyMs": 86_400_000}, "sessionTarget": "isolated", "payload": payload});
    home.write(folder.join("cron/jobs.json"), json!({"jobs": [job]}).to_string());
    import(&home, &folder, &[]);
    let gateway = home.gateway();
    gateway.connect().call("cron.run", json!({"id": "news", "mode": "force"}));
    wait_until("the result is sent", || app.stage().texts(ALICE.chat()) == ["Yes."]);
}

#[test]
fn a_device_signs_in_with_its_old_token_and_a_removed_one_stays_removed() {
    let home = home!();
    let [kept, revoked] = [(); 2].map(|()| Identity::from_pkcs8(&Identity::generate().unwrap()).unwrap());
    let entry = |device: &Identity, revoked_at: Option<u64>| {
        let token = json!({"token": "old-token", "scopes": ["operator.read"], "revokedAtMs": revoked_at});
        (device.id(), json!({"deviceId": device.id(), "publicKey": "key", "tokens": {"operator": token}}))
    };
    let folder = home.path().join(".clawdbot");
    let devices = Value::from_iter([entry(&kept, None), entry(&revoked, Some(1))]);
    home.write(folder.join("devices/paired.json"), devices.to_string());
    mentions(&import(&home, &folder, &[])["notCarried"], &revoked.id(), "pair it again");

    let mut gateway = home.gateway();
    let signs_in = |device: &Identity, scope: &str| {
        let (mut socket, mut params) = (Socket::open(gateway.port()), Socket::connect_params("old-token"));
        params["scopes"] = json!([scope]);
        let challenge = from_value(socket.event("connect.challenge")).unwrap();
        params["device"] = json!(device.sign(&from_value(params.clone()).unwrap(), &challenge));
        socket.try_call("connect", params).is_ok()
    };
    assert!(signs_in(&kept, "operator.read"));
    assert!(!signs_in(&kept, "operator.admin"));
    assert!(!signs_in(&revoked, "operator.read"));

    home.run(&["devices", "remove", &kept.id()]).success();
    gateway.terminate();
    assert_eq!(carried(&import(&home, &folder, &[])), json!({}));
}
