//! Slash commands: what they do, when, and for whom.

use moltbot_testkit::{Gate, Reply, ScriptedModel, assert_has, home, json, message_text};

use crate::chat::{echo, texts};
use crate::gateway::shake_hands;

#[test]
fn every_listed_command_ends_once_with_no_model_call() {
    let model = echo(&Gate::new());
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let help = socket.chat("main", "／HELP");
    let mut listed = socket.call("commands.list", json!({}));
    listed["commands"].as_array_mut().unwrap().retain(|command| command["source"] == "native");
    assert_eq!(listed["commands"].as_array().unwrap().len(), 14);
    for command in listed["commands"].as_array().unwrap() {
        assert_has(&help, &format!("- /{}", command["name"].as_str().unwrap()));
        for alias in command["textAliases"].as_array().unwrap() {
            assert_ne!(socket.chat("main", alias.as_str().unwrap()), "", "{alias}");
        }
    }
    assert!(model.requests().is_empty() && texts(&mut socket, "main").is_empty());
    assert!(socket.take_events("chat").iter().all(|chat| chat["state"] == "delta"));
    assert_eq!(socket.chat("main", "/new/plan.md"), "re /new/plan.md");
}

#[test]
fn status_and_stop_pass_a_full_queue() {
    let gate = Gate::new();
    let model = echo(&gate);
    let home = home!().with_model(&model).with_config(json!({"messages": {"queue": {"cap": 1}}}));
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let runs = ["hold", "next"].map(|text| socket.start_chat("main", text));
    gate.wait_until_reached();
    assert_has(
        &home.ask("/status").success(),
        "State: answering; messages waiting: 1\nModel: scripted/model",
    );
    let stop = json!({"sessionKey": "main", "message": "/stop", "idempotencyKey": "stop"});
    socket.call("chat.send", stop.clone());
    assert_eq!(message_text(&socket.chat_end("stop")["message"]), "Stopped 2 messages.");
    assert_eq!(runs.map(|run| socket.chat_end(&run)["state"].clone()), ["aborted", "aborted"]);

    // A repeat of the command must not stop a later turn.
    let later = socket.start_chat("main", "hold");
    assert_eq!(socket.call("chat.send", stop)["status"], "ok");
    gate.release();
    assert_eq!(socket.chat_end(&later)["state"], "final");
}

#[test]
fn settings_are_stored_and_a_bad_one_changes_nothing() {
    let model = echo(&Gate::new());
    let home = home!().with_model(&model);
    for (command, reply) in [
        ("/think HIGH", "Thinking: high"),
        ("/think harder", "Nothing was changed: thinkingLevel must be one of"),
        ("/think low about this", "Nothing was changed"),
        ("/think", "Thinking: high"),
        ("/think default", "Thinking: default"),
        ("/v on", "Verbose: on"),
        ("/queue Steer", "Queue: steer"),
        ("/queue never", "Nothing was changed"),
        ("/model nowhere/x", "Nothing was changed"),
        ("/model scripted/Other", "Model: scripted/Other"),
    ] {
        assert_has(&home.ask(command).success(), reply);
    }
    home.ask("hi").success();
    assert_eq!(model.request(0).body["model"], "Other");
}

#[test]
fn a_command_needs_the_scope_of_its_method() {
    let model = echo(&Gate::new());
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut writer = shake_hands(gateway.port(), json!({"scopes": ["operator.write"]})).0;
    writer.chat("main", "hi");
    for command in
        ["/new", "/reset hi", "/model scripted/other", "/think high", "/verbose on", "/queue steer", "/undo"]
    {
        assert_has(&writer.chat("main", command), "needs the scope operator.admin");
    }
    assert_has(&writer.chat("main", "/approve 1 once"), "needs the scope operator.approvals");
    assert_eq!(writer.chat("main", "/model"), "Model: scripted/model");
    assert_eq!(texts(&mut writer, "main"), ["hi", "re hi"]);
}

#[test]
fn text_after_new_opens_the_conversation_once_even_across_a_crash() {
    let gate = Gate::new();
    let model = echo(&gate);
    let home = home!().with_model(&model);
    let mut gateway = home.gateway();
    let mut socket = gateway.connect();
    socket.chat("main", "old");
    let run = socket.start_chat("main", "/new please hold");
    gate.wait_until_reached();
    let opened = socket.call("chat.history", json!({"sessionKey": "main"}))["sessionId"].clone();
    gateway.restart();
    gate.release();
    let mut socket = gateway.connect();
    assert_eq!(socket.call("agent.wait", json!({"runId": run, "timeoutMs": 100_000}))["status"], "ok");
    assert_eq!(socket.call("chat.history", json!({"sessionKey": "main"}))["sessionId"], opened);
    assert_eq!(texts(&mut socket, "main"), ["please hold", "Holding"]);
}

#[test]
fn approve_answers_the_question_of_the_running_turn() {
    let model = ScriptedModel::answer(|request| match request.last_tool_result() {
        Some(result) => Reply::text(result),
        None => Reply::call("read", json!({"path": "~/taxes/total.txt"})),
    });
    let home = home!().with_model(&model);
    home.write(home.path().join("taxes/total.txt"), "forty-two");
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let run = socket.start_chat("main", "go");
    let id = socket.event("exec.approval.requested")["id"].as_str().unwrap().to_owned();
    assert_has(&socket.chat("main", "/approve"), &id);
    assert_has(&socket.chat("main", "/approve other once"), "did not count");
    assert_eq!(socket.chat("main", &format!("/approve {id} allow-once")), "Allowed once.");
    assert_has(&message_text(&socket.chat_end(&run)["message"]), "forty-two");
}

#[test]
fn undo_reverts_its_own_sessions_change() {
    let model = ScriptedModel::answer(|request| match request.last_tool_result() {
        Some(_) => Reply::text("Done."),
        None => {
            let path = request.last_user_text().split_whitespace().last().unwrap().to_owned();
            Reply::call("write", json!({"path": path, "content": "new"}))
        }
    });
    let home = home!().with_model(&model);
    home.write("a.txt", "old");
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    socket.chat("main", "a.txt");
    socket.chat("side", "b.txt");
    assert_has(&socket.chat("main", "/undo"), "a.txt");
    assert_eq!([home.read("a.txt"), home.read("b.txt")], ["old", "new"]);
    assert_eq!(socket.chat("main", "/undo"), "This session has no change to undo.");
}
