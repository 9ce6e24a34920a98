//! The `sessions.*` and `agent` methods, notes, attachments, and the commands that name sessions.

use std::fs;

use moltbot_testkit::{Gate, Reply, ScriptedModel, Socket, Value, home, json, message_text};

use crate::chat::{echo, texts};
use crate::gateway::shake_hands;

/// Calls `agent`, and returns its second response as a whole frame.
fn agent(socket: &mut Socket, params: Value) -> Value {
    assert_eq!(socket.call("agent", params)["status"], "accepted");
    socket.frame(|frame| frame["type"] == "res")
}

#[test]
fn settings_outlive_a_restart_and_a_reset_and_the_patched_model_answers() {
    let usual = ScriptedModel::play([Reply::text("Usual.")]);
    let other = ScriptedModel::play([Reply::text("Other."), Reply::text("Other again.")]);
    let home = home!().with_model(&usual).with_config(json!({
        "models": {"providers": {"second": other.provider()}},
        "agents": {"defaults": {"models": {"second/model": {"alias": "Fast"}}}},
    }));
    let mut gateway = home.gateway();
    let settings = json!({"label": "家", "thinkingLevel": "high", "verboseLevel": "on", "sendPolicy": "deny", "queueMode": "collect"});
    let mut patch = settings.clone();
    (patch["key"], patch["model"]) = (json!("Main"), json!("fast"));
    gateway.connect().call("sessions.patch", patch);
    assert!(home.read(home.state().join("agents/main/sessions/sessions.json")).contains("家"));

    gateway.restart();
    let mut socket = gateway.connect();
    assert_eq!(socket.chat("main", "one"), "Other.");
    let before = socket.call("sessions.describe", json!({"key": "main"}))["session"].clone();
    let after = socket.call("sessions.reset", json!({"key": "main"}))["entry"].clone();
    assert!(
        settings
            .as_object()
            .unwrap()
            .iter()
            .all(|(name, value)| before[name] == *value && after[name] == *value)
    );
    assert_ne!(before["sessionId"], after["sessionId"]);
    assert_eq!(socket.chat("main", "two"), "Other again.");
    assert_eq!(other.request(1).user_texts().len(), 1);

    let refused = [
        (json!({"key": "side", "label": "家"}), "already in use"),
        (json!({"key": "side", "model": "nobody/x"}), "no known provider"),
        (json!({"key": "side", "label": "x", "thinkingLevel": "deep"}), "must be one of"),
        (json!({"key": "side", "execSecurity": "deny"}), "not supported"),
    ];
    for (params, words) in refused {
        let error = socket.try_call("sessions.patch", params).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    assert_eq!(socket.call("sessions.describe", json!({"key": "side"})), json!({"session": null}));
    socket.call("sessions.patch", json!({"key": "main", "model": null}));
    assert_eq!(socket.chat("main", "three"), "Usual.");
}

#[test]
fn sessions_are_listed_found_watched_and_deleted() {
    let gate = Gate::new();
    let model = echo(&gate);
    let home = home!().with_model(&model);
    let mut gateway = home.gateway();
    let (mut socket, mut bystander) = (gateway.connect(), gateway.connect());
    socket.call("sessions.subscribe", json!({}));
    socket.chat("main", "a");
    assert_eq!([(); 2].map(|()| message_text(&socket.event("session.message")["message"])), ["a", "re a"]);
    assert_eq!(socket.event("sessions.changed")["session"]["model"], "model");
    let id =
        socket.call("sessions.patch", json!({"key": "side", "label": "Side"}))["entry"]["sessionId"].clone();
    let run = socket.start_chat("side", "hold");
    gate.wait_until_reached();

    let list = socket.call("sessions.list", json!({"limit": 1}));
    assert_eq!((&list["sessions"][0]["key"], &list["hasMore"]), (&json!("agent:main:side"), &json!(true)));
    assert_eq!(socket.call("sessions.list", json!({"search": "SIDE"}))["count"], 1);
    for by in [json!({"label": "Side"}), json!({"sessionId": id}), json!({"key": "SIDE"})] {
        assert_eq!(socket.call("sessions.resolve", by)["key"], "agent:main:side");
    }

    socket.try_call("sessions.delete", json!({"key": "main"})).unwrap_err();
    let deleted = socket.call("sessions.delete", json!({"key": "side"}));
    assert!(fs::read_to_string(deleted["archived"][0].as_str().unwrap()).unwrap().contains("hold"));
    assert_eq!(socket.chat_end(&run)["stopReason"], "reset");
    socket.event_where("sessions.changed", |change| change["reason"] == "delete");
    assert_eq!(bystander.call("sessions.delete", json!({"key": "side"}))["deleted"], false);
    assert!(bystander.take_events("sessions.changed").is_empty());
    gateway.restart();
    assert_eq!(gateway.connect().call("sessions.list", json!({}))["count"], 1);
}

#[test]
fn new_is_the_way_out_of_a_conversation_that_is_too_long() {
    let model = ScriptedModel::play([Reply::error(400, "prompt is too long"), Reply::text("Hello.")]);
    let home = home!().with_model(&model);
    assert!(home.ask("long").failure().contains("/new"));
    assert_eq!(home.ask(" /New\n").success(), "Started a new conversation.\n");
    home.ask("hi").success();
    assert!(!model.request(1).last_user_text().contains("long"));
}

#[test]
fn the_commands_list_a_session_and_find_it_by_its_id() {
    let model = echo(&Gate::new());
    let home = home!().with_model(&model);
    home.run(&["agent", "--session-key", "notes", "-m", "a"]).success();
    let listed = || serde_json::from_str::<Value>(&home.run(&["sessions", "--json"]).success()).unwrap();
    let id = listed()["sessions"][0]["sessionId"].as_str().unwrap().to_owned();
    home.run(&["agent", "--session-id", &id, "-m", "b"]).success();
    assert_eq!((model.request(1).user_texts().len(), &listed()["count"]), (2, &json!(1)));
    assert!(home.run(&["sessions"]).success().contains(&format!("{id}  agent:main:notes  model")));
}

#[test]
fn agent_responds_twice_and_a_repeat_gets_the_same_result_after_a_restart() {
    let gate = Gate::new();
    let model = echo(&gate);
    let home = home!().with_model(&model);
    let mut gateway = home.gateway();
    let mut socket = gateway.connect();
    let params = json!({"message": "a", "idempotencyKey": "k", "sessionId": "x", "label": "X", "extraSystemPrompt": "Be terse."});
    let done = agent(&mut socket, params.clone())["payload"].take();
    assert_eq!(done["result"]["payloads"][0]["text"], "re a");
    assert!(model.request(0).system().ends_with("Be terse."));
    assert_eq!(socket.call("sessions.resolve", json!({"label": "X"}))["key"], "agent:main:explicit:x");

    gateway.restart();
    let mut socket = gateway.connect();
    assert_eq!(agent(&mut socket, params)["payload"], done);
    assert_eq!(socket.call("agent.wait", json!({"runId": "k", "timeoutMs": 0}))["status"], "ok");
    assert_eq!(socket.call("agent.wait", json!({"runId": "other", "timeoutMs": 0}))["status"], "timeout");

    let id = &done["result"]["meta"]["agentMeta"]["sessionId"];
    let late = agent(
        &mut socket,
        json!({"message": "hold", "idempotencyKey": "late", "sessionId": id, "timeout": 1}),
    );
    assert!(late["error"]["message"].as_str().unwrap().contains("time limit of 1s"), "{late}");
    assert_eq!(texts(&mut socket, "explicit:x")[..3], ["a", "re a", "hold"]);
    socket.call(
        "chat.send",
        json!({"sessionKey": "main", "message": "hold", "idempotencyKey": "t", "timeoutMs": 50}),
    );
    assert!(socket.chat_end("t")["errorMessage"].as_str().unwrap().contains("50ms"));
}

#[test]
fn a_note_waits_for_the_running_turn_and_history_has_extras_in_version_4() {
    let gate = Gate::new();
    let model = echo(&gate);
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    socket.start_chat("main", "hold");
    gate.wait_until_reached();
    let params = json!({"sessionKey": "main", "message": "Tea is ready.", "label": "timer"});
    socket.send_text(
        &json!({"type": "req", "id": "note", "method": "chat.inject", "params": params}).to_string(),
    );
    let next = socket.start_chat("main", "a");
    gate.release();
    socket.chat_end(&next);
    let line = socket.frame(|frame| frame["id"] == "note")["payload"]["messageId"].take();
    assert_eq!(socket.chat_end(&format!("inject-{}", line.as_str().unwrap()))["state"], "final");
    assert_eq!(texts(&mut socket, "main"), ["hold", "Holding", "[timer]\n\nTea is ready.", "a", "re a"]);

    let latest = json!({"sessionKey": "main", "limit": 2});
    let history = socket.call("chat.history", latest.clone());
    assert_eq!((&history["hasMore"], &history["totalMessages"]), (&json!(true), &json!(5)));
    assert_eq!(history["sessionInfo"]["modelProvider"], "scripted");
    assert_eq!(history["defaults"]["modelProvider"], "scripted");
    let (mut old, _) = shake_hands(gateway.port(), json!({"maxProtocol": 3}));
    assert_eq!(old.call("chat.history", latest).get("hasMore"), None);
}

#[test]
fn version_3_gets_tool_events_in_a_verbose_session_and_version_4_by_asking() {
    let model = ScriptedModel::play([Reply::call("read", json!({"path": "SOUL.md"})), Reply::text("Read.")]);
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut clients =
        [3, 4].map(|version| shake_hands(gateway.port(), json!({"maxProtocol": version, "caps": []})).0);
    gateway.connect().call("sessions.patch", json!({"key": "main", "verboseLevel": "on"}));
    let run = gateway.connect().start_chat("main", "go");
    let tool_events = clients.each_mut().map(|client| {
        client.chat_end(&run);
        client.take_events("agent").iter().filter(|step| step["stream"] == "tool").count()
    });
    assert_eq!(tool_events, [2, 0]);
}

#[test]
fn an_image_goes_to_the_model_and_another_file_into_the_workspace() {
    let model = ScriptedModel::play([Reply::text("Seen.")]);
    let mut provider = model.provider();
    provider["models"][0]["input"] = json!(["text", "image"]);
    let home =
        home!().with_model(&model).with_config(json!({"models": {"providers": {"scripted": provider}}}));
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let attachments = json!([
        {"type": "image", "content": "data:image/png;base64,iVBORw0K"},
        {"mimeType": "text/csv", "fileName": "../../账单.csv", "content": "YSxi\r\nCg=="},
    ]);
    socket.call(
        "chat.send",
        json!({"sessionKey": "main", "message": "", "idempotencyKey": "k", "attachments": attachments}),
    );
    assert_eq!(socket.chat_end("k")["state"], "final");
    let request = model.request(0);
    assert!(request.body.to_string().contains("data:image/png;base64,iVBORw0K"));
    let said = request.last_user_text();
    let path = said.split_once("saved as ").unwrap().1.trim_end_matches(']');
    assert!(path.starts_with("attachments/") && path.ends_with("/账单.csv"), "{path}");
    assert_eq!(home.read(path), "a,b\n");
    assert!(home.run(&["changes"]).success().contains("账单.csv"));
}
