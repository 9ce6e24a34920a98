//! The queue: its modes and caps, and what survives a stop or a crash.

mod kills;

use moltbot_testkit::{
    Gate, Gateway, Reply, ScriptedModel, Socket, Value, home, json, message_text, wait_until,
};

use crate::chat::{echo, texts};

/// Sends `text` to the main session, with the text as its key too.
fn send(socket: &mut Socket, text: &str, mode: Option<&str>) -> Result<Value, Value> {
    let params = json!({"sessionKey": "main", "message": text, "idempotencyKey": text, "queueMode": mode});
    socket.try_call("chat.send", params)
}

fn wait(socket: &mut Socket, run: &str) -> Value {
    socket.call("agent.wait", json!({"runId": run, "timeoutMs": 100_000}))
}

fn reply(socket: &mut Socket, run: &str) -> String {
    let end = socket.chat_end(run);
    assert_eq!(end["state"], "final", "{end}");
    message_text(&end["message"])
}

/// Sends SIGTERM, and returns once the gateway has taken note.
pub fn ask_to_stop(gateway: &Gateway) {
    gateway.signal("TERM");
    wait_until("the gateway is stopping", || gateway.stderr().contains("stopping"));
}

#[test]
fn collected_messages_share_a_turn_and_each_has_its_ending() {
    let gate = Gate::new();
    let model = echo(&gate);
    let home = home!().with_model(&model).with_config(json!({"messages": {"queue": {"mode": "collect"}}}));
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    send(&mut socket, "hold", None).unwrap();
    gate.wait_until_reached();
    for (text, mode) in [("a", None), ("b", None), ("c", Some("followup")), ("d", None)] {
        send(&mut socket, text, mode).unwrap();
    }
    gate.release();
    assert_eq!(["a", "b", "c", "d"].map(|run| reply(&mut socket, run)), ["re b", "re b", "re c", "re d"]);
    assert_eq!(texts(&mut socket, "main"), ["hold", "Holding", "a", "b", "re b", "c", "re c", "d", "re d"]);
}

#[test]
fn a_steering_message_skips_calls_not_yet_started_and_stays_joined_after_a_kill() {
    let (first, second) = (Gate::new(), Gate::new());
    let writing = Reply::stall(&first).and_call("write", json!({"path": "a.txt", "content": "a"}));
    let model =
        ScriptedModel::play([writing, Reply::stall(&second), Reply::text("Left."), Reply::text("Next.")]);
    let home = home!().with_model(&model);
    let mut gateway = home.gateway();
    let mut socket = gateway.connect();
    socket.call("sessions.patch", json!({"key": "main", "queueMode": "steer"}));
    send(&mut socket, "write", None).unwrap();
    first.wait_until_reached();
    send(&mut socket, "later", Some("followup")).unwrap();
    send(&mut socket, "do not", None).unwrap();
    first.release();
    second.wait_until_reached();

    gateway.restart();
    let mut socket = gateway.connect();
    for run in ["write", "do not", "later"] {
        assert_eq!(wait(&mut socket, run)["status"], "ok");
    }
    let texts = texts(&mut socket, "main");
    assert!(texts[2].contains("not run") && !home.workspace().join("a.txt").exists());
    assert_eq!(texts[3..], ["do not", "Left.", "later", "Next."]);
}

#[test]
fn an_interrupting_message_ends_the_earlier_ones_visibly() {
    let gate = Gate::new();
    let model = echo(&gate);
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    send(&mut socket, "hold", None).unwrap();
    socket.event_where("chat", |chat| chat["state"] == "delta");
    send(&mut socket, "a", None).unwrap();
    send(&mut socket, "b", Some("interrupt")).unwrap();
    assert_eq!(["hold", "a"].map(|run| socket.chat_end(run)["stopReason"].clone()), ["interrupt"; 2]);
    assert_eq!(reply(&mut socket, "b"), "re b");
    assert_eq!(texts(&mut socket, "main"), ["hold", "Holding", "b", "re b"]);
}

#[test]
fn a_full_queue_refuses_and_other_sessions_wait_for_the_global_cap() {
    let gate = Gate::new();
    let model = echo(&gate);
    let caps = json!({"messages": {"queue": {"cap": 1}}, "agents": {"defaults": {"maxConcurrent": 1}}});
    let home = home!().with_model(&model).with_config(caps);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    send(&mut socket, "hold", None).unwrap();
    gate.wait_until_reached();
    send(&mut socket, "a", None).unwrap();
    assert_eq!(send(&mut socket, "b", None).unwrap_err()["details"]["reason"], "queue-full");
    assert_eq!(send(&mut socket, "a", None).unwrap()["status"], "in_flight");

    let other = socket.start_chat("other", "c");
    assert_eq!(socket.call("agent.wait", json!({"runId": other, "timeoutMs": 1100}))["status"], "timeout");
    assert_eq!(model.requests().len(), 1);
    gate.release();
    let start = socket.event_where("agent", |step| step["runId"] == other);
    assert!(start["data"]["queuedMs"].as_u64().unwrap() >= 1000, "{start}");
    wait_until("the wait is logged", || gateway.stderr().contains("agent:main:other was queued for"));
    reply(&mut socket, "a");
    assert_eq!(send(&mut socket, "b", None).unwrap()["status"], "started");
}

#[test]
fn sixteen_sessions_run_at_once_by_default() {
    let gate = Gate::new();
    let model = echo(&gate);
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let runs: Vec<_> = (0..16).map(|session| socket.start_chat(&format!("s{session}"), "hold")).collect();
    model.request(15);
    gate.release();
    assert!(runs.iter().all(|run| reply(&mut socket, run) == "Holding"));
}

#[test]
fn sigterm_lets_the_turn_finish_and_keeps_the_queue_and_the_keys() {
    let gate = Gate::new();
    let model = echo(&gate);
    let home = home!().with_model(&model);
    let mut gateway = home.gateway();
    let mut socket = gateway.connect();
    send(&mut socket, "hold", None).unwrap();
    send(&mut socket, "a", None).unwrap();
    gate.wait_until_reached();
    ask_to_stop(&gateway);
    assert_eq!(send(&mut socket, "b", None).unwrap_err()["message"], "the gateway is stopping");
    gate.release();
    assert_eq!(reply(&mut socket, "hold"), "Holding");
    assert_eq!(socket.closed(), Some(1012));
    assert_eq!(model.requests().len(), 1);

    gateway.restart();
    let mut socket = gateway.connect();
    assert_eq!(send(&mut socket, "hold", None).unwrap()["status"], "ok");
    assert_eq!(wait(&mut socket, "a")["status"], "ok");
    assert_eq!(texts(&mut socket, "main"), ["hold", "Holding", "a", "re a"]);
}

#[test]
fn a_private_gateway_leaves_the_inbox_alone() {
    let gate = Gate::new();
    let model =
        ScriptedModel::play([Reply::stall(&gate), Reply::text("L"), Reply::text("A"), Reply::text("B")]);
    let home = home!().with_model(&model);
    let mut gateway = home.gateway();
    let mut socket = gateway.connect();
    send(&mut socket, "a", None).unwrap();
    send(&mut socket, "b", None).unwrap();
    gate.wait_until_reached();
    gateway.kill();
    assert_eq!(home.run(&["agent", "--local", "-m", "local"]).success(), "L\n");
    assert!(home.run(&["agent", "--local", "-m", "/new"]).failure().contains("wait for the gateway"));
    assert_eq!(model.requests().len(), 2);

    gateway.restart();
    let mut socket = gateway.connect();
    wait(&mut socket, "b");
    let texts = texts(&mut socket, "main");
    assert_eq!(texts[..3], ["a", "local", "L"]);
    assert!(texts[3].contains("never answered"));
    assert_eq!(texts[4..], ["A", "b", "B"]);
}

#[test]
fn a_message_that_keeps_killing_the_gateway_is_given_up() {
    let gate = Gate::new();
    let model = echo(&gate);
    let home = home!().with_model(&model);
    let mut gateway = home.gateway();
    let mut socket = gateway.connect();
    send(&mut socket, "hold", None).unwrap();
    send(&mut socket, "a", None).unwrap();
    for attempt in 0..5 {
        model.request(attempt);
        gateway.restart();
    }
    let mut socket = gateway.connect();
    assert!(wait(&mut socket, "hold")["error"].as_str().unwrap().contains("given up"));
    assert_eq!(wait(&mut socket, "a")["status"], "ok");
    let texts = texts(&mut socket, "main");
    assert!(texts[1].contains("given up"));
    assert_eq!((&*texts[0], &texts[2..]), ("hold", &["a", "re a"].map(String::from)[..]));
}

#[test]
fn a_reply_that_reached_the_transcript_just_before_a_kill_is_not_asked_for_again() {
    let gate = Gate::new();
    let model = ScriptedModel::play([Reply::stall(&gate)]);
    let home = home!().with_model(&model);
    let mut gateway = home.gateway();
    let mut socket = gateway.connect();
    send(&mut socket, "a", None).unwrap();
    gate.wait_until_reached();
    let id = socket.call("chat.history", json!({"sessionKey": "main"}))["sessionId"].clone();
    gateway.kill();
    let path = home.state().join(format!("agents/main/sessions/{}.jsonl", id.as_str().unwrap()));
    let line = json!({"type": "message", "message": {"role": "assistant", "content": "Done."}});
    home.write(&path, format!("{}{line}\n", home.read(&path)));

    gateway.restart();
    let mut socket = gateway.connect();
    assert_eq!(wait(&mut socket, "a")["status"], "ok");
    assert_eq!(texts(&mut socket, "main"), ["a", "Done."]);
}
