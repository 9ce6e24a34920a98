//! What goes out to chat apps, and where to. What must hold on every app is in `channels`.

mod kills;
mod tool;

use moltbot_testkit::apps::{ALICE, BOB, Call, Chat, FakeApp, FakeTelegram, Fault, OWNER};
use moltbot_testkit::{Gate, Home, Reply, ScriptedModel, Socket, Value, home, json, wait_until};

/// Obeys the last line of a message: `call TOOL ARGS` answers with the result, `say TEXT` with the text, and
/// `hold TEXT` and `draft TEXT` stall at the gate, before and after their words.
pub fn obedient(gate: &Gate) -> ScriptedModel {
    let gate = gate.clone();
    ScriptedModel::answer(move |request| {
        if let Some(result) = request.last_tool_result() {
            return Reply::text(format!("Result: ``{} ``", result.trim()));
        }
        let text = request.last_user_text();
        let line = text.lines().last().unwrap().trim_start_matches("> ");
        let order = line.strip_prefix('[').map_or(line, |stamped| stamped.split_once("] ").unwrap().1);
        match order.split_once(' ').unwrap_or((order, "")) {
            ("call", call) => {
                let (tool, args) = call.split_once(' ').unwrap();
                Reply::call(tool, serde_json::from_str(args).unwrap())
            }
            ("say", text) => Reply::text(text),
            ("hold", text) => Reply::stall(&gate).and_text(text),
            ("draft", text) => Reply::text(format!("{text} ")).and_stall(&gate).and_text("done"),
            ("fail", _) => Reply::error(400, "the cause"),
            _ => Reply::text(format!("heard {order}")),
        }
    })
}

/// Alice is let in as a guest.
pub fn home_on(app: &FakeTelegram, model: &ScriptedModel) -> Home {
    let access = json!({"channels": {"telegram": {"allowFrom": [app.user_id(ALICE)]}}});
    home!().with_model(model).with_app(app).with_config(access)
}

/// Waits until nothing is left to send, and returns what has failed.
fn drained(socket: &mut Socket) -> Vec<Value> {
    wait_until("the outbox is empty", || socket.call("outbox.list", json!({}))["waiting"] == json!([]));
    socket.call("outbox.list", json!({}))["failed"].as_array().unwrap().clone()
}

#[test]
fn a_subagents_report_goes_where_its_work_began_and_not_to_whoever_wrote_last() {
    let (app, work, gate) = (FakeTelegram::start(), FakeTelegram::start(), Gate::new());
    let model = obedient(&gate);
    let second = json!({"channels": {"telegram": {"accounts": {"work": work.account()}}}});
    let home = home_on(&app, &model).with_config(second);
    let mut gateway = home.gateway();
    app.say(OWNER.says(r#"call sessions_spawn {"task": "hold findings"}"#));
    app.stage().wait_for_text(OWNER.chat(), "accepted");
    gate.wait_until_reached();
    work.say(OWNER.says("say at work"));
    work.stage().wait_for_text(OWNER.chat(), "at work");
    app.say(ALICE.says("say hello"));
    app.stage().wait_for_text(ALICE.chat(), "hello");

    gateway.restart();
    gate.release();
    app.stage().wait_for_text(OWNER.chat(), "heard findings");
    drained(&mut gateway.connect());
    assert_eq!(app.stage().texts(OWNER.chat()).len(), 2);
    assert_eq!(work.stage().texts(OWNER.chat()), ["at work"]);
    assert_eq!(app.stage().texts(ALICE.chat()), ["hello"]);
}

#[test]
fn messages_that_share_a_turn_are_answered_once_and_the_terminals_not_in_the_chat() {
    let (app, gate) = (FakeTelegram::start(), Gate::new());
    let model = obedient(&gate);
    let home = home_on(&app, &model).with_config(json!({"messages": {"queue": {"mode": "collect"}}}));
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    socket.start_chat("main", "hold private");
    gate.wait_until_reached();
    for text in ["say one", "say two", "/help"] {
        app.say(OWNER.says(text));
    }
    app.stage().wait_for_text(OWNER.chat(), "/undo");
    let last = socket.start_chat("main", "say also private");
    gate.release();
    socket.chat_end(&last);
    assert!(drained(&mut socket).is_empty());
    assert_eq!(app.stage().texts(OWNER.chat())[1..], ["two"]);
}

#[test]
fn only_the_owner_is_told_why_a_turn_failed() {
    let (app, model) = (FakeTelegram::start(), obedient(&Gate::new()));
    let home = home_on(&app, &model);
    let _gateway = home.gateway();
    app.say(OWNER.says("fail"));
    app.say(ALICE.says("fail"));
    assert!(app.stage().wait_for_text(OWNER.chat(), "could not answer").text.contains("the cause"));
    assert!(!app.stage().wait_for_text(ALICE.chat(), "could not answer").text.contains("the cause"));
}

#[test]
fn a_stopped_turn_takes_back_its_preview() {
    let (app, model) = (FakeTelegram::start(), obedient(&Gate::new()));
    let home = home_on(&app, &model);
    let gateway = home.gateway();
    app.say(OWNER.says("draft half a thought"));
    let preview = app.stage().wait_for_text(OWNER.chat(), "half a thought");
    assert!(app.stage().attempts(Call::Typing, OWNER.chat()) > 0);
    gateway.connect().call("chat.abort", json!({"sessionKey": "main"}));
    wait_until("the preview is deleted", || app.stage().find(&preview.id).is_none());
}

#[test]
fn send_policy_binds_replies_and_the_tool_and_a_sessions_own_comes_first() {
    let (app, model) = (FakeTelegram::start(), obedient(&Gate::new()));
    let rule = json!({"action": "deny", "match": {"channel": "telegram", "chatType": "direct"}});
    let home = home_on(&app, &model).with_config(json!({"session": {"sendPolicy": {"rules": [rule]}}}));
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    app.say(OWNER.says("say muted"));
    socket.event_where("chat", |event| event["state"] == "final");
    let refusal = socket.chat("main", r#"call message {"message": "muted too"}"#);
    assert!(refusal.contains("sendPolicy does not let"), "{refusal}");
    app.say(OWNER.says("say in the group").in_chat(Chat::Group(1)).mentioning_bot());
    app.stage().wait_for_text(Chat::Group(1), "in the group");
    assert!(drained(&mut socket).is_empty());

    socket.call("sessions.patch", json!({"key": "main", "sendPolicy": "allow"}));
    app.say(OWNER.says("say aloud"));
    app.stage().wait_for_text(OWNER.chat(), "aloud");
    assert_eq!(app.stage().texts(OWNER.chat()), ["aloud"]);
}

#[test]
fn a_clients_turn_is_delivered_only_if_it_asks() {
    let (app, model) = (FakeTelegram::start(), obedient(&Gate::new()));
    let home = home_on(&app, &model);
    let deliver = |text, more: &[&str]| home.run(&[&["agent", "--deliver", "-m", text], more].concat());
    assert!(deliver("say early", &[]).failure().contains("running gateway"));
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    home.ask("say private").success();
    assert_eq!(deliver("say to me", &[]).success().trim(), "to me");
    deliver("say to all", &["--to", &app.chat_id(Chat::Group(1))]).success();
    assert!(deliver("say lost", &["--channel", "slack"]).failure().contains("no such account"));
    let run =
        json!({"message": "say to Bob", "idempotencyKey": "1", "deliver": true, "to": app.user_id(BOB)});
    socket.call("agent", run);

    app.stage().wait_for_text(BOB.chat(), "to Bob");
    assert!(drained(&mut socket).is_empty());
    assert_eq!(app.stage().texts(OWNER.chat()), ["to me"]);
    assert_eq!(app.stage().texts(Chat::Group(1)), ["to all"]);
}

#[test]
fn a_send_goes_once_for_its_key_and_a_failed_one_can_be_retried_or_dropped() {
    let (app, model) = (FakeTelegram::start(), ScriptedModel::play([]));
    let home = home_on(&app, &model);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let mut send = |to: &str, text: &str| {
        socket.try_call("send", json!({"to": to, "message": text, "idempotencyKey": text}))
    };
    let first = send("owner", "once").unwrap();
    assert!(first["messageId"].is_string());
    assert_eq!(send("owner", "once").unwrap(), first);
    assert!(send("Bob Smith", "named").is_err() && send("owner", "NO_REPLY").is_err());
    for (user, text) in [(ALICE, "retried"), (BOB, "dropped")] {
        app.stage().fail(Call::Send, user.chat(), Fault::ChatNotFound);
        let error = send(&format!("telegram:{}", app.user_id(user)), text).unwrap_err();
        assert!(error["message"].as_str().unwrap().contains("chat not found"), "{error}");
    }

    let failed = drained(&mut socket);
    assert_eq!([&failed[0]["text"], &failed[1]["text"]], ["retried", "dropped"]);
    socket.call("outbox.retry", json!({"id": failed[0]["id"]}));
    socket.call("outbox.drop", json!({"id": failed[1]["id"]}));
    assert!(socket.try_call("outbox.retry", json!({"id": failed[1]["id"]})).is_err());
    assert!(drained(&mut socket).is_empty());
    let texts: Vec<_> = app.stage().shown().into_iter().map(|message| message.text).collect();
    assert_eq!(texts, ["once", "retried"]);
}
