//! Faults under a running gateway. Each gives a clear error, loses nothing that was acknowledged, and passes by
//! itself. A killed worker is in `limits`, and a client that never reads in `gateway`.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::PathBuf;

use moltbot_testkit::apps::{FakeApp, FakeTelegram, OWNER};
use moltbot_testkit::{
    Gate, Gateway, Home, Reply, ScriptedModel, Socket, Value, assert_has, home, json, message_text,
    mount_small_disk, skip, wait_until, with_private_mounts,
};

use crate::chat::{echo, texts};

const DAY_MS: i64 = 24 * 60 * 60 * 1000;

fn home_on_a_small_disk(model: &ScriptedModel) -> Home {
    let home = home!();
    mount_small_disk(&home.state());
    home.with_model(model)
}

/// Returns the file that takes up the room.
fn fill_disk(home: &Home) -> PathBuf {
    let ballast = home.state().join("ballast");
    let error = fs::write(&ballast, vec![0; 64 << 20]).unwrap_err();
    assert_eq!(error.kind(), std::io::ErrorKind::StorageFull);
    ballast
}

/// Too long for what is left of a file's last page.
fn long(last_word: &str) -> String {
    format!("{} {last_word}", "x".repeat(10_000))
}

fn last_words(socket: &mut Socket) -> Vec<String> {
    texts(socket, "main").iter().map(|text| text.split_whitespace().last().unwrap().to_owned()).collect()
}

fn wait_for_log(gateway: &Gateway, text: &str) {
    wait_until(text, || gateway.stderr().contains(text));
}

fn finished(socket: &mut Socket) -> Value {
    socket.event_where("cron", |event| event["action"] == "finished")
}

#[test]
fn a_full_disk_refuses_new_messages_and_keeps_the_accepted_ones() {
    if !with_private_mounts() {
        return;
    }
    let gate = Gate::new();
    let held = gate.clone();
    let model = ScriptedModel::answer(move |request| match request.last_user_text().ends_with("first") {
        true => Reply::stall(&held).and_text(long("unsaved")),
        false => Reply::text("answered"),
    });
    let home = home_on_a_small_disk(&model);
    let mut gateway = home.gateway();
    let mut socket = gateway.connect();
    let first = socket.start_chat("main", "first");
    gate.wait_until_reached();
    let second = socket.start_chat("main", &long("second"));

    let ballast = fill_disk(&home);
    let third = json!({"sessionKey": "main", "message": long("third"), "idempotencyKey": "third"});
    assert_has(&socket.try_call("chat.send", third.clone()).unwrap_err().to_string(), "disk is full");
    gate.release();
    assert_has(socket.chat_end(&first)["errorMessage"].as_str().unwrap(), "No space left on device");
    assert_eq!(socket.call("agent.wait", json!({"runId": first}))["status"], "error");

    fs::remove_file(ballast).unwrap();
    assert_eq!(socket.chat_end(&second)["state"], "final");
    socket.call("chat.send", third);
    assert_eq!(socket.chat_end("third")["state"], "final");
    assert_eq!(last_words(&mut socket), ["first", "second", "answered", "third", "answered"]);

    // The failure was stored late, and without that the message would run again now.
    gateway.restart();
    assert_eq!(gateway.connect().call("agent.wait", json!({"runId": first}))["status"], "error");
    assert_eq!(model.requests().len(), 3);
}

#[test]
fn a_message_with_room_in_the_inbox_but_not_in_the_transcript_waits_and_says_so() {
    if !with_private_mounts() {
        return;
    }
    let model = echo(&Gate::new());
    let home = home!().with_model(&model);
    let sessions = home.state().join("agents");
    mount_small_disk(&sessions);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    socket.chat("main", "first");
    let ballast = sessions.join("ballast");
    // An export of the index gives back its temporary file, which could leave a little room.
    wait_until("the index is exported", || sessions.join("main/sessions/sessions.json").exists());
    fs::write(&ballast, vec![0; 64 << 20]).unwrap_err();

    let mut waiting = |text: &str| {
        let run = socket.start_chat("main", &long(text));
        let notice = socket.event_where("chat", |chat| chat["runId"] == run);
        assert_has(&message_text(&notice["message"]), "The disk is full");
        if text == "withdrawn" {
            socket.call("chat.abort", json!({"sessionKey": "main"}));
            assert_eq!(socket.chat_end(&run)["state"], "aborted");
        }
        run
    };
    waiting("withdrawn");
    let run = waiting("second");
    fs::remove_file(ballast).unwrap();
    assert_has(&message_text(&socket.chat_end(&run)["message"]), "re second");
    assert_eq!(last_words(&mut socket), ["first", "first", "second", "second"]);
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn a_chat_and_a_job_get_their_endings_once_the_disk_has_room() {
    if !with_private_mounts() {
        return;
    }
    let (gate, app) = (Gate::new(), FakeTelegram::start());
    let held = gate.clone();
    let model = ScriptedModel::answer(move |_| Reply::stall(&held).and_text("Here it is."));
    let home = home_on_a_small_disk(&model).with_app(&app);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    app.say(OWNER.says("hello"));
    model.request(0);
    let job = json!({
        "schedule": {"kind": "every", "everyMs": DAY_MS},
        "payload": {"kind": "agentTurn", "message": "Digest"},
        "delivery": {"mode": "none"},
    });
    let job = json!({"id": socket.call("cron.add", job)["id"]});
    socket.call("cron.run", job.clone());
    model.request(1);

    let ballast = fill_disk(&home);
    gate.release();
    wait_for_log(&gateway, "the outcome of a run waits for room");
    wait_for_log(&gateway, &format!("the end of the job {} waits for room", job["id"].as_str().unwrap()));
    fs::remove_file(ballast).unwrap();
    app.stage().wait_for_text(OWNER.chat(), "Here it is.");
    finished(&mut socket);
    assert_eq!(socket.call("cron.run", job)["enqueued"], true);
    assert_eq!(finished(&mut socket)["status"], "ok");
    assert_eq!(app.stage().texts(OWNER.chat()).len(), 1);
}

#[test]
fn a_provider_that_stalls_in_a_reply_costs_that_turn_and_holds_up_no_other_session() {
    let gate = Gate::new();
    let model = echo(&gate);
    let patience = json!({"models": {"providers": {"scripted": {"timeoutSeconds": 3}}}});
    let home = home!().with_model(&model).with_config(patience);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let stalled = socket.start_chat("main", "hold");
    gate.wait_until_reached();
    let queued = socket.start_chat("main", "next");
    assert_eq!(socket.chat("other", "meanwhile"), "re meanwhile");

    assert_has(socket.chat_end(&stalled)["errorMessage"].as_str().unwrap(), "sent nothing for 3 s");
    gate.wait_until_abandoned();
    assert_eq!(message_text(&socket.chat_end(&queued)["message"]), "re next");
    let texts = texts(&mut socket, "main");
    assert_eq!((&*texts[0], &texts[texts.len() - 2..]), ("hold", &["next", "re next"].map(String::from)[..]));
}

/// libfaketime moves only the C library's clock. The kernel's timers do not hear of it, so the test has the
/// scheduler look again, and stays ahead of the real time, where no such timer fires.
#[test]
fn a_clock_that_jumps_forward_and_back_loses_no_turn_and_no_job() {
    let library = format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH);
    if !fs::exists(&library).unwrap() {
        return skip("libfaketime is not installed");
    }
    let gate = Gate::new();
    let model = echo(&gate);
    let home = home!().with_model(&model);
    let offset = home.path().join("offset");
    let home = home
        .with_env("LD_PRELOAD", library)
        .with_env("FAKETIME_TIMESTAMP_FILE", &offset)
        .with_env("FAKETIME_NO_CACHE", "1")
        .with_env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    let set_days_ahead = |days: u32| {
        fs::rename(home.write(offset.with_extension("new"), format!("+{days}d")), &offset).unwrap();
    };
    set_days_ahead(100);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let daily = json!({
        "schedule": {"kind": "cron", "expr": "0 0 * * *"},
        "payload": {"kind": "agentTurn", "message": "Digest"},
        "delivery": {"mode": "none"},
    });
    let job = socket.call("cron.add", daily.clone());
    let next_run = |socket: &mut Socket| {
        socket.call("cron.list", json!({}))["jobs"][0]["state"]["nextRunAtMs"].as_i64().unwrap()
    };
    let due = next_run(&mut socket);
    let jump = |socket: &mut Socket, days: u32| {
        set_days_ahead(days);
        let other = socket.call("cron.add", daily.clone());
        socket.call("cron.remove", json!({"id": other["id"]}));
    };
    let running = socket.start_chat("main", "hold");
    gate.wait_until_reached();

    jump(&mut socket, 130);
    assert_eq!(finished(&mut socket)["status"], "ok");
    assert_eq!(next_run(&mut socket), due + 30 * DAY_MS);

    jump(&mut socket, 50);
    wait_until("the job follows the clock back", || next_run(&mut socket) == due - 50 * DAY_MS);
    let runs = socket.call("cron.runs", json!({"jobId": job["id"]}));
    assert_eq!(runs["entries"].as_array().unwrap().len(), 1, "thirty missed runs are one");

    gate.release();
    assert_eq!(socket.chat_end(&running)["state"], "final");
    assert_eq!(socket.chat("main", "next"), "re next");
    assert_eq!(texts(&mut socket, "main"), ["hold", "Holding", "next", "re next"]);
}
