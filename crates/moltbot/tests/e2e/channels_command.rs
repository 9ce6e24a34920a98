//! `moltbot channels`.

use moltbot_testkit::apps::{Call, FakeApp, FakeDiscord, FakeSlack, FakeTelegram, Fault, OWNER};
use moltbot_testkit::{Home, Output, Page, Reply, ScriptedModel, Site, Value, home, json, wait_until};

use crate::chat::terminal::on_terminal;

fn channels(home: &Home, args: &[&str]) -> Output {
    home.run(&[&["channels"], args].concat())
}

fn setting(app: &impl FakeApp, key: &str) -> String {
    app.account()[key].as_str().unwrap().into()
}

fn add_telegram(home: &Home, app: &FakeTelegram, more: &[&str]) -> Output {
    let (token, root) = (setting(app, "botToken"), setting(app, "apiRoot"));
    channels(
        home,
        &[&["add", "--channel", "telegram", "--token", &token, "--api-root", &root], more].concat(),
    )
}

fn saved(home: &Home) -> Value {
    serde_json::from_str::<Value>(&home.read(home.config_path())).unwrap()["channels"].take()
}

/// Each account's id, and whether it is switched on.
fn listed(home: &Home) -> Value {
    let list: Value = serde_json::from_str(&channels(home, &["list", "--json"]).success()).unwrap();
    list["accounts"].as_array().unwrap().iter().map(|it| json!([it["accountId"], it["enabled"]])).collect()
}

#[test]
fn a_newcomer_follows_the_printed_steps_and_becomes_the_owner() {
    let (app, model) = (FakeSlack::start(), ScriptedModel::play([Reply::text("Hello, owner.")]));
    let home = home!().with_model(&model);
    let _gateway = home.gateway();
    let line = format!("\"$MOLTBOT\" channels add slack --api-root {}", setting(&app, "apiRoot"));
    let Some(mut terminal) = on_terminal(&home, &line) else { return };
    for (prompt, token) in
        [("Bot token (", FakeSlack::BOT_TOKEN), ("App-level token (", FakeSlack::APP_TOKEN)]
    {
        terminal.wait_for_stdout(prompt);
        // The prompt comes just before the echo is switched off, which discards what was typed ahead.
        std::thread::sleep(std::time::Duration::from_millis(500));
        terminal.send(&format!("{token}\r"));
    }
    terminal.wait_for_stdout("moltbot pairing approve slack CODE --owner");
    let screen = terminal.finish().success();
    assert!(screen.contains("socket_mode_enabled") && !screen.contains("-fake-"), "{screen}");

    app.say(OWNER.says("hi"));
    app.stage().wait_for_text(OWNER.chat(), "pairing approve");
    let waiting = home.run(&["gateway", "call", "channels.pairing.list"]).success();
    let waiting: Value = serde_json::from_str(&waiting).unwrap();
    home.run(&["pairing", "approve", "slack", waiting["requests"][0]["code"].as_str().unwrap(), "--owner"])
        .success();
    app.say(OWNER.says("hi again"));
    app.stage().wait_for_text(OWNER.chat(), "Hello, owner.");
}

#[test]
fn adding_keeps_comments_and_references_and_shows_no_token() {
    let app = FakeDiscord::start();
    let (token, root) = (setting(&app, "token"), setting(&app, "apiRoot"));
    let home = home!().with_env("MY_TOKEN", &token);
    home.write_config("{\n  // mine\n  channels: { Discord: { dmPolicy: 'disabled' } }, // too\n}\n");

    let mut piped = home.spawn(&["channels", "add", "discord", "--token", "-", "--api-root", &root]);
    piped.send(&format!("{token}\r\n"));
    let output = piped.finish();
    assert!(!format!("{output:?}").contains(&token));
    assert!(output.success().contains("https://discord.com/oauth2/authorize?client_id="));
    let text = home.read(home.config_path());
    assert!(["// mine", "// too", "'disabled'", &token].iter().all(|part| text.contains(part)), "{text}");

    channels(&home, &["add", "discord", "--token", "${MY_TOKEN}"]).success();
    assert_eq!(home.read(home.config_path()), text.replace(&token, "${MY_TOKEN}"));
}

#[test]
fn nothing_is_saved_unless_the_app_accepts_it() {
    let (app, home) = (FakeSlack::start(), home!());
    let root = setting(&app, "apiRoot");
    let cases: [(&[&str], &str); 6] = [
        (&["--bot-token", "xoxb-stale", "--app-token", FakeSlack::APP_TOKEN], "refused the credentials"),
        (&["--bot-token", FakeSlack::BOT_TOKEN, "--app-token", "xapp-stale"], "for the app token"),
        (&["--bot-token", FakeSlack::BOT_TOKEN], "give --app-token"),
        (&["--bot-token", " "], "--bot-token is empty"),
        (&["--use-env"], "botToken is not set"),
        (&["--password", "stale"], "Slack takes no --password"),
    ];
    for (flags, reason) in cases {
        let error = channels(&home, &[&["add", "slack", "--api-root", &root], flags].concat()).failure();
        assert!(error.contains(reason) && !error.contains("stale"), "{error}");
    }
    assert!(channels(&home, &["add"]).failure().contains("name the app"));
    assert!(channels(&home, &["login", "slack"]).failure().contains("channels add slack"));
    assert_eq!(channels(&home, &["add", "slack", "--account", "../x"]).code, Some(2));
    assert!(!home.config_path().exists());
}

#[test]
fn accounts_are_switched_off_and_deleted_one_at_a_time() {
    let (first, second, home) = (FakeTelegram::start(), FakeTelegram::start(), home!());
    add_telegram(&home, &first, &[]).success();
    add_telegram(&home, &second, &["--account", "Work"]).success();
    assert_eq!(listed(&home), json!([["default", true], ["work", true]]));

    channels(&home, &["remove", "telegram"]).success();
    assert_eq!(listed(&home), json!([["work", true], ["default", false]]));
    add_telegram(&home, &first, &[]).success();
    assert_eq!(listed(&home), json!([["work", true], ["default", true]]));

    channels(&home, &["remove", "telegram", "--delete"]).success();
    assert_eq!(listed(&home), json!([["work", true]]));
    assert_eq!(saved(&home).to_string().matches("botToken").count(), 1);
    assert!(channels(&home, &["remove", "telegram"]).failure().contains("there is no account telegram"));
    channels(&home, &["remove", "telegram", "--account", "work", "--delete"]).success();
    assert_eq!(saved(&home), json!({}));
}

#[test]
fn matrix_keeps_the_token_and_not_the_password() {
    let server = Site::start(|visit| {
        let knows_password = String::from_utf8_lossy(&visit.body).contains("\"open sesame\"");
        if knows_password || visit.header("authorization") == Some("Bearer syt_token") {
            Page::ok(json!({"user_id": "@bot:example.org", "access_token": "syt_token"}).to_string())
        } else {
            Page::ok(json!({"errcode": "M_FORBIDDEN", "error": "Invalid password"}).to_string())
                .with_status(403)
        }
    });
    let (home, url) = (home!(), server.url(""));
    let log_in = |password| {
        channels(
            &home,
            &["login", "matrix", "--homeserver", &url, "--user-id", "bot", "--password", password],
        )
    };
    assert!(log_in("guess").failure().contains("Invalid password"));
    assert!(log_in("open sesame").success().contains("Invite @bot:example.org"));
    let account =
        json!({"homeserver": url, "userId": "@bot:example.org", "accessToken": "syt_token", "enabled": true});
    assert_eq!(saved(&home), json!({"matrix": account}));
}

#[test]
fn status_probes_without_a_gateway_and_shows_a_conflict_with_one() {
    let app = FakeTelegram::start();
    let home = home!().with_app(&app);
    assert!(channels(&home, &["status", "--probe"]).success().contains("credentials work"));
    let idle = channels(&home, &["status"]);
    assert_eq!((idle.code, idle.stdout.contains("gateway is not running")), (Some(1), true));

    app.stage().fail(Call::Listen, None, Fault::Conflict);
    let _gateway = home.gateway();
    wait_until("the conflict shows", || {
        let status = channels(&home, &["status"]);
        status.code == Some(1) && status.stdout.contains("another program is using this account")
    });
}

#[test]
fn a_failed_send_is_listed_with_its_reason_and_can_be_retried_or_dropped() {
    let (app, model) =
        (FakeSlack::start(), ScriptedModel::play([Reply::text("First."), Reply::text("Second.")]));
    let home = home!().with_model(&model).with_app(&app);
    home.configure(json!({"channels": {"slack": {"streaming": "off"}}}));
    let _gateway = home.gateway();
    let failed = || {
        let status = channels(&home, &["status", "--json"]).stdout;
        serde_json::from_str::<Value>(&status).unwrap()["failed"].as_array().unwrap().clone()
    };
    for count in 1..=2 {
        app.stage().fail(Call::Send, OWNER.chat(), Fault::ChatNotFound);
        app.say(OWNER.says("hi"));
        wait_until("the send has failed", || failed().len() == count);
    }
    assert!(channels(&home, &["status"]).success().contains("channel_not_found"));

    let first = failed().iter().map(|send| send["id"].as_i64().unwrap()).min().unwrap().to_string();
    channels(&home, &["retry", &first]).success();
    app.stage().wait_for_text(OWNER.chat(), "First.");
    assert!(channels(&home, &["retry", &first]).failure().contains("no failed message"));
    channels(&home, &["drop", "--all"]).success();
    assert_eq!((failed(), app.stage().texts(OWNER.chat())), (vec![], vec!["First.".to_owned()]));
}
