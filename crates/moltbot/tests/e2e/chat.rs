//! Turns over the protocol: their events, their order, and how they are repeated and stopped.

mod command;
#[cfg(target_os = "linux")]
pub mod terminal;

use moltbot_testkit::{Gate, Reply, ScriptedModel, Socket, Value, home, json, message_text};

use crate::gateway::shake_hands;

/// Echoes each message, but holds the reply to "hold" at `gate`.
pub fn echo(gate: &Gate) -> ScriptedModel {
    let gate = gate.clone();
    ScriptedModel::answer(move |request| match request.last_user_text() {
        text if text.ends_with("hold") => Reply::text("Holding").and_stall(&gate),
        text => Reply::text(format!("re {}", text.split_whitespace().last().unwrap())),
    })
}

pub fn texts(socket: &mut Socket, session: &str) -> Vec<String> {
    socket.history(session).iter().map(message_text).collect()
}

fn is_ending(chat: &Value) -> bool {
    chat["state"] != "delta"
}

#[test]
fn a_turn_is_acknowledged_first_and_then_told_step_by_step() {
    let model = ScriptedModel::play([
        Reply::thinking("Look first.").and_text("Let me see.").and_call("read", json!({"path": "a.txt"})),
        Reply::text("It says 你好."),
    ]);
    let home = home!().with_model(&model);
    home.write("a.txt", "你好");
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let (mut old, _) = shake_hands(gateway.port(), json!({"maxProtocol": 3, "caps": []}));

    let params = json!({"sessionKey": "Main", "message": "Read a.txt", "idempotencyKey": "k"});
    socket.send_text(&json!({"type": "req", "id": "1", "method": "chat.send", "params": params}).to_string());
    assert_eq!(socket.frame(|_| true)["payload"], json!({"runId": "k", "status": "started"}));
    let end = socket.chat_end("k");
    let reply = "Let me see.\n\nIt says 你好.";
    assert_eq!(
        (message_text(&end["message"]), &end["sessionKey"]),
        (reply.into(), &json!("agent:main:main"))
    );

    let steps = socket.take_events("agent");
    assert!(steps.iter().zip(1..).all(|(step, seq)| step["seq"] == seq), "{steps:?}");
    let name = |step: &Value| step["data"]["phase"].as_str().or(step["stream"].as_str()).unwrap().to_owned();
    let mut names: Vec<_> = steps.iter().map(name).collect();
    names.dedup();
    assert_eq!(names, ["start", "thinking", "assistant", "start", "result", "assistant", "end"]);
    let result = steps.iter().find(|step| name(step) == "result").unwrap();
    assert_eq!(message_text(&result["data"]["result"]), model.request(1).last_tool_result().unwrap());

    let deltas = socket.take_events("chat");
    assert_eq!(deltas.iter().map(|delta| delta["deltaText"].as_str().unwrap()).collect::<String>(), reply);
    assert_eq!(message_text(&deltas.last().unwrap()["message"]), reply);

    old.chat_end("k");
    let last_delta = old.take_events("chat").pop().unwrap();
    assert_eq!((message_text(&last_delta["message"]), last_delta.get("deltaText")), (reply.into(), None));
    assert!(old.take_events("agent").iter().all(|step| step["stream"] != "tool"));
}

#[test]
fn text_that_is_held_for_pacing_arrives_while_the_model_pauses() {
    let gate = Gate::new();
    let text = "word ".repeat(2000);
    let model = ScriptedModel::play([Reply::text(&text).and_stall(&gate)]);
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    socket.start_chat("main", "hi");
    socket.event_where("chat", |chat| message_text(&chat["message"]).trim() == text.trim());
    assert!(socket.take_events("chat").len() < 1000, "deltas are sent in batches");
}

#[test]
fn a_session_answers_in_order_while_others_go_on() {
    let gate = Gate::new();
    let model = echo(&gate);
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let runs = ["hold", "a", "b"].map(|text| socket.start_chat("main", text));
    gate.wait_until_reached();
    assert_eq!(socket.chat("other", "c"), "re c");

    gate.release();
    for run in runs {
        let end = socket.event_where("chat", is_ending);
        assert_eq!((&end["runId"], &end["state"]), (&json!(run), &json!("final")));
    }
    assert_eq!(texts(&mut socket, "main"), ["hold", "Holding", "a", "re a", "b", "re b"]);
    let latest = socket.call("chat.history", json!({"sessionKey": "agent:main:main", "limit": 1}));
    assert_eq!(latest["messages"].as_array().unwrap().iter().map(message_text).collect::<Vec<_>>(), ["re b"]);
}

#[test]
fn a_repeated_key_starts_nothing() {
    let gate = Gate::new();
    let model = echo(&gate);
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let send = |text| json!({"sessionKey": "main", "message": text, "idempotencyKey": "k"});

    assert_eq!(socket.call("chat.send", send("hold"))["status"], "started");
    assert_eq!(gateway.connect().call("chat.send", send("hold"))["status"], "in_flight");
    gate.release();
    socket.chat_end("k");
    assert_eq!(socket.call("chat.send", send("hold"))["status"], "ok");
    let conflict = socket.try_call("chat.send", send("something else")).unwrap_err();
    assert_eq!(conflict["details"]["reason"], "chat-request-conflict");
    assert_eq!(texts(&mut socket, "main"), ["hold", "Holding"]);
}

#[test]
fn abort_stops_queued_and_running_turns_with_one_ending_each() {
    let gate = Gate::new();
    let model = echo(&gate);
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let [running, second, third] = ["hold", "a", "b"].map(|text| socket.start_chat("main", text));
    socket.event_where("chat", |chat| chat["state"] == "delta");

    assert_eq!(socket.call("chat.abort", json!({"sessionKey": "other", "runId": running}))["aborted"], false);
    assert_eq!(
        socket.call("chat.abort", json!({"sessionKey": "main", "runId": second}))["runIds"],
        json!([second])
    );
    assert_eq!(socket.chat_end(&second)["state"], "aborted");
    assert_eq!(socket.call("chat.abort", json!({"sessionKey": "main"}))["runIds"], json!([running, third]));
    assert_eq!(socket.chat_end(&third)["state"], "aborted");
    let end = socket.chat_end(&running);
    assert_eq!((&end["stopReason"], message_text(&end["message"])), (&json!("rpc"), "Holding".into()));
    gate.wait_until_abandoned();

    assert_eq!(socket.call("chat.abort", json!({"sessionKey": "main"}))["aborted"], false);
    assert_eq!(socket.chat("main", "c"), "re c");
    assert_eq!(texts(&mut socket, "main"), ["hold", "Holding", "c", "re c"]);
    assert!(!socket.take_events("chat").iter().any(is_ending));
}

#[test]
fn a_failed_turn_ends_once_and_the_next_one_runs() {
    let model = ScriptedModel::play([Reply::error(400, "That is not allowed here."), Reply::text("Fine.")]);
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let failing = socket.start_chat("main", "one");
    assert_eq!(socket.chat("main", "two"), "Fine.");
    let error = socket.chat_end(&failing)["errorMessage"].to_string();
    assert_eq!(error.matches("That is not allowed here.").count(), 1, "{error}");
    assert!(!socket.take_events("chat").iter().any(is_ending));
}

#[test]
fn a_run_outlives_the_client_that_started_it() {
    let gate = Gate::new();
    let model = echo(&gate);
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let run = gateway.connect().start_chat("main", "hold");
    let mut later = gateway.connect();
    gate.release();
    assert_eq!(later.chat_end(&run)["state"], "final");
}
